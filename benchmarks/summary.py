"""From trial records to the figures of `summary.json`."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from math import inf

from .intervals import success_interval, tally
from .records import Record

POSE_ERROR_EDGES = (0, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, inf)
"""Metres."""
_STAGES = ("scene", "capture", "translate", "estimate", "agent", "plan", "motion")


def rate(trials: list[Record]) -> Record:
    successes = sum(trial["success"] for trial in trials)
    return {
        "trials": len(trials),
        "successes": successes,
        "success_rate": successes / len(trials) if trials else 0.0,
        "interval": list(success_interval(tally(trials))),
    }


def summarize(trials: list[Record], episodes: list[Record]) -> Record:
    by_object = defaultdict(list)
    for trial in trials:
        if trial["object"] is not None:
            by_object[trial["object"]].append(trial)
    return {
        **rate(trials),
        "episodes": len(tally(trials)),
        **_cleared(episodes),
        "per_object": {name: rate(own) | {"causes": _causes(own)} for name, own in sorted(by_object.items())},
        "causes": _causes(trials),
        "by_pose_error": _by_pose_error(trials),
        "seconds_per_trial": _seconds_per_trial(episodes),
    }


def _causes(trials: Iterable[Record]) -> dict[str, int]:
    return dict(Counter(trial["cause"] for trial in trials if not trial["success"]).most_common())


def _cleared(episodes: list[Record]) -> Record:
    tables = {e["episode"]: (e["cleared"], e["to_clear"]) for e in episodes if e.get("to_clear")}
    if not tables:
        return {}
    cleared, standing = map(sum, zip(*tables.values(), strict=True))
    return {"cleared": cleared / standing, "cleared_interval": list(success_interval(tables))}


def _by_pose_error(trials: list[Record]) -> list[Record]:
    posed = [trial for trial in trials if trial.get("pose_error")]
    return [
        {"from": low, "to": None if high == inf else high}
        | rate([trial for trial in posed if low <= trial["pose_error"]["surface"] < high])
        for low, high in pairwise(POSE_ERROR_EDGES)
        if posed
    ]


def _seconds_per_trial(episodes: list[Record]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float, dict.fromkeys(_STAGES, 0.0))
    for episode in episodes:
        for stage, seconds in episode["seconds"].items():
            totals[stage] += seconds
    trials = max(1, sum(episode["trials"] for episode in episodes))
    return {stage: round(seconds / trials, 5) for stage, seconds in totals.items() if seconds}
