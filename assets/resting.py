"""How an object can lie on a table, and whether a gripper fits it there."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from ..core.pose import Pose
from .cache import cached_arrays
from .convex import PARTS_VERSION, SHAPE_FACES, mass_properties, sparse_hull
from .objects import ObjectModel

LOWEST_SECTION = 0.005
SPARE_OPENING = 0.005
_SAME_POSE = np.cos(np.radians(8))
_RAREST = 0.002
_PIXEL = 0.001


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


def fits_gripper(model: ObjectModel, T_cell_object: Pose, max_opening: float) -> bool:
    """Whether a level cross-section, at least 5 mm above the table, has a part 5 mm narrower than the opening."""
    mesh = model.simplified(SHAPE_FACES)
    triangles = T_cell_object.apply(mesh.vertices)[mesh.faces]
    bottom, top = max(triangles[..., 2].min(), LOWEST_SECTION), triangles[..., 2].max()
    # The very top of anything round is narrow, and no use to a gripper.
    levels = np.linspace(bottom, max(bottom, top - LOWEST_SECTION), 12) + 1e-7
    return any(_narrowest_part(triangles, level) <= max_opening - SPARE_OPENING for level in levels[::-1])


def fits_at_half_height(model: ObjectModel, T_cell_object: Pose, max_opening: float) -> bool:
    """A stricter test, which a narrow rim or the crown of something round and wide does not pass."""
    mesh = model.simplified(SHAPE_FACES)
    triangles = T_cell_object.apply(mesh.vertices)[mesh.faces]
    level = max((triangles[..., 2].min() + triangles[..., 2].max()) / 2, LOWEST_SECTION) + 1e-7
    return _narrowest_part(triangles, level) <= max_opening - SPARE_OPENING


def _narrowest_part(triangles: np.ndarray, level: float) -> float:
    """The least width of any connected part of the cross-section. A ring counts by the thickness of its wall."""
    above = triangles[..., 2] > level
    cut = above.any(axis=1) & ~above.all(axis=1)
    if not cut.any():
        return np.inf
    starts, ends = triangles[cut], np.roll(triangles[cut], 1, axis=1)
    crossing = above[cut] != np.roll(above[cut], 1, axis=1)
    starts, ends = starts[crossing], ends[crossing]
    points = (starts + (ends - starts) * (level - starts[:, 2:]) / (ends[:, 2:] - starts[:, 2:]))[:, :2]
    pixels = np.rint((points - points.min(axis=0)) / _PIXEL).astype(np.int32) + 2
    outline = np.zeros(pixels.max(axis=0)[::-1] + 3, np.uint8)
    cv2.polylines(outline, list(pixels.reshape(-1, 2, 2)), False, (1,))
    contours, _ = cv2.findContours(outline, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    widths = [min(cv2.minAreaRect(contour)[1]) for contour in contours]
    # An outline inside another is a hollow, which a finger can enter.
    count, _ = cv2.connectedComponents(outline)
    if count - 1 > len(contours):
        filled = cv2.drawContours(np.zeros_like(outline), contours, -1, (1,), cv2.FILLED)
        inset = cv2.distanceTransform(filled, cv2.DIST_L2, 3)[outline > 0]
        widths += [inset[inset > 2].min()] if (inset > 2).any() else []
    return float(min(widths)) * _PIXEL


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
