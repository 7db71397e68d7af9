"""What a camera sees, what an estimator makes of it, and the labels that trainers learn from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .camera import Intrinsics
from .errors import InputError
from .pose import Pose

MAX_PIXELS = 4096 * 4096


@dataclass(frozen=True, eq=False)
class Frame:
    color: np.ndarray
    """RGB, uint8, (height, width, 3)."""
    depth: np.ndarray | None
    """z in metres, float32, registered to colour; 0 where there is no reading."""
    intrinsics: Intrinsics
    T_cell_camera: Pose | None = None
    """The calibrated camera pose, where there is a cell."""

    @staticmethod
    def from_arrays(color: ArrayLike, depth: ArrayLike | None, camera_matrix: ArrayLike) -> Frame:
        """Check a user's arrays and wrap them. NaN and infinite depths count as missing."""
        rgb = np.ascontiguousarray(color)
        if rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.dtype != np.uint8:
            raise InputError(f"Colour must be RGB uint8 of shape (height, width, 3); got {rgb.dtype} {rgb.shape}.")
        height, width = rgb.shape[:2]
        if height * width > MAX_PIXELS:
            raise InputError(f"A frame may have {MAX_PIXELS:,} pixels at most; got {width}×{height}.")
        metres = None if depth is None else _checked_depth(np.asarray(depth), (height, width))
        return Frame(rgb, metres, Intrinsics.from_matrix(camera_matrix, width, height))


def _checked_depth(depth: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    if depth.shape != shape:
        raise InputError(f"Depth must be registered to colour, with shape {shape}; got {depth.shape}.")
    if depth.dtype.kind != "f":
        raise InputError(f"Depth must be floats in metres; got {depth.dtype}. Multiply by the depth scale first.")
    metres = np.where(np.isfinite(depth) & (depth > 0), depth, 0).astype(np.float32)
    if metres.any() and (nearest := metres[metres > 0].min()) > 20:
        raise InputError(f"Depth must be in metres, but its nearest reading is {nearest:g}. Check the units.")
    return metres


@dataclass(frozen=True, eq=False)
class PoseEstimate:
    name: str
    T_camera_object: Pose
    score: float = 1.0
    """Confidence from 0 to 1; 0.5 and above means confident."""


@dataclass(frozen=True, eq=False)
class Label:
    name: str
    T_camera_object: Pose
    visible_fraction: float = 1.0


@dataclass(frozen=True, eq=False)
class LabelledFrame:
    frame: Frame
    labels: tuple[Label, ...]
    instances: np.ndarray
    """uint8 (height, width): i + 1 where `labels[i]` is visible, else 0."""
