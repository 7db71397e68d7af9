"""5,000 trials across the suites with no crash, hang, leak or physics blow-up: `pytest benchmarks/soak.py -n 2 -rP`."""

# pyright: reportMissingImports=false
# pytest imports this file from the checkout, outside the package, so its imports are absolute.
import time
from itertools import count
from typing import Any

import numpy as np
import psutil
import pytest

from graspgym.benchmarks.player import Job, Player
from graspgym.benchmarks.settings import Settings
from graspgym.benchmarks.suites import Suite

SEED = 30_000
WARM_UP_TRIALS = 100
MAX_GROWTH_MB = 100
MAX_SECONDS = 60
MAX_SPEED, MAX_DISTANCE = 6.0, 3.0
"""m/s and metres: past what a fall from the table gives."""


@pytest.mark.parametrize(
    ("trials", "flags"),
    [
        (2000, {"suite": "graspa"}),
        (400, {"suite": "graspa", "layout": 2, "agent": "centroid"}),
        (400, {"suite": "graspa", "robot": "hsr"}),
        (400, {"suite": "trio", "agent": "oracle", "pose_error": (20, 20)}),
        (600, {"suite": "packed"}),
        (700, {"suite": "pile", "agent": "antipodal"}),
        (500, {"suite": "graspnet", "agent": "oracle"}),
    ],
    ids=lambda value: "-".join(map(str, value.values())) if isinstance(value, dict) else None,
)
def test_soak(trials: int, flags: dict[str, Any], pytestconfig: pytest.Config) -> None:
    player = Player(Suite.load(Settings(seed=SEED, **flags)))
    megabytes, picked = [], 0
    for episode in count():
        start = time.monotonic()
        for trial in player.play(Job(episode)):
            assert trial.record["cause"] != "agent error", trial.record
            assert time.monotonic() - start < MAX_SECONDS or len(megabytes) < WARM_UP_TRIALS, trial.record
            _check_physics(player.env.rig.simulation.world, trial.record)
            megabytes.append(psutil.Process().memory_info().rss / 1e6)
            start, picked = time.monotonic(), picked + trial.record["success"]
        if len(megabytes) >= (pytestconfig.getoption("graspgym_trials") or trials):
            break
    warm = max(megabytes[:WARM_UP_TRIALS])
    print(f"{picked} of {len(megabytes)} picked; {warm:.0f} MB when warm, {max(megabytes):.0f} MB at most")
    assert max(megabytes) < warm + MAX_GROWTH_MB


def _check_physics(world: Any, record: dict[str, Any]) -> None:
    assert np.isfinite(world.joints()).all(), record
    for index in world.ids:
        assert np.linalg.norm(world.center(index)) < MAX_DISTANCE, record
        assert np.linalg.norm(world.velocity(index)[:3]) < MAX_SPEED, record
