"""Results as text."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from .records import Record, Run


def span(interval: Sequence[float]) -> str:
    return f"{interval[0]:.1%} to {interval[1]:.1%}"


def described_rate(figures: Record) -> str:
    counts = f"{figures['successes']} of {figures['trials']}"
    return f"{figures['success_rate']:.1%} ({counts}; 95% interval {span(figures['interval'])})"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Users' text is never taken for markup, and nothing is cut to fit a log's width."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def print_run(run: Run) -> None:
    summary = run.summary
    rows = [
        (
            name,
            f"{figures['successes']}/{figures['trials']}",
            f"{figures['success_rate']:.0%}",
            span(figures["interval"]),
            _listed(figures["causes"]),
        )
        for name, figures in summary["per_object"].items()
    ]
    print_table(("object", "picked", "success", "95% interval", "failures"), rows)
    print(f"Success: {described_rate(summary)}")
    if "cleared" in summary:
        print(f"Cleared: {summary['cleared']:.1%} (95% interval {span(summary['cleared_interval'])})")
    print(f"Causes of failure: {_listed(summary['causes']) or 'none'}")
    if faulty := next((trial for trial in run.trials if trial["cause"] == "agent error"), None):
        print(f"The first agent error, in trial {faulty['index']}:\n{faulty['detail'].rstrip()}")
    if "graspa" in summary:
        from .graspa.table import print_scores

        print_scores(summary["graspa"], Console())
    for note in summary["notes"]:
        print(note)
    print(f"Took {summary['seconds']:.1f} s. Report: {run.report}")


def _listed(causes: dict[str, int]) -> str:
    return ", ".join(f"{cause} {count}" for cause, count in causes.items())
