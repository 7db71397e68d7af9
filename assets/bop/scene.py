"""One scene's folder: its images, cameras and true poses."""

from functools import cached_property
from pathlib import Path

import numpy as np

from ...core.camera import Intrinsics
from ...core.errors import InputError
from ..images import IMAGE_SUFFIXES, image_size, read_color, read_depth, read_mask
from .records import MM, Camera, Truth, TruthInfo, read_records


class SceneFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Multi-sensor datasets end every name with the sensor's; the first with depth is taken.
        sensors = [path.stem.removeprefix("scene_camera") for path in sorted(folder.glob("scene_camera*.json"))]
        if not sensors:
            raise InputError(f"{folder / 'scene_camera.json'} is missing.")
        self._sensor = max(sensors, key=lambda sensor: (sensor == "", (folder / f"depth{sensor}").is_dir()))
        self.has_depth = self._path("depth").is_dir()
        self.has_truth = self._path("scene_gt", ".json").exists()

    @cached_property
    def cameras(self) -> dict[int, Camera]:
        return read_records(self._path("scene_camera", ".json"), dict[int, Camera])

    def camera(self, image: int) -> Camera:
        if image not in self.cameras:
            raise InputError(f"{self._path('scene_camera', '.json')} has no image {image}.")
        return self.cameras[image]

    def truths(self, image: int) -> list[Truth]:
        if image not in self._truths:
            raise InputError(f"{self._path('scene_gt', '.json')} has no image {image}.")
        return self._truths[image]

    def visible_fractions(self, image: int) -> list[float] | None:
        if image not in self._infos:
            return None
        if len(self._infos[image]) != len(self.truths(image)):
            raise InputError(f"scene_gt_info and scene_gt in {self.folder} disagree on the objects in image {image}.")
        return [info.visib_fract for info in self._infos[image]]

    def intrinsics(self, image: int) -> Intrinsics:
        return Intrinsics.from_matrix(self.camera(image).cam_K, *image_size(self.color_file(image)))

    def color_file(self, image: int) -> Path:
        return self._image_file(
            "gray" if self._path("gray").is_dir() and not self._path("rgb").is_dir() else "rgb", image
        )

    def depth_file(self, image: int) -> Path:
        return self._image_file("depth", image)

    def color(self, image: int) -> np.ndarray:
        return read_color(self.color_file(image))

    def depth(self, image: int) -> np.ndarray | None:
        if not self.has_depth:
            return None
        if (scale := self.camera(image).depth_scale) is None:
            raise InputError(f"{self._path('scene_camera', '.json')} has no depth_scale for image {image}.")
        return read_depth(self.depth_file(image), scale * MM)

    def visible_masks(self, image: int) -> list[np.ndarray] | None:
        folder = self._path("mask_visib")
        count = len(self.truths(image))
        return [read_mask(folder / f"{image:06d}_{i:06d}.png") for i in range(count)] if folder.is_dir() else None

    @cached_property
    def _truths(self) -> dict[int, list[Truth]]:
        return read_records(self._path("scene_gt", ".json"), dict[int, list[Truth]])

    @cached_property
    def _infos(self) -> dict[int, list[TruthInfo]]:
        path = self._path("scene_gt_info", ".json")
        return read_records(path, dict[int, list[TruthInfo]]) if path.exists() else {}

    def _path(self, stem: str, suffix: str = "") -> Path:
        return self.folder / f"{stem}{self._sensor}{suffix}"

    def _image_file(self, kind: str, image: int) -> Path:
        suffixes = [*IMAGE_SUFFIXES, *map(str.upper, IMAGE_SUFFIXES)]
        paths = (self._path(kind) / f"{image:06d}{suffix}" for suffix in suffixes)
        return next((path for path in paths if path.exists()), self._path(kind) / f"{image:06d}.png")
