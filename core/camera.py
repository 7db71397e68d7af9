"""The pinhole camera, in OpenCV's frame: x right, y down, z forward, pixel centres at whole numbers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .errors import InputError


@dataclass(frozen=True)
class Intrinsics:
    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int

    def __post_init__(self) -> None:
        finite = np.isfinite([self.fx, self.fy, self.cx, self.cy]).all()
        if not finite or min(self.fx, self.fy, self.width, self.height) <= 0:
            raise InputError(f"Intrinsics must be finite, with positive focal lengths and size; got {self}.")

    @staticmethod
    def from_matrix(matrix: ArrayLike, width: int, height: int) -> Intrinsics:
        entries = np.asarray(matrix, dtype=float)
        if entries.size != 9:
            raise InputError(f"A camera matrix is 3×3; got shape {entries.shape}.")
        (fx, _, cx), (_, fy, cy), _ = entries.reshape(3, 3).tolist()
        return Intrinsics(fx, fy, cx, cy, int(width), int(height))

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], dtype=float)

    def project(self, points: ArrayLike) -> np.ndarray:
        """Camera-frame points (..., 3) to pixels (..., 2) as u, v."""
        xyz = np.asarray(points)
        return xyz[..., :2] / xyz[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def rays(self, pixels: ArrayLike) -> np.ndarray:
        """Pixels (..., 2) to the camera-frame points (..., 3) on their rays at z = 1."""
        xy = (np.asarray(pixels) - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([xy, np.ones_like(xy[..., :1])], axis=-1)

    def back_project(self, depth: np.ndarray) -> np.ndarray:
        """A depth image to float32 camera-frame points (height, width, 3); zero where depth is missing."""
        points = np.empty((*depth.shape, 3), np.float32)
        points[..., 0] = depth * ((np.arange(self.width, dtype=np.float32) - self.cx) / self.fx)
        points[..., 1] = depth * ((np.arange(self.height, dtype=np.float32) - self.cy) / self.fy)[:, None]
        points[..., 2] = depth
        return points

    def cropped(self, left: float, top: float, width: int, height: int) -> Intrinsics:
        return Intrinsics(self.fx, self.fy, self.cx - left, self.cy - top, width, height)

    def resized(self, width: int, height: int) -> Intrinsics:
        """The camera of the same view at another size, as `cv2.resize` samples it."""
        sx, sy = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return Intrinsics(self.fx * sx, self.fy * sy, cx, cy, width, height)
