"""Whether an object, as it rests, is narrow enough somewhere for a gripper. Geometry decides, never a planner."""

import cv2
import numpy as np

from ..core.pose import Pose
from .convex import SHAPE_FACES
from .objects import ObjectModel

LOWEST_SECTION = 0.005
SPARE_OPENING = 0.005
_PIXEL = 0.001
_FINGER_ROOM, _SHORTEST_WALL = 0.015, 0.03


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
