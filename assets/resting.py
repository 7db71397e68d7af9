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
_FINGER_ROOM, _SHORTEST_WALL = 0.015, 0.03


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
    """The least width of any connected part of the cross-section, or of a wall that faces an open hollow."""
    above = triangles[..., 2] > level
    cut = above.any(axis=1) & ~above.all(axis=1)
    if not cut.any():
        return np.inf
    corners, previous, above = triangles[cut], np.roll(triangles[cut], 1, axis=1), above[cut]
    # Each segment runs from the edge that falls through the level to the one that rises, with the solid on its left.
    ends = []
    for crossing in (~above & np.roll(above, 1, axis=1), above & ~np.roll(above, 1, axis=1)):
        a, b = corners[crossing], previous[crossing]
        ends.append((a + (b - a) * (level - a[:, 2:]) / (b[:, 2:] - a[:, 2:]))[:, :2])
    return min(
        _outer_width(np.stack(ends, axis=1)),
        _wall_thickness(ends[0], ends[1], triangles[(triangles[..., 2] > level).all(axis=1)]),
    )


def _outer_width(segments: np.ndarray) -> float:
    pixels = np.rint((segments - segments.min(axis=(0, 1))) / _PIXEL).astype(np.int32) + 2
    outline = np.zeros(pixels.max(axis=(0, 1))[::-1] + 3, np.uint8)
    cv2.polylines(outline, list(pixels), False, (1,))
    contours, _ = cv2.findContours(outline, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return min(min(cv2.minAreaRect(contour)[1]) for contour in contours) * _PIXEL


def _wall_thickness(starts: np.ndarray, ends: np.ndarray, overhead: np.ndarray) -> float:
    """Rays from each segment, along its normal, find the hollow in front of it and the thickness behind."""
    lengths = np.linalg.norm(ends - starts, axis=1)
    along, middles = (ends - starts) / np.maximum(lengths, 1e-12)[:, None], (starts + ends) / 2
    frames = np.stack([along, along[:, ::-1] * (1, -1)])
    origins = np.sum(frames * middles, axis=2)[..., None]
    (start_side, start_out), (end_side, end_out) = frames @ starts.T - origins, frames @ ends.T - origins
    crosses = (start_side > 0) & (end_side <= 0)
    distances = start_out + (end_out - start_out) * start_side / np.where(crosses, start_side - end_side, 1)
    in_front = np.where(crosses & (distances > 0), distances, np.inf).min(axis=1)
    behind = np.where(crosses & (distances < 0), -distances, np.inf).min(axis=1)
    behind[~np.isfinite(in_front) | (in_front < _FINGER_ROOM)] = np.inf
    walls = np.flatnonzero(np.isfinite(behind))
    behind[walls[_covered(middles[walls] + frames[1, walls] * _FINGER_ROOM / 2, overhead)]] = np.inf
    order = np.argsort(behind)
    return float(behind[order][lengths[order].cumsum() >= _SHORTEST_WALL].min(initial=np.inf))


def _covered(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Which of the points (n, 2) are under a triangle."""
    if not len(points):
        return np.zeros(0, bool)
    pixels = np.rint((points - points.min(axis=0)) / _PIXEL).astype(np.int32)
    roof = np.zeros(pixels.max(axis=0)[::-1] + 1, np.uint8)
    for triangle in np.rint((triangles[..., :2] - points.min(axis=0)) / _PIXEL).astype(np.int32):
        cv2.fillConvexPoly(roof, triangle, (1,))
    return roof[pixels[:, 1], pixels[:, 0]] > 0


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
