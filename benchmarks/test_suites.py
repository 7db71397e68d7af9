"""The project's own suites against its targets. `pytest benchmarks` runs them, and updates docs/results.md."""

# pyright: reportMissingImports=false
# pytest imports this file from the checkout, outside the package, so its imports are absolute.
from collections.abc import Callable
from typing import Any

import pytest

from graspgym.assets.folders import data_folder
from graspgym.benchmarks import Run

TRIALS = 250
SEED = 20_000
"""Nothing is tuned on this seed."""
_NEEDS_WEIGHTS = ("pyrapose", "pyrapose-icp", "ccm", "fused")


def case(target: float | None, suite: str, agent: str, **flags: Any) -> Any:
    """With no `target`, the figure is only reported."""
    words = [key if value is True else f"{key} {value}" for key, value in flags.items() if key != "trials"]
    return pytest.param(target, suite, {"agent": agent, "trials": TRIALS} | flags, id=", ".join([suite, *words, agent]))


CASES = [
    case(0.98, "graspa", "oracle"),
    case(0.95, "graspa", "geometric"),
    case(0.95, "graspa", "geometric", painted=True),
    case(None, "graspa", "centroid"),
    case(0.70, "graspa", "pyrapose"),
    case(0.90, "graspa", "pyrapose-icp"),
    case(0.95, "graspa", "fused"),
    case(0.95, "graspa", "geometric", layout=1),
    case(0.95, "graspa", "geometric", layout=2),
    case(0.93, "graspa", "geometric", robot="hsr"),
    case(0.92, "trio", "ccm", look="shifted", trials=300),
    case(0.98, "trio", "fused", look="shifted", trials=300),
    *(case(0.97, suite, "oracle") for suite in ("packed", "pile", "graspnet")),
    *(case(None, suite, "centroid") for suite in ("packed", "pile", "graspnet")),
    case(0.96, "packed", "geometric"),
    case(0.92, "pile", "geometric"),
    case(0.92, "graspnet", "geometric"),
    case(0.85, "packed", "antipodal"),
    case(0.75, "pile", "antipodal"),
]


@pytest.mark.parametrize(("target", "suite", "flags"), CASES)
def test_suite(run_suite: Callable[..., Run], target: float | None, suite: str, flags: dict[str, Any]) -> None:
    if flags["agent"] in _NEEDS_WEIGHTS:
        pytest.importorskip("torch")
    if flags.get("painted") and not (data_folder() / "ycb").exists():
        pytest.skip("without the scans, every run is painted")
    run = run_suite(suite, seed=SEED, **flags)
    assert "agent error" not in run.summary["causes"], f"Report: {run.report}"
    if target is not None:
        run.assert_success(target, benefit_of_doubt=True)
