"""Running the speed benchmark's groups, and printing ratios to the peers."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from ...core.errors import GraspGymError, unknown_name
from ..pool import Lost, default_workers, run_jobs
from ..records import write_versioned
from ..terminal import print_table
from .cases import Comparison


def group_names() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return [module.stem for module in modules if "\ndef comparisons(" in module.read_text(encoding="utf-8")]


def run_speed_benchmark(groups: list[str], quick: bool, out: Path | None = None) -> None:
    """Each group gets a fresh single-threaded process, and nothing else runs beside it."""
    for group in groups:
        if group not in group_names():
            raise unknown_name("group", group, group_names())
    results = {}
    for group in groups or group_names():
        print(f"{group} ...", flush=True)
        [result] = run_jobs(_start, [(group, quick)], workers=1)
        measured, skipped = ([], f"its process {result.reason}") if isinstance(result, Lost) else result
        rows = [row for comparison in measured for row in _rows(comparison)]
        if rows:
            print_table(("case", "method", "time", "graspgym is", "target", "notes"), rows)
        if skipped:
            print(f"Skipped {'the rest of ' if rows else ''}{group}: {skipped}\n")
        results[group] = {"cases": [asdict(comparison) for comparison in measured], "skipped": skipped}
        if out is not None:
            write_versioned(out, {"cores": default_workers(), "quick": quick, "groups": results})


def _start() -> Callable[[tuple[str, bool]], tuple[list[Comparison], str | None]]:
    return _measure


def _measure(job: tuple[str, bool]) -> tuple[list[Comparison], str | None]:
    group, quick = job
    measured = []
    try:
        for comparison in import_module(f"{__package__}.{group}").comparisons(quick):
            measured.append(comparison)
    except (ModuleNotFoundError, GraspGymError) as error:
        return measured, str(error)
    return measured, None


def _rows(comparison: Comparison) -> Iterator[tuple[str, ...]]:
    ours, target, limit = comparison.ours, comparison.target, comparison.limit
    verdict = "" if limit is None else f"{_duration(limit)}: {'met' if ours.seconds <= limit else 'MISSED'}"
    yield comparison.case, ours.label, _duration(ours.seconds), "", verdict, ours.note
    for peer in comparison.peers:
        ratio = peer.seconds / ours.seconds
        verdict = "" if target is None else f"{target:.2g}×: {'met' if ratio >= target else 'MISSED'}"
        yield "", peer.label, _duration(peer.seconds), f"{ratio:.2f}× as fast", verdict, peer.note


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
