"""Everything in a synthetic scene but the labelled objects: lights, materials, clutter, table and backdrop."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from ...assets.objects import ObjectModel
from ...core.pose import Pose
from ...core.render import Instance, Light, Lighting, Material
from ...core.shapes import sheet
from .distractors import random_distractor
from .pictures import random_picture
from .placement import Table

_EXTRA_FACES = 2500


class Props:
    def __init__(self, rng: np.random.Generator, models: Sequence[ObjectModel], extras: Sequence[ObjectModel]) -> None:
        pictures = [random_picture(rng) for _ in range(32)]
        palette = np.concatenate([rng.choice(model.mesh.vertex_colors, 20) for model in models])
        self._solids = [random_distractor(rng, palette, pictures) for _ in range(60)]
        self._solids += [extras[i].simplified(_EXTRA_FACES) for i in rng.permutation(len(extras))[:30]]
        self._tables = [
            sheet(rng.uniform(0.7, 2.2), rng.uniform(0.7, 2.2), picture, rng.uniform(1, 3)) for picture in pictures
        ]
        self._backdrops = [sheet(9, 9, picture, rng.uniform(2, 6)) for picture in pictures]
        self._papers = [
            sheet(rng.uniform(0.12, 0.45), rng.uniform(0.12, 0.45), picture, rng.uniform(0.4, 1))
            for picture in pictures
        ]

    def distractors(self, count: int, table: Table, rng: np.random.Generator) -> list[Instance]:
        instances = []
        for index in rng.integers(len(self._solids), size=count):
            solid, spread = self._solids[index], rng.uniform(0.8, 2)
            pose = table.stand(solid, Pose.identity(), spread) if rng.random() < 0.7 else table.hover(solid, spread)
            instances.append(Instance(solid, pose, random_material(rng)))
        return instances

    def surroundings(self, table: Table, T_table_camera: Pose, rng: np.random.Generator) -> list[Instance]:
        """Papers, the table under them, and a backdrop that fills the rest of the view; the nearest first."""
        layers = [
            (self._papers, Pose.from_rpy((0, 0, rng.uniform(0, 7)), [*rng.normal(0, table.radius, 2), -3e-4 * level]))
            for level in range(rng.choice((0, 0, 2, 5)))
        ]
        layers.append((self._tables, Pose.from_rpy((0, 0, rng.uniform(0, 7)), (0, 0, -0.0016))))
        layers.append((self._backdrops, T_table_camera @ Pose.from_rpy((np.pi, 0, rng.uniform(0, 7)), (0, 0, 5.5))))
        return [
            Instance(meshes[rng.integers(len(meshes))], pose, replace(random_material(rng), specular=0.05), False)
            for meshes, pose in layers
        ]


@cache
def black_table() -> Instance:
    """Shows in depth alone."""
    return Instance(sheet(4, 4, np.zeros((8, 8, 3), np.uint8)), Pose.identity(), Material(specular=0), False)


def random_material(rng: np.random.Generator) -> Material:
    tint = np.exp(rng.normal(0, 0.18) + rng.normal(0, 0.06, 3))
    return Material(tuple(tint), specular=3 * rng.random() ** 2.5, shininess=float(np.exp(rng.uniform(2, 5.5))))


def random_lighting(rng: np.random.Generator) -> Lighting:
    def tinted(power: float, spread: float = 0.07) -> tuple[float, float, float]:
        return tuple(power * np.exp(rng.normal(0, spread, 3)))

    def overhead() -> tuple[float, float, float]:
        return rng.normal(0, 0.7), rng.normal(0, 0.7), rng.uniform(0.25, 1.2)

    ambient = rng.uniform(0.15, 0.85)
    direct = (1.15 - ambient) * rng.uniform(0.6, 1.4) * np.sort(rng.dirichlet(np.ones(3)))[::-1]
    lights = tuple(Light(overhead(), tinted(power)) for power in direct)
    # Light from below has come off the table, and taken its colour.
    return Lighting(lights, tinted(ambient), tinted(ambient * rng.uniform(0.05, 0.9), 0.2), rng.uniform(0.001, 0.008))
