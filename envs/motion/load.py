"""What the hand takes up, as far as the camera saw it: a box from the table to its top."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.pose import Pose

_CELL = 0.006
_HIDDEN = 0.005
"""The box is this much larger on each side than what was seen."""
_BRUSHED = 0.012
"""What is this near the box may be brushed in taking it up."""


@dataclass(frozen=True, eq=False)
class Load:
    T_hand_box: Pose
    half_extents: np.ndarray

    def others(self, points: np.ndarray, T_cell_hand: Pose) -> np.ndarray:
        """The points that are not in the box, nor over or under it."""
        across = (T_cell_hand @ self.T_hand_box).inverse().apply(points)[:, :2]
        return points[(np.abs(across) > self.half_extents[:2] + _BRUSHED).any(axis=1)]


def find_load(points: np.ndarray, T_cell_hand: Pose, fingers: np.ndarray, reach: float) -> Load:
    """Seen from above, all within `reach` that joins up with the place of the `fingers`, given as points."""
    middle, half = fingers.mean(axis=0)[:2], int(reach / _CELL) + 1
    cells = ((points[:, :2] - middle) / _CELL + half).astype(int)
    near = ((cells >= 0) & (cells < 2 * half)).all(axis=1)
    (x, y), grid = cells[near].T, np.zeros((2 * half, 2 * half), np.uint8)
    grid[y, x] = 1
    cv2.fillConvexPoly(grid, cv2.convexHull(((fingers[:, :2] - middle) / _CELL + half).astype(np.int32)), 1)
    cv2.floodFill(grid, None, (half, half), 2, flags=8)
    held = np.concatenate([points[near][grid[y, x] == 2], fingers])
    center, sides, degrees = cv2.minAreaRect(held[:, :2].astype(np.float32))
    height = max(held[:, 2].max(), 0.0)
    T_cell_box = Pose.from_rotvec((0, 0, np.radians(degrees)), (*center, height / 2))
    return Load(T_cell_hand.inverse() @ T_cell_box, np.array([*np.divide(sides, 2) + _HIDDEN, height / 2]))
