"""Tables that are cleared, object by object, until two picks in a row fail."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...assets.objects import Catalogue, ObjectModel
from ...core.pose import Pose
from ..scene import Placement, Scene
from ..sim.drop import random_start
from .arranging import arrange, fitting_poses, likely_pose, split_by_fit, upright_pose

_COUNT = 5


class Clutter:
    version, clears, camera_distance = 0, True, 0.7
    notes: tuple[str, ...] = ()

    def __init__(self, objects: Catalogue, opening: float, area: Sequence[float]) -> None:
        self.objects, self._opening = objects, opening
        # A nearer camera sees less of the table.
        self._area = np.multiply(area, self.camera_distance / 0.85)
        names, left_out = split_by_fit(objects, opening)
        self.left_out: Mapping[str, str] = left_out
        self._pool = [objects[name] for name in names]

    def _draw(self, rng: np.random.Generator, count: int, repeats: bool) -> list[ObjectModel]:
        count = count if repeats else min(count, len(self._pool))
        return [self._pool[index] for index in rng.choice(len(self._pool), count, replace=repeats)]

    def _lying(self, model: ObjectModel, rng: np.random.Generator) -> tuple[ObjectModel, Pose]:
        return model, likely_pose(fitting_poses(model, self._opening), rng)

    def _standing(self, model: ObjectModel, rng: np.random.Generator) -> tuple[ObjectModel, Pose]:
        return model, upright_pose(model, fitting_poses(model, self._opening), rng)

    def _either(self, model: ObjectModel, rng: np.random.Generator) -> tuple[ObjectModel, Pose]:
        return self._standing(model, rng) if rng.random() < 0.3 else self._lying(model, rng)


class Trio(Clutter):
    """Three different objects, apart from each other, lying or standing."""

    name = "trio"

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        resting = [self._either(model, rng) for model in self._draw(rng, 3, repeats=False)]
        return _all_wanted(arrange(resting, rng, self._area, spread=0.12, gap=0.02))


class Packed(Clutter):
    """Five objects, repeats among them, upright and close together."""

    name = "packed"

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        resting = [self._standing(model, rng) for model in self._draw(rng, _COUNT, repeats=True)]
        return _all_wanted(arrange(resting, rng, self._area, spread=0.09, gap=0.003))


class Pile(Clutter):
    """Five objects, repeats among them, dropped on each other."""

    name = "pile"

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        models = self._draw(rng, _COUNT, repeats=True)
        placements = tuple(Placement(model.name, random_start(model, rng, 0.05)) for model in models)
        return Scene(placements, tuple(range(_COUNT)), settling="drop", only_fitting=True)


class GeneratedGraspNet(Clutter):
    """About ten different objects in a cluster, lying or standing, as on GraspNet's tables."""

    name, camera_distance = "graspnet", 0.75
    notes = ("The scenes are generated in GraspNet's style: they are not GraspNet-1Billion's own.",)

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        models = sorted(
            self._draw(rng, int(rng.integers(9, 12)), repeats=False), key=lambda model: -model.mesh.diameter
        )
        return _all_wanted(arrange([self._either(model, rng) for model in models], rng, self._area, 0.14, gap=0.003))


def _all_wanted(placements: tuple[Placement, ...]) -> Scene:
    return Scene(placements, tuple(range(len(placements))), only_fitting=True)
