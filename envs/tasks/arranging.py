"""Setting objects down side by side, each on one of its stable faces."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ...assets.gripper_fit import SPARE_OPENING, fits_at_half_height, fits_gripper
from ...assets.objects import Catalogue, ObjectModel
from ...assets.resting import RestingPose, resting_poses
from ...core.errors import InputError
from ...core.pose import Pose
from ..scene import Placement

_ATTEMPTS = 400


@lru_cache(maxsize=256)
def fitting_poses(model: ObjectModel, opening: float) -> list[RestingPose]:
    """The ways in which an object that is asked for may be set down: if it can, so that its middle fits."""
    for fits in (fits_at_half_height, fits_gripper):
        if poses := [pose for pose in resting_poses(model) if fits(model, pose.T_table_object, opening)]:
            return poses
    return []


def split_by_fit(objects: Catalogue, opening: float) -> tuple[list[str], dict[str, str]]:
    """The names of the objects that fit the gripper in some resting pose, and why the others are left out."""
    fitting = [name for name, model in objects.items() if fitting_poses(model, opening)]
    if not fitting:
        raise InputError(f"None of the objects can be picked: each is {too_wide(opening)}. Check their units.")
    return fitting, {name: too_wide(opening) for name in objects if name not in fitting}


def too_wide(opening: float) -> str:
    return f"under 5 mm tall, or nowhere narrower than {1000 * (opening - SPARE_OPENING):.0f} mm as it rests"


def likely_pose(poses: Sequence[RestingPose], rng: np.random.Generator) -> Pose:
    """One of the poses, as often as the object would fall into it."""
    odds = np.array([pose.probability for pose in poses])
    return poses[rng.choice(len(poses), p=odds / odds.sum())].T_table_object


def upright_pose(model: ObjectModel, poses: Sequence[RestingPose], rng: np.random.Generator) -> Pose:
    """One of the poses in which the object stands tallest."""
    heights = np.array([pose.T_table_object.apply(model.mesh.hull_vertices)[:, 2].max() for pose in poses])
    return likely_pose([pose for pose, tall in zip(poses, heights > 0.9 * heights.max(), strict=True) if tall], rng)


def footprint(model: ObjectModel, T_cell_object: Pose) -> np.ndarray:
    """The convex outline from above."""
    return cv2.convexHull(T_cell_object.apply(model.mesh.hull_vertices)[:, :2].astype(np.float32))[:, 0]


def arrange(
    resting: Sequence[tuple[ObjectModel, Pose]],
    rng: np.random.Generator,
    area: ArrayLike,
    spread: float,
    gap: float,
) -> tuple[Placement, ...]:
    """Turn and shift each at random, `gap` apart and inside `area`. Centres stay within `spread` while there is room.

    An object for which there is no room is left out; the first always stands.
    """
    placements, outlines = [], []
    half_area = np.divide(area, 2)
    for model, T_table_object in resting:
        outline = footprint(model, T_table_object)
        for attempt in range(_ATTEMPTS):
            reach = np.minimum(spread * (1 + max(attempt - 30, 0) / 60), half_area)
            if not placements and attempt == _ATTEMPTS - 1:
                reach = np.zeros(2)
            move = Pose.from_rotvec((0, 0, rng.uniform(-np.pi, np.pi)), (*rng.uniform(-reach, reach), 0))
            moved = outline @ move.rotation[:2, :2].T + move.translation[:2]
            inside = (np.abs(moved) <= half_area).all() or not reach.any()
            if inside and all(_apart(moved, other, gap) for other in outlines):
                placements.append(Placement(model.name, move @ T_table_object))
                outlines.append(moved)
                break
    return tuple(placements)


def _apart(first: np.ndarray, second: np.ndarray, gap: float) -> bool:
    edges = np.concatenate([np.diff(outline, axis=0, append=outline[:1]) for outline in (first, second)])
    normals = (edges[:, ::-1] * (1, -1) / np.maximum(np.linalg.norm(edges, axis=1, keepdims=True), 1e-12)).T
    a, b = first @ normals, second @ normals
    return bool(np.maximum(a.min(axis=0) - b.max(axis=0), b.min(axis=0) - a.max(axis=0)).max() >= gap)
