"""Heaps of objects, made by dropping them."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from ...assets.objects import ObjectModel
from ...core.pose import Pose
from .bodies import Bodies

_WALL = 0.05
_GAP = 0.005


def drop_objects(models: Sequence[ObjectModel], rng: np.random.Generator, radius: float = 0.15) -> list[Pose]:
    """Where the objects come to rest on the plane z = 0, once dropped at random within `radius` of the origin."""
    bodies = _spare_world()
    bodies.clear()
    bodies.add_box((20, 20, 1), Pose.from_translation((0, 0, -0.5)), 0.8)
    starts = [random_start(model, rng, radius) for model in models]
    drop_in_turn(bodies, models, starts, lambda index, pose: bodies.add(index, models[index], pose))
    return list(bodies.poses().values())


def random_start(model: ObjectModel, rng: np.random.Generator, radius: float) -> Pose:
    """Turned any way, with its middle over a square around the origin."""
    place = Pose.from_translation((*rng.uniform(-radius, radius, 2), 0))
    return place @ Pose.random_rotation(rng) @ Pose.from_translation(-model.mesh.center)


def drop_in_turn(
    bodies: Bodies, models: Sequence[ObjectModel], starts: Sequence[Pose], add: Callable[[int, Pose], None]
) -> None:
    """Drop each from just above the heap, inside a box that is then taken away. `add` puts one into the world."""
    outlines = [start.apply(model.mesh.hull_vertices) for model, start in zip(models, starts, strict=True)]
    walls = _add_walls(bodies, np.abs(np.concatenate(outlines)[:, :2]).max(axis=0) + _GAP)
    for index, (start, outline) in enumerate(zip(starts, outlines, strict=True)):
        low, high = outline.min(axis=0), outline.max(axis=0)
        heap = [pose.apply(models[other].mesh.hull_vertices) for other, pose in bodies.poses().items()]
        below = [o[:, 2].max() for o in heap if ((o.min(axis=0) < high) & (o.max(axis=0) > low))[:2].all()]
        add(index, Pose.from_translation((0, 0, max(below, default=0) + _GAP - low[2])) @ start)
        bodies.settle(0.3)
    bodies.settle(1.0)
    for wall in walls:
        bodies.client.removeBody(wall)
    bodies.settle(1.5, braked=True)
    bodies.settle(2.0)


def _add_walls(bodies: Bodies, half_size: np.ndarray) -> list[int]:
    outer = 2 * (half_size + _WALL)
    walls = []
    for axis in np.eye(2):
        size = (*np.where(axis, _WALL, outer), 0.4)
        for side in (-1, 1):
            center = (*(side * axis * (half_size + _WALL / 2)), 0.2)
            walls.append(bodies.add_box(size, Pose.from_translation(center), 0.1))
    return walls


@cache
def _spare_world() -> Bodies:
    return Bodies()
