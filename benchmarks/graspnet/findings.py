"""What a replay of GraspNet predictions adds to its summary."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from ...assets.graspnet.objects import SPLITS
from ..records import Record
from ..summary import rate
from ..terminal import described_rate
from .precision import FRICTIONS

_USUAL_FRICTION = 0.8


def findings(trials: list[Record], folder: Path) -> Record:
    groups = defaultdict(list)
    for trial in trials:
        split = next((name for name, scenes in SPLITS.items() if trial["scene_id"] in scenes), "other")
        groups[f"{split}, {trial['camera']}"].append(trial)
    tried = [trial for trial in trials if "grasp" in trial]
    closed = [
        trial for trial in tried if trial["needed_friction"] is not None and trial["needed_friction"] <= _USUAL_FRICTION
    ]
    indices = {trial["index"] for trial in closed}
    by_closure = {"with": rate(closed), "without": rate([trial for trial in tried if trial["index"] not in indices])}
    overall = _precision(trials)
    notes = [
        f"Force-closure AP over {len(trials)} views: {overall['ap']:.2%}. A trial is a view's best feasible grasp."
    ]
    notes += [
        f"Grasps {key} force closure at a friction of {_USUAL_FRICTION} picked in {described_rate(figures)}."
        for key, figures in by_closure.items()
        if figures["trials"]
    ]
    per_split = {name: _precision(own) | rate(own) for name, own in groups.items()}
    return {"graspnet": overall | {"per_split": per_split, "by_force_closure": by_closure}, "notes": notes}


def _precision(trials: list[Record]) -> Record:
    means = np.mean([trial["ap"] for trial in trials], axis=0)
    return {"ap": float(means.mean()), "ap_by_friction": dict(zip(map(str, FRICTIONS), means.tolist(), strict=True))}
