"""Comparing two runs on the trials that they share."""

import json
from dataclasses import asdict, dataclass

from ..core.errors import InputError
from .intervals import Difference, paired_difference, tally
from .records import FORMAT_VERSION, Record, Run
from .summary import rate
from .terminal import described_rate, print_table

_SETTINGS_THAT_MAKE_THE_SCENES = ("suite", "seed", "layout", "isolation", "protocol", "dry_run")
_SETTINGS_OF_NO_CONSEQUENCE = ("trials", "episode", "objects", "painted", "timeout")
_CHANGES_SHOWN = 40


@dataclass(frozen=True)
class RunComparison:
    first: Record
    """The first run's success, on the shared episodes."""
    second: Record
    difference: Difference
    changed: list[tuple[Record | None, Record | None]]
    """The trials whose outcome differs. None stands for a pick that one run never came to."""


def compare_runs(first: Run, second: Run) -> RunComparison:
    """Raises an `InputError` that says why, if the two did not face the same scenes."""
    shared = tally(first.trials).keys() & tally(second.trials).keys()
    if reasons := _obstacles(first.summary, second.summary) or ([] if shared else ["they share no episode"]):
        raise InputError(f"{first.folder} and {second.folder} are not comparable: {'; '.join(reasons)}.")
    before, after = ([trial for trial in run.trials if trial["episode"] in shared] for run in (first, second))
    old, new = ({(trial["episode"], trial.get("step", 0)): trial for trial in trials} for trials in (before, after))
    pairs = [(old.get(key), new.get(key)) for key in sorted(old.keys() | new.keys())]
    changed = [(a, b) for a, b in pairs if _failed(a) != _failed(b)]
    return RunComparison(rate(before), rate(after), paired_difference(tally(before), tally(after)), changed)


def print_comparisons(first: Run, others: list[Run]) -> None:
    """Each of `others` against `first`. Runs that can't be paired are refused once the rest are printed."""
    rows = [(run.folder, described_rate(run.summary)) for run in (first, *others)]
    print_table(("run", "success"), rows)
    refusals = []
    for other in others:
        try:
            _print_comparison(first, other, compare_runs(first, other))
        except InputError as error:
            refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(refusals))


def comparisons_as_json(first: Run, others: list[Run]) -> str:
    compared = [{"run": str(other.folder), **asdict(compare_runs(first, other))} for other in others]
    return json.dumps({"format_version": FORMAT_VERSION, "baseline": str(first.folder), "comparisons": compared})


def _print_comparison(first: Run, second: Run, comparison: RunComparison) -> None:
    difference, (low, high) = comparison.difference, comparison.difference.interval
    print(f"{second.folder} against {first.folder}")
    print(f"Settings that differ: {', '.join(_differing_settings(first.summary, second.summary)) or 'none'}")
    before, after = (f"{side['successes']} of {side['trials']}" for side in (comparison.first, comparison.second))
    print(f"Paired on the episodes in both: {before} before, {after} after")
    print(f"Difference: {100 * difference.value:+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f})")
    verdict = "better" if difference.value > 0 else "worse"
    print(
        f"Paired test: p = {difference.p_value:.2g}, {verdict if difference.p_value < 0.05 else 'no clear difference'}"
    )
    broken = sum(_failed(after) for _, after in comparison.changed)
    print(f"Trials that changed: {len(comparison.changed) - broken} no longer fail, {broken} newly fail")
    worst_first = sorted(comparison.changed, key=lambda pair: not _failed(pair[1]))
    rows = [((a or b or {})["episode"], _outcome(a), _outcome(b)) for a, b in worst_first[:_CHANGES_SHOWN]]
    if rows:
        print_table(("episode", "before", "after"), rows)
    if len(worst_first) > len(rows):
        print(f"... and {len(worst_first) - len(rows)} more; --json lists them all.")


def _failed(trial: Record | None) -> bool:
    return trial is not None and not trial["success"]


def _outcome(trial: Record | None) -> str:
    return "no such pick" if trial is None else f"{trial['object']}: {trial['cause'] or 'picked'}"


def _obstacles(first: Record, second: Record) -> list[str]:
    settings = first["settings"], second["settings"]
    reasons = [
        f"{key} is {settings[0].get(key)!r} in one and {settings[1].get(key)!r} in the other"
        for key in _SETTINGS_THAT_MAKE_THE_SCENES
        if settings[0].get(key) != settings[1].get(key)
    ]
    if reasons:
        return reasons
    if first.get("suite_version") != second.get("suite_version"):
        return ["the suite's version, or the dataset, is not the same"]
    hashes = [{name: facts["hash"] for name, facts in run["objects"].items()} for run in (first, second)]
    differing = sorted({name for name, _ in hashes[0].items() ^ hashes[1].items()})
    return [f"their objects or meshes differ ({', '.join(differing)})"] if differing else []


def _differing_settings(first: Record, second: Record) -> list[str]:
    old, new = first["settings"], second["settings"]
    keys = [key for key in old | new if key not in _SETTINGS_OF_NO_CONSEQUENCE and old.get(key) != new.get(key)]
    cell = ["the cell"] if first.get("cell") != second.get("cell") else []
    return [f"{key} {old.get(key)} → {new.get(key)}" for key in keys] + cell
