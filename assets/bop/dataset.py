"""Reading one split of a BOP dataset."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...core.camera import Intrinsics
from ...core.errors import InputError, unknown_name
from ...core.frame import Frame, Label, LabelledFrame
from ...core.mesh import Mesh
from ..folders import data_folder
from .models import ModelFolder
from .records import MIN_VISIBLE, MM, TARGETS_FILE, ImageId, Target, pose_from_bop, read_records
from .scene import SceneFolder
from .visibility import check_depth_units, render_visibility


class BopDataset:
    """`path` is a dataset's folder, one of its splits' folders, or its name under `bop/` in the data folder.

    With no `split`, the first of test, val and train is taken, whatever its suffix; one with true poses comes first.
    """

    def __init__(self, path: Path | str, split: str | None = None) -> None:
        root = Path(path) if Path(path).exists() else data_folder() / "bop" / path
        if not root.is_dir():
            raise InputError(f"No BOP dataset at {path}, nor at {root}.")
        root = root.resolve()
        if split is None and _scene_folders(root):
            root, split = root.parent, root.name
        self.root, self.split = root, _choose_split(root, split)
        self._folders = _scene_folders(root / self.split)
        self._scenes: dict[int, SceneFolder] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return BopDataset, (self.root, self.split)

    @cached_property
    def objects(self) -> ModelFolder:
        return self._models("models", "models_cad", "models_reconst", "models_eval")

    @cached_property
    def eval_objects(self) -> ModelFolder:
        """The models that errors are measured on."""
        return self._models("models_eval", self.objects.folder.name)

    @property
    def ids(self) -> dict[str, int]:
        return self.objects.ids

    @cached_property
    def diameters(self) -> dict[str, float]:
        return {name: info.diameter * MM for name, info in self.eval_objects.infos.items()}

    def eval_mesh(self, name: str) -> Mesh:
        return self.eval_objects[name].mesh

    def name_of(self, obj_id: int) -> str:
        if obj_id not in self._names:
            raise InputError(f"{self.objects.folder / 'models_info.json'} has no object {obj_id}.")
        return self._names[obj_id]

    @property
    def has_depth(self) -> bool:
        return all(self._scene(scene).has_depth for scene in self._folders)

    @property
    def has_truth(self) -> bool:
        return all(self._scene(scene).has_truth for scene in self._folders)

    @cached_property
    def images(self) -> list[ImageId]:
        return [ImageId(scene, image) for scene in self._folders for image in sorted(self._scene(scene).cameras)]

    @cached_property
    def targets(self) -> dict[ImageId, dict[str, int]]:
        """How many of each object to look for: by the targets file, else by the true poses, else one of each."""
        if self.split.startswith("test") and (self.root / TARGETS_FILE).exists():
            targets: dict[ImageId, dict[str, int]] = {}
            for target in read_records(self.root / TARGETS_FILE, list[Target]):
                if target.inst_count:
                    wanted = targets.setdefault(ImageId(target.scene_id, target.im_id), {})
                    wanted[self.name_of(target.obj_id)] = target.inst_count
            return dict(sorted(targets.items()))
        if not self.has_truth:
            return {image: dict.fromkeys(self.objects, 1) for image in self.images}
        shown = {image: self.labels(image) for image in self.images}
        counts = {image: Counter(x.name for x in shown[image] if x.visible_fraction >= MIN_VISIBLE) for image in shown}
        return {image: dict(wanted) for image, wanted in counts.items() if wanted}

    def intrinsics(self, image: ImageId) -> Intrinsics:
        return self._scene(image.scene).intrinsics(image.image)

    def depth(self, image: ImageId) -> np.ndarray | None:
        """Depth in metres, checked against the size of the colour image and of the objects."""
        scene = self._scene(image.scene)
        if (depth := scene.depth(image.image)) is None:
            return None
        intrinsics, path = self.intrinsics(image), scene.depth_file(image.image)
        if depth.shape != (intrinsics.height, intrinsics.width):
            raise InputError(f"{path} is {depth.shape[1]}×{depth.shape[0]}, unlike its colour image.")
        diameters = list(self.diameters.values()) if any(self.root.glob("models*/models_info.json")) else []
        check_depth_units(depth, intrinsics, diameters, path)
        return depth

    def frame(self, image: ImageId) -> Frame:
        """The photograph. It has no camera pose: BOP's world frames say nothing of where the table is."""
        return Frame(self._scene(image.scene).color(image.image), self.depth(image), self.intrinsics(image))

    def labels(self, image: ImageId) -> tuple[Label, ...]:
        """Every true pose. Without scene_gt_info.json, each counts as wholly visible."""
        scene = self._scene(image.scene)
        truths = scene.truths(image.image)
        fractions = scene.visible_fractions(image.image) or [1.0] * len(truths)
        return tuple(
            Label(self.name_of(truth.obj_id), pose_from_bop(truth.cam_R_m2c, truth.cam_t_m2c), fraction)
            for truth, fraction in zip(truths, fractions, strict=True)
        )

    def target_labels(self, image: ImageId) -> tuple[Label, ...]:
        """The true poses that count: of each object, as many of the most visible as the targets ask for."""
        wanted, labels = self.targets[image], self.labels(image)
        surplus = any(0 < wanted.get(name, 0) < count for name, count in Counter(x.name for x in labels).items())
        if surplus and self._scene(image.scene).visible_fractions(image.image) is None:
            labels = render_visibility(labels, self.eval_objects, self.intrinsics(image), self.depth(image))[0]
        ranked = sorted(labels, key=lambda label: -label.visible_fraction)
        return tuple(x for name, count in wanted.items() for x in [x for x in ranked if x.name == name][:count])

    def labelled_frame(self, image: ImageId) -> LabelledFrame:
        """The frame with its true poses and the dataset's visible masks, or rendered ones if it has none."""
        frame, labels = self.frame(image), self.labels(image)
        if (masks := self._scene(image.scene).visible_masks(image.image)) is None:
            return LabelledFrame(frame, *render_visibility(labels, self.objects, frame.intrinsics, frame.depth))
        instances = np.zeros(frame.color.shape[:2], np.uint8)
        for number, mask in enumerate(masks, 1):
            instances[mask] = number
        return LabelledFrame(frame, labels, instances)

    def labelled_frames(self) -> Sequence[LabelledFrame]:
        """All the split's frames, each read when indexed."""
        return _LabelledFrames(self)

    @cached_property
    def _names(self) -> dict[int, str]:
        return {number: name for name, number in self.ids.items()}

    def _scene(self, scene: int) -> SceneFolder:
        if scene not in self._scenes:
            if scene not in self._folders:
                raise InputError(f"The scene {self.root / self.split / f'{scene:06d}'} is missing.")
            self._scenes[scene] = SceneFolder(self._folders[scene])
        return self._scenes[scene]

    def _models(self, *names: str) -> ModelFolder:
        folders = [self.root / name for name in names]
        return ModelFolder(next((folder for folder in folders if folder.is_dir()), folders[0]))


class _LabelledFrames(Sequence[LabelledFrame]):
    def __init__(self, dataset: BopDataset) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset.images)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._dataset.labelled_frame(image) for image in self._dataset.images[index]]
        return self._dataset.labelled_frame(self._dataset.images[index])


def _scene_folders(split: Path) -> dict[int, Path]:
    return {int(path.name): path for path in sorted(split.glob("[0-9]*")) if path.name.isdecimal() and path.is_dir()}


def _choose_split(root: Path, split: str | None) -> str:
    names = [path.name for path in sorted(root.iterdir()) if _scene_folders(path)]
    if not names:
        raise InputError(f"{root} is not a BOP dataset: it has no folder such as test/000001.")
    if split in names:
        return split
    matching = [name for name in names if split is None or name.startswith(f"{split}_")]
    if not matching:
        raise unknown_name("split", split, names)

    def preference(name: str) -> tuple[bool, bool, bool, bool]:
        labelled = any((root / name).glob("*/scene_gt*.json"))
        held_out = name.startswith(("test", "val"))
        # Primesense is the sensor that the BOP challenge uses for T-LESS and HomebrewedDB.
        return held_out, labelled, name.startswith("test"), name.endswith("primesense")

    return max(matching, key=preference)
