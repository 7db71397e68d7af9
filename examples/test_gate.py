"""A gate for your CI: pytest examples/test_gate.py

The `run_suite` fixture comes with graspgym. A failure's message gives the path of the run's report.
"""

from collections.abc import Callable

from graspgym.benchmarks import Run


def test_perception_picks(run_suite: Callable[..., Run]) -> None:
    run = run_suite("graspa", estimator="geometric", trials=10)
    # The whole 95% interval must reach the rate, and ten trials can't show much. Fifty can show 90%.
    run.assert_success(at_least=0.5)
