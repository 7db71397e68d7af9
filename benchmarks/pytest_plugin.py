"""The pytest plugin. It loads with every pytest run, so it imports the rest of graspgym only when a suite runs."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .records import Run

TABLE_START, TABLE_END = "<!-- graspgym results -->", "<!-- end of graspgym results -->"
_HEADING = "| run | trials | success | 95% interval | cleared | commonest failure | command |\n" + "|---" * 7 + "|"
_PROPERTY = "graspgym"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("graspgym")
    group.addoption("--graspgym-out", type=Path, metavar="DIR", help="Keep the runs here, not in a temporary folder.")
    group.addoption("--graspgym-trials", type=int, metavar="N", help="Run N trials, whatever each test asks for.")
    group.addoption("--graspgym-table", type=Path, metavar="FILE", help="Update a results table in this Markdown file.")


@pytest.fixture
def run_suite(request: pytest.FixtureRequest, tmp_path: Path) -> Callable[..., Run]:
    """Runs a graspgym suite, with the command line's flags as keywords, and returns the `Run`."""
    from . import folders, runner

    def run(suite: str, **settings: Any) -> Run:
        earlier = sum(key == _PROPERTY for key, _ in request.node.user_properties)
        name = request.node.name.removeprefix("test_")
        label = re.sub(r"\[(.*)]$", r": \1", name) + (f" ({earlier + 1})" if earlier else "")
        if trials := request.config.getoption("graspgym_trials"):
            settings["trials"] = trials
        if "out" not in settings:
            parent = request.config.getoption("graspgym_out") or tmp_path
            settings["out"] = folders.new_folder(re.sub(r"\W+", "-", label).strip("-")[:80], parent)
        result = runner.run_suite(suite, **settings)
        request.node.user_properties.append((_PROPERTY, _row(label, result)))
        return result

    return run


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    # Rows travel on the reports, so that they also arrive from pytest-xdist's workers.
    reports = [report for outcome in ("passed", "failed", "xfailed") for report in terminalreporter.getreports(outcome)]
    rows = sorted({row for report in reports for key, row in report.user_properties if key == _PROPERTY})
    if rows:
        terminalreporter.section("graspgym")
        terminalreporter.line("\n".join([_HEADING, *rows]))
        if table := config.getoption("graspgym_table"):
            _update_table(table, rows)


def _row(label: str, run: Run) -> str:
    from .terminal import span

    summary = run.summary
    cleared = f"{summary['cleared']:.1%}" if "cleared" in summary else ""
    failure = next((f"{cause} ({count})" for cause, count in summary["causes"].items()), "")
    cells = label, summary["trials"], f"{run.success_rate:.1%}", span(run.interval), cleared, failure
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in (*cells, f"`{summary['command']}`")) + " |"


def _update_table(path: Path, rows: list[str]) -> None:
    """Replace these runs' rows between the markers, and leave the other rows and the rest of the file alone."""
    from ..core.files import write_atomically

    before, _, rest = (path.read_text(encoding="utf-8") if path.exists() else "").partition(TABLE_START)
    table, _, after = rest.partition(TABLE_END) if TABLE_END in rest else ("", "", rest + "\n")
    by_label = {row.split(" | ")[0]: row for row in [*table.strip().splitlines()[2:], *rows]}
    lines = TABLE_START, _HEADING, *sorted(by_label.values()), "", TABLE_END
    write_atomically(path, before + "\n".join(lines) + after)
