"""How an object can lie on a table."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import ConvexHull

from ..core.pose import Pose
from .cache import cached_arrays
from .convex import PARTS_VERSION, mass_properties, sparse_hull
from .objects import ObjectModel

_SAME_POSE = np.cos(np.radians(8))
_RAREST = 0.002


@dataclass(frozen=True, eq=False)
class RestingPose:
    T_table_object: Pose
    """The object touches z = 0, with its centre of mass on the z axis."""
    probability: float


@lru_cache(maxsize=256)
def resting_poses(model: ObjectModel) -> list[RestingPose]:
    """Where the object ends up if it is set down in a random orientation and topples slowly; likeliest first."""
    stored = cached_arrays("resting", (1, PARTS_VERSION, model.mesh.digest), lambda: _find_resting_poses(model))
    return [
        RestingPose(Pose(pose), float(share)) for pose, share in zip(stored["poses"], stored["shares"], strict=True)
    ]


def _find_resting_poses(model: ObjectModel) -> dict[str, np.ndarray]:
    center = mass_properties(model).center
    points = sparse_hull(model.simplified().vertices, 200) - center
    hull = ConvexHull(points, qhull_options="QJ")
    normals = hull.equations[:, :3]
    shares = np.bincount(_final_faces(hull, points), _solid_angles(points[hull.simplices]), len(normals)) / (4 * np.pi)
    kept: list[int] = []
    for face in np.argsort(-shares)[: np.count_nonzero(shares)]:
        twin = next((other for other in kept if normals[other] @ normals[face] > _SAME_POSE), None)
        if twin is None:
            kept.append(face)
        else:
            shares[twin] += shares[face]
    kept = sorted((face for face in kept if shares[face] >= _RAREST), key=lambda face: -shares[face])
    poses = []
    for face in kept:
        turned = Pose.aligning(normals[face], (0, 0, -1)) @ Pose.from_translation(-center)
        poses.append(
            (Pose.from_translation((0, 0, -turned.apply(model.mesh.hull_vertices)[:, 2].min())) @ turned).matrix
        )
    return {"poses": np.array(poses), "shares": shares[kept] / shares[kept].sum()}


def _final_faces(hull: ConvexHull, points: np.ndarray) -> np.ndarray:
    """For each face, the face that the object topples on to in the end. The centre of mass is the origin."""
    corners, normals, heights = points[hull.simplices], hull.equations[:, :3], -hull.equations[:, 3]
    starts, edges = np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
    inwards = np.cross(normals[:, None], edges)
    inwards *= np.sign(np.sum(inwards * (corners - starts), axis=2, keepdims=True))
    margins = -np.sum(inwards * starts, axis=2) / np.maximum(np.linalg.norm(inwards, axis=2), 1e-18)
    faces = np.arange(len(normals))
    beyond = hull.neighbors[faces, margins.argmin(axis=1)]
    following = np.where((margins.min(axis=1) < 0) & (heights[beyond] < heights + 1e-7), beyond, faces)
    for _ in range(10):
        following = following[following]
    return following


def _solid_angles(triangles: np.ndarray) -> np.ndarray:
    """Van Oosterom and Strackee's formula."""
    unit = triangles / np.linalg.norm(triangles, axis=2, keepdims=True)
    return 2 * np.arctan2(np.abs(np.linalg.det(unit)), 1 + np.sum(unit * np.roll(unit, 1, axis=1), axis=(1, 2)))
