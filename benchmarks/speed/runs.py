"""Whole runs: starting up, each interface, more workers, and ten and a thousand trials."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .cases import Comparison, Timing, time_call
from .processes import GRASPGYM, Watched, watch, watch_run

_INTERFACES = {
    "Python": "from graspgym.benchmarks import run_suite\nrun_suite('graspa', trials=10, workers=1)",
    "Gymnasium": """
import gymnasium, graspgym.envs
from graspgym.agents import make_agent
env = gymnasium.make("graspgym/Graspa-v0")
agent = make_agent("geometric", env.unwrapped.setup)
for episode in range(10):
    (observation, _), over = env.reset(seed=0, options={"episode": episode}), False
    while not over:
        observation, _, over, _, _ = env.step(agent.act(observation))
""",
    "pytest": "def test_it(run_suite):\n    run_suite('graspa', trials=10, workers=1)",
}


def comparisons(quick: bool) -> Iterator[Comparison]:
    seconds = time_call(lambda: subprocess.run([*GRASPGYM, "--help"], capture_output=True, check=True))
    yield Comparison("graspgym --help", Timing("CLI", seconds), limit=0.3)
    watch_run("graspa", "--trials", 5, "--workers", 1)  # Warms the caches.
    usual = watch_run("graspa", "--workers", 2)
    yield Comparison("command to first trial, warm", Timing("CLI", usual.first_trial), limit=3)
    yield Comparison("graspa, 50 trials, 2 workers", Timing("CLI", usual.seconds, _memory(usual)), limit=30)
    one, two = (watch_run("graspa", "--workers", n, "--trials", n * (20 if quick else 50)) for n in (1, 2))
    yield Comparison("a trial, under way", _rate("2 workers", two), (_rate("1 worker", one),), target=1.8, limit=0.25)
    yield Comparison("10 trials, 1 worker", Timing("CLI", watch_run("graspa", "--trials", 10, "--workers", 1).seconds))
    for name, script in _INTERFACES.items():
        yield Comparison("", Timing(name, _time_script(script, name == "pytest")))
    if not quick:
        yield Comparison(
            "a trial of 1,000", _rate("2 workers", watch_run("graspa", "--workers", 2, "--trials", 1000)), limit=0.25
        )
        with TemporaryDirectory() as cache:
            cold = watch_run("graspa", "--workers", 2, environment={"GRASPGYM_CACHE": cache, "NUMBA_CACHE_DIR": cache})
        yield Comparison("graspa, 50 trials, cold caches", Timing("CLI", cold.seconds, _memory(cold)), limit=90)


def _time_script(script: str, as_test: bool) -> float:
    with TemporaryDirectory() as name:
        Path(name, "test_script.py").write_text(script)
        return watch([sys.executable, *(["-m", "pytest"] if as_test else []), "test_script.py"], Path(name)).seconds


def _rate(label: str, watched: Watched) -> Timing:
    return Timing(label, watched.seconds_per_trial, f"{1 / watched.seconds_per_trial:.1f} trials/s; {_memory(watched)}")


def _memory(watched: Watched) -> str:
    return f"{watched.megabytes:.0f} MB a process at most"
