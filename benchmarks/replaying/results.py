"""`graspgym replay`: from a dataset and a results file to a run's folder."""

from collections import Counter
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

from ...assets.bop import BopDataset, read_results
from ...assets.objects import DEFAULT_DENSITY
from ...assets.toml_files import validated
from ...core.errors import InputError
from ...envs.cell import Cell
from ...envs.scene import FixedScenes
from ..exporting import MANIFEST
from ..records import Record, Run, read_episodes, read_versioned
from ..runner import execute, split_flags
from ..settings import REPLAY, Settings
from ..suites import Suite, cell_for
from ..summary import rate
from ..terminal import described_rate
from .players import ExportedPlayer, PhotographPlayer


def replay(dataset: Path | str, results: Path | str, split: str | None = None, **flags: Any) -> Run:
    """What `graspgym replay` does, with its flags as keywords."""
    settings, options = split_flags(suite=REPLAY, dataset=dataset, results=results, look="clean", **flags)
    if Path(results).is_dir():
        from ..graspnet.replay import replay_predictions

        return replay_predictions(Path(dataset), Path(results), settings, options)
    source = BopDataset(dataset, split)
    if split is not None:
        settings = replace(settings, dataset=str(source.root / source.split))
    if not source.has_truth:
        raise InputError(f"{source.root / source.split} has no scene_gt.json, so its scenes can't be rebuilt.")
    estimates = read_results(Path(results), source)
    exported = (source.root / MANIFEST).exists()
    suite = _exported_suite(source, settings) if exported else _photographed_suite(source, settings)
    episodes = range(len(source.images if exported else source.targets))
    if settings.episode is not None and settings.episode not in episodes:
        raise InputError(f"--episode is from 0 to {len(episodes) - 1} on this dataset; got {settings.episode}.")
    chosen = episodes[settings.episode :][: None if settings.trials or settings.episode is None else 1]
    player = partial(ExportedPlayer if exported else PhotographPlayer, source, estimates)
    return execute(suite, player, options, chosen, _findings)


def _exported_suite(source: BopDataset, settings: Settings) -> Suite:
    if settings.robot or settings.config or settings.seed:
        raise InputError(f"{source.root} was exported with its own robot, cell and seed. To change them, export again.")
    manifest = read_versioned(source.root / MANIFEST, ("settings", "cell", "objects", "suite_version"))
    own = {
        key: value
        for key, value in asdict(settings).items()
        if key in ("dataset", "results", "planner", "trials", "episode")
    }
    suite = Suite.load(
        Settings.of(**manifest["settings"] | own), validated(Cell, manifest["cell"], str(source.root / MANIFEST))
    )
    now = suite.description()
    changed = [name for name, facts in manifest["objects"].items() if now["objects"].get(name) != facts]
    if changed or now["suite_version"] != manifest["suite_version"]:
        what = f"the objects {', '.join(changed)} have" if changed else "the suite has"
        raise InputError(f"Since {source.root} was exported, {what} changed, so its scenes can't be made again.")
    return suite


def _photographed_suite(source: BopDataset, settings: Settings) -> Suite:
    shown = {label.name for image in source.targets for label in source.labels(image)}
    if not shown:
        raise InputError(f"{source.root / source.split} has no targets.")
    objects = {name: source.objects[name] for name in source.ids if name in shown}
    notes = [f"Unknown masses are those of the convex hull at {DEFAULT_DENSITY:g} kg/m³. No object is scaled."]
    notes += [] if source.has_depth else ["The dataset has no depth, so motion saw depth rendered from the true poses."]
    # The version stands for the targets, so that replays of different datasets are never paired.
    task = FixedScenes(objects, [], REPLAY, version=crc32(repr(source.targets).encode()), notes=tuple(notes))
    return Suite(settings, task, cell_for(settings).with_intrinsics(source.intrinsics(next(iter(source.targets)))))


def _findings(trials: list[Record], folder: Path) -> Record:
    true = rate([trial | {"success": trial["true_pose_success"]} for trial in trials])
    too_wide = Counter(name for episode in read_episodes(folder) for name in episode.get("too_wide", ()))
    # Only where the true pose picks can a failure be put down to the estimate.
    fair = [trial for trial in trials if trial["true_pose_success"]]
    by_add = {
        key: rate([t for t in fair if t["passes_add"] is passes])
        for key, passes in (("passes", True), ("fails", False))
    }
    notes = [f"From the true poses: {described_rate(true)}."]
    notes += [
        f"Where the true pose picks, an estimate that {key} ADD(-S) picks in {described_rate(figures)}."
        for key, figures in by_add.items()
        if figures["trials"]
    ]
    if too_wide:
        notes.append(
            "Left out, as too wide for the gripper: "
            + ", ".join(f"{n} of {name}" for name, n in too_wide.items())
            + "."
        )
    return {"true_poses": true, "by_add": by_add, "too_wide": dict(too_wide), "notes": notes}
