"""Writing a suite's frames as a BOP dataset, for a method that lives in an environment of its own."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ..assets.bop import BopDataset, ImageId, scene_folder, write_models, write_scene
from ..assets.bop.records import MIN_VISIBLE, TARGETS_FILE
from ..core.errors import GraspGymError
from ..core.files import write_atomically
from ..core.frame import LabelledFrame
from ..envs.spaces import frame_of
from .folders import claimed_folder
from .pool import Lost, run_jobs
from .progress import track
from .records import Record, write_versioned
from .runner import split_flags
from .suites import Suite

MANIFEST, DETECTIONS = "graspgym.json", "detections.json"
_SCENE = 1


class _Photographer:
    def __init__(self, suite: Suite) -> None:
        self._env, self._seed = suite.open_env(), suite.settings.seed

    def __call__(self, episode: int) -> tuple[LabelledFrame, tuple[int, ...]]:
        """The episode's first frame, and which of its labels are asked for."""
        observation, _ = self._env.reset(seed=self._seed, options={"episode": episode})
        truth = self._env.truth()
        return LabelledFrame(frame_of(observation), truth.labels, truth.instances), truth.targets


def export(suite: str, **flags: Any) -> Path:
    """What `graspgym export` does, with its flags as keywords. Returns the dataset's folder."""
    settings, options = split_flags(suite=suite, **flags)
    # The dataset may be replayed from another folder.
    objects = tuple(str(Path(value).absolute()) if Path(value).exists() else value for value in settings.objects)
    loaded = Suite.load(replace(settings, objects=objects))
    episodes = range(settings.trials) if settings.trials else list(loaded.episodes())
    with claimed_folder(options.out, f"{suite}-export") as root:
        asked: list[tuple[int, ...]] = []
        photographs = run_jobs(partial(_Photographer, loaded), episodes, options.workers)
        frames = _frames(track(photographs, "Exporting", len(episodes)), asked)
        write_scene(scene_folder(root, "test", _SCENE), frames, loaded.task.objects)
        write_models(root, loaded.task.objects)
        _write_targets_and_detections(BopDataset(root, "test"), asked, loaded.task.clears)
        write_atomically(root / "camera.json", json.dumps(asdict(loaded.setup.intrinsics) | {"depth_scale": 0.1}))
        write_versioned(root / MANIFEST, loaded.description())
    return root


def _frames(photographs: Iterable[Any], asked: list[tuple[int, ...]]) -> Iterator[LabelledFrame]:
    for photograph in photographs:
        if isinstance(photograph, Lost):
            raise GraspGymError(f"The simulator's process {photograph.reason}.\n{photograph.stack}".strip())
        asked.append(photograph[1])
        yield photograph[0]


def _write_targets_and_detections(dataset: BopDataset, asked: list[tuple[int, ...]], only_visible: bool) -> None:
    """A trial's one target is listed however little of it shows, as in a run. Of a whole table, only what shows."""
    targets, detections = [], []
    for number, indices in enumerate(asked):
        item = dataset.labelled_frame(ImageId(_SCENE, number))
        shown = [
            item.labels[i].name for i in indices if item.labels[i].visible_fraction >= MIN_VISIBLE or not only_visible
        ]
        place = {"scene_id": _SCENE, "im_id": number}
        targets += [
            place | {"obj_id": dataset.ids[name], "inst_count": count} for name, count in Counter(shown).items()
        ]
        masks = ((label, item.instances == index) for index, label in enumerate(item.labels, 1) if label.name in shown)
        detections += [_detection(number, dataset.ids[label.name], mask) for label, mask in masks if mask.any()]
    write_atomically(dataset.root / TARGETS_FILE, json.dumps(targets))
    write_atomically(dataset.root / DETECTIONS, json.dumps(detections))


def _detection(image: int, obj_id: int, mask: np.ndarray) -> Record:
    """A true box and mask, in the form of BOP's default detections: COCO's run lengths go down the columns."""
    edges = np.flatnonzero(np.diff(mask.ravel(order="F"), prepend=False))
    segmentation = {"counts": np.diff(edges, prepend=0, append=mask.size).tolist(), "size": list(mask.shape)}
    found = {
        "bbox": list(cv2.boundingRect(mask.view(np.uint8))),
        "score": 1.0,
        "time": 0.0,
        "segmentation": segmentation,
    }
    return {"scene_id": _SCENE, "image_id": image, "category_id": obj_id} | found
