"""What the camera saw, as a height map along one approach direction, cut into blobs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from ..core.pose import Pose

CELL = 0.002
TABLE_NOISE = 0.006
"""Points lower than this are the table's."""

_BORDER = 0.05
_STEP = 0.012
"""A drop between neighbouring cells that parts two blobs."""
_CREASE = 0.004
"""The depth of a narrow valley that does."""


@dataclass(frozen=True, eq=False)
class HeightMap:
    """Cell (row, column) is at x = column · CELL, y = row · CELL in the map's frame; the hand comes down its z."""

    T_table_map: Pose
    heights: np.ndarray
    """Everything below counts as solid. Where nothing was seen, it is the table's height."""
    unseen: np.ndarray
    blobs: np.ndarray
    """0 where there is nothing to pick, else a blob's number."""
    centers: np.ndarray
    """For each blob, the middle of its volume as x, y."""

    @staticmethod
    def from_points(points: np.ndarray, raised: np.ndarray, up: np.ndarray) -> HeightMap:
        """`points` is all that was seen, and `raised` what may be picked. Both are in the table's frame, as `up` is."""
        turn = Pose.aligning((0, 0, 1), up)
        outline = raised @ turn.rotation
        corner = outline.min(axis=0) - _BORDER
        columns, rows = np.ceil((outline.max(axis=0) + _BORDER - corner)[:2] / CELL).astype(int)
        T_table_map = turn @ Pose.from_translation((corner[0], corner[1], 0))
        seen = _highest(T_table_map.inverse().apply(points), rows, columns)
        table = _table_heights(T_table_map, rows, columns)
        heights = np.where(seen > table + TABLE_NOISE, seen, table)
        wanted = np.isfinite(_highest(T_table_map.inverse().apply(raised), rows, columns))
        blobs = _blobs(
            heights, (heights > table) & (cv2.dilate(wanted.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0)
        )
        centers = ndimage.center_of_mass(heights - table + 1e-9, blobs, np.arange(blobs.max() + 1))
        return HeightMap(T_table_map, heights, np.isinf(seen), blobs, np.array(centers)[:, ::-1] * CELL)

    def turned(self, angle: float) -> HeightMap:
        """The same map on a grid turned about its z, large enough for every blob and the room around it."""
        turn = Pose.from_rotvec((0, 0, angle))
        outline = self._outline @ turn.rotation[:2, :2]
        corner = outline.min(axis=0) - _BORDER / CELL
        columns, rows = np.ceil(outline.max(axis=0) + _BORDER / CELL - corner).astype(int).tolist()
        T_old_new = turn @ Pose.from_translation((*corner * CELL, 0))
        source = np.column_stack([T_old_new.rotation[:2, :2], T_old_new.translation[:2] / CELL])
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        heights, unseen, blobs = (
            cv2.warpAffine(image.astype(np.float32), source, (columns, rows), None, flags, cv2.BORDER_REPLICATE)
            for image in (self.heights, self.unseen, self.blobs)
        )
        centers = (self.centers - T_old_new.translation[:2]) @ turn.rotation[:2, :2]
        return HeightMap(self.T_table_map @ T_old_new, heights, unseen, blobs.astype(np.int32), centers)

    @cached_property
    def _outline(self) -> np.ndarray:
        return cv2.convexHull(np.argwhere(self.blobs)[:, ::-1].astype(np.int32))[:, 0]


def smoothed_depth(depth: np.ndarray) -> np.ndarray:
    """With less noise, and without the readings that fly between two surfaces."""
    depth = cv2.medianBlur(depth, 3)
    kernel = np.ones((3, 3), np.uint8)
    known = np.where(depth > 0, depth, np.inf).astype(np.float32)
    flying = np.minimum(cv2.dilate(depth, kernel) - depth, depth - cv2.erode(known, kernel)) > 0.008
    return cv2.bilateralFilter(depth, 5, 0.005, 2) * ((depth > 0) & ~flying)


def _highest(points: np.ndarray, rows: int, columns: int) -> np.ndarray:
    column, row = np.round(points[:, :2] / CELL).astype(int).T
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    heights = np.full(rows * columns, -1e3, np.float32)
    np.maximum.at(heights, row[inside] * columns + column[inside], points[inside, 2].astype(np.float32))
    heights = heights.reshape(rows, columns)
    # Only empty cells are filled in: a narrow gap that was seen parts two objects.
    filled = np.where(heights > -1e3, heights, cv2.morphologyEx(heights, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)))
    filled = cv2.medianBlur(filled, 3)
    return np.where(filled > -1e3, filled, -np.inf)


def _table_heights(T_table_map: Pose, rows: int, columns: int) -> np.ndarray:
    y, x = np.mgrid[:rows, :columns] * CELL
    along_x, along_y, along_z, offset = T_table_map.matrix[2]
    return (-(along_x * x + along_y * y + offset) / along_z).astype(np.float32)


def _blobs(heights: np.ndarray, raised: np.ndarray) -> np.ndarray:
    steps = cv2.morphologyEx(heights, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > _STEP
    creases = cv2.morphologyEx(heights, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8)) > _CREASE
    cores = _numbered(ndimage.binary_opening(raised & ~steps & ~creases, np.ones((2, 2))))
    cores[np.bincount(cores.ravel())[cores] < 12] = 0
    # Something too thin to have a core, such as a cup's rim, is a blob as a whole.
    islands = _numbered(raised)
    cores = np.where(raised & ~np.isin(islands, islands[cores > 0]), cores.max() + islands, cores)
    nearest = ndimage.distance_transform_edt(cores == 0, return_distances=False, return_indices=True)
    labels = np.where(raised, cores[tuple(np.asarray(nearest))], 0)
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def _numbered(mask: np.ndarray) -> np.ndarray:
    return np.asarray(cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)[1], np.int32)
