"""Where training frames come from. Each source is picklable, and gives an endless stream for each stream number."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ...assets.bop import BopDataset
from ...assets.objects import Catalogue, ObjectModel
from ...assets.weights import Signature
from ...assets.ycb import YCB, load_ycb
from ...core.errors import InputError
from ...core.frame import LabelledFrame
from ...envs.synthetic import FrameGenerator, SceneSettings

Appearances = Mapping[str, Sequence[ObjectModel]]
_SYNTHETIC_SPLITS = ("train_pbr", "train_synt", "train_render", "train")
_SAME_SIZE = 0.003


@dataclass(frozen=True)
class Generated:
    objects: Appearances
    settings: SceneSettings
    extras: Sequence[ObjectModel] = ()

    @staticmethod
    def of(objects: Catalogue, settings: SceneSettings) -> "Generated":
        return Generated(with_stand_ins(objects), settings, other_ycb_objects(objects))

    def __call__(self, stream: int) -> Iterator[LabelledFrame]:
        return map(FrameGenerator(self.objects, self.settings, stream, self.extras), count())

    def for_network(self, plain: bool) -> "Generated":
        """The plain domain, with a sensor's depth; or the randomised one, whose depth only makes labels."""
        return replace(self, settings=replace(self.settings, style="plain" if plain else "random", depth_noise=plain))

    def describe(self) -> dict[str, Any]:
        return {"generated": asdict(self.settings), "other_objects": len(self.extras)}


@dataclass(frozen=True)
class Stored:
    dataset: BopDataset

    @staticmethod
    def open(path: Path, split: str | None) -> "Stored":
        """A BOP dataset's synthetic training split, unless `split` names another."""
        present = [name for name in _SYNTHETIC_SPLITS if (path / name).is_dir()]
        if split is None and not present and not path.name.startswith("train"):
            raise InputError(f"{path} has no training images: none of {', '.join(_SYNTHETIC_SPLITS)} is in it.")
        dataset = BopDataset(path, split or next(iter(present), None))
        if not dataset.images or not dataset.has_truth:
            raise InputError(f"{path} has no labelled training images. `graspgym generate` makes some.")
        return Stored(dataset)

    @property
    def objects(self) -> Appearances:
        return {name: [model] for name, model in self.dataset.objects.items()}

    def __call__(self, stream: int) -> Iterator[LabelledFrame]:
        frames, rng = self.dataset.labelled_frames(), np.random.default_rng(stream)
        while True:
            yield from (frames[index] for index in rng.permutation(len(frames)).tolist())

    def for_network(self, plain: bool) -> "Stored":
        return self

    def describe(self) -> dict[str, Any]:
        return {"stored_frames": len(self.dataset.images)}


Source = Generated | Stored


def with_stand_ins(objects: Catalogue) -> Appearances:
    """Each object, and beside a textured YCB scan its painted stand-in, so that the weights serve with either."""
    return {
        name: [model, load_ycb(name, painted=True)]
        if name in YCB and model is load_ycb(name) and model.mesh.uv is not None
        else [model]
        for name, model in objects.items()
    }


def other_ycb_objects(objects: Catalogue) -> list[ObjectModel]:
    """Distractors. One of the same size as a wanted object may be that object in another frame, so it is left out."""
    diameters = np.array([model.mesh.diameter for model in objects.values()])
    others = [load_ycb(name) for name in YCB if name not in objects]
    return [model for model in others if np.abs(diameters - model.mesh.diameter).min() > _SAME_SIZE]


def signatures(objects: Appearances) -> dict[str, list[Signature]]:
    return {name: [Signature.of(model) for model in models] for name, models in objects.items()}
