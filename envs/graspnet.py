"""GraspNet-1Billion's own scenes, cameras and models, as tables to clear."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..assets.folders import data_folder
from ..assets.graspnet import GraspNet, View
from ..assets.graspnet.dataset import model_file
from ..assets.graspnet.objects import CAMERAS, SPLITS
from ..assets.objects import Catalogue, catalogue
from ..core.errors import InputError, unknown_name
from ..core.pose import Pose
from .cell import Cell
from .scene import Placement, Scene


class PublishedGraspNet:
    """Episodes take the scenes in turn, each from one of its views at random. What fits the gripper is asked for."""

    name, version, clears, camera_distance = "graspnet", 0, True, 0.5

    def __init__(self, folder: Path | str, camera: str = "kinect", split: str | None = None) -> None:
        if split is not None and split not in SPLITS:
            raise unknown_name("GraspNet split", split, SPLITS)
        self._dataset = dataset = GraspNet(Path(folder), camera)
        self._scenes = [scene for scene in dataset.scenes if split is None or scene in SPLITS[split]]
        if not self._scenes:
            raise InputError(f"{dataset.root / 'scenes'} has no scene of the split {split!r}.")
        views = [dataset.view(scene, dataset.views(scene)[0]) for scene in self._scenes]
        self.objects = models_of(dataset, views)
        self.intrinsics = views[0].intrinsics
        self.left_out: Mapping[str, str] = {}
        self.notes: tuple[str, ...] = (f"{len(views)} of GraspNet-1Billion's scenes, seen by its {camera}.",)

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        number = self._scenes[index % len(self._scenes)]
        return scene_of(self._dataset.view(number, int(rng.choice(self._dataset.views(number)))))


def graspnet_task(
    cell: Cell, folder: Path | str | None = None, camera: str | None = None, split: str | None = None
) -> PublishedGraspNet | None:
    """By default, the scenes under `graspnet/` in the data folder; None if it has none and nothing was asked for."""
    root = data_folder() / "graspnet" if folder is None else Path(folder)
    if (folder, camera, split) == (None, None, None) and not (root / "scenes").exists():
        return None
    return PublishedGraspNet(root, camera or camera_in(root / "scenes"), split)


def camera_in(scenes: Path) -> str:
    """The first of GraspNet's cameras that a folder of scenes has."""
    return next((camera for camera in CAMERAS if any(scenes.glob(f"scene_*/{camera}"))), "kinect")


def models_of(dataset: GraspNet, views: list[View]) -> Catalogue:
    object_ids = sorted({object_id for view in views for object_id in view.object_ids})
    for object_id in object_ids:  # A missing model is reported before minutes go into reading the others.
        model_file(dataset.root, object_id)
    return catalogue(map(dataset.model, object_ids))


def scene_of(view: View) -> Scene:
    """The view's objects and camera, moved along the table until the objects are in the middle of the cell."""
    origins = view.T_table_camera.apply([label.T_camera_object.translation for label in view.labels])
    middle = (origins.min(axis=0) + origins.max(axis=0)) / 2
    T_cell_camera = Pose.from_translation((-middle[0], -middle[1], 0)) @ view.T_table_camera
    placements = tuple(Placement(label.name, T_cell_camera @ label.T_camera_object) for label in view.labels)
    return Scene(placements, tuple(range(len(placements))), T_cell_camera=T_cell_camera, only_fitting=True)
