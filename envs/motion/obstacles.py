"""From a depth image to the points that motion must avoid."""

import cv2
import numpy as np
from numba import njit

from ...core.frame import Frame
from ...core.pose import Pose
from ..cell import Cell

VOXEL = 0.004
_WORKING_FOCAL_LENGTH = 300
_LOWEST_OBSTACLE = 0.005
_MAX_TABLE_OFFSET, _MAX_TABLE_TILT = 0.02, np.radians(3)


def observed_obstacles(frame: Frame, cell: Cell) -> tuple[np.ndarray, Pose]:
    """Points above the table and inside the workspace, one for each voxel; and the camera's pose, levelled.

    The table is known to be z = 0, so seeing it removes the calibration's error in height and tilt.
    """
    assert frame.depth is not None and frame.T_cell_camera is not None
    camera = frame.intrinsics
    stride = max(1, round(camera.fx / _WORKING_FOCAL_LENGTH))
    depth = cv2.medianBlur(np.ascontiguousarray(frame.depth[::stride, ::stride], np.float32), 3)
    lens = np.array([camera.fx, camera.fy, camera.cx, camera.cy]) / stride

    half_x, half_y = np.divide(cell.table.size, 2) - 0.02
    near_table = np.array([[-half_x, -half_y, -2 * _MAX_TABLE_OFFSET], [half_x, half_y, 2 * _MAX_TABLE_OFFSET]])
    T_cell_camera, roughness = _levelled(
        _points(depth, lens, frame.T_cell_camera.matrix, near_table, 6), frame.T_cell_camera
    )

    bounds = np.array([cell.limits.workspace_min, cell.limits.workspace_max], dtype=float)
    bounds[0, 2] = np.clip(3.5 * roughness, _LOWEST_OBSTACLE, 0.03)
    points = _points(depth, lens, T_cell_camera.matrix, bounds, 1)
    voxels = ((points - bounds[0]) / VOXEL).astype(np.int64) @ (1 << 40, 1 << 20, 1)
    return points[np.unique(voxels, return_index=True)[1]], T_cell_camera


def _levelled(points: np.ndarray, T_cell_camera: Pose) -> tuple[Pose, float]:
    """The corrected pose, and the deviation of the table's points."""
    if len(points) < 100:
        return T_cell_camera, 0.0
    basis, heights = (
        np.column_stack([points[:, :2] - T_cell_camera.translation[:2], np.ones(len(points))]),
        points[:, 2],
    )
    plane, roughness = np.array([0, 0, np.median(heights)]), 0.0
    for _ in range(3):
        errors = np.abs(heights - basis @ plane)
        roughness = 1.48 * float(np.partition(errors, len(errors) // 2)[len(errors) // 2])
        inliers = basis.T * (errors <= 2.5 * roughness + 1e-4)
        plane = np.linalg.solve(inliers @ basis + 1e-9 * np.eye(3), inliers @ heights)
    if abs((basis @ plane).mean()) > _MAX_TABLE_OFFSET or np.hypot(plane[0], plane[1]) > _MAX_TABLE_TILT:
        return T_cell_camera, roughness
    tilt = Pose.from_rotvec((-plane[1], plane[0], 0))
    return Pose.from_parts(
        tilt.rotation @ T_cell_camera.rotation, T_cell_camera.translation - (0, 0, plane[2])
    ), roughness


@njit(cache=True, fastmath=True)
def _points(depth: np.ndarray, lens: np.ndarray, pose: np.ndarray, bounds: np.ndarray, step: int) -> np.ndarray:
    """Back-project every `step`th pixel that is within `bounds`, and is no flying pixel between two surfaces."""
    height, width = depth.shape
    points, count = np.empty((depth.size // step + width, 3)), 0
    for v in range(1, height - 1, step):
        for u in range(1, width - 1, step):
            z = depth[v, u]
            x, y = (u - lens[2]) * z / lens[0], (v - lens[3]) * z / lens[1]
            keep = z > 0
            for axis in range(2, -1, -1):
                if keep:
                    points[count, axis] = pose[axis, 0] * x + pose[axis, 1] * y + pose[axis, 2] * z + pose[axis, 3]
                    keep = bounds[0, axis] < points[count, axis] < bounds[1, axis]
            if keep:
                across = min(abs(depth[v, u - 1] - z), abs(depth[v, u + 1] - z))
                down = min(abs(depth[v - 1, u] - z), abs(depth[v + 1, u] - z))
                count += max(across, down) < 0.015 * z
    return points[:count]
