"""`pytest benchmarks` keeps its runs under runs/, and writes the results page's table unless its trials are cut."""

from pathlib import Path

import pytest


def pytest_configure(config: pytest.Config) -> None:
    option, root = config.option, Path(__file__).parents[1]
    option.graspgym_out = option.graspgym_out or root / "runs"
    if option.graspgym_trials is None:
        option.graspgym_table = option.graspgym_table or root / "docs" / "results.md"
