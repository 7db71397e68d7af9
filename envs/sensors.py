"""What a RealSense D435 does to a perfect image. The depth figures are from Intel's tuning guide."""

from functools import cache

import cv2
import numpy as np
from numba import njit

from ..core.camera import Intrinsics

BASELINE = 0.05
DISPARITY_FACTOR = 424 * BASELINE
"""Depth times disparity, in the depth camera's pixels."""
DISPARITY_NOISE = 0.08
MIN_RANGE = DISPARITY_FACTOR / 126
DEPTH_STEP = 0.001
_BLOTCH = 0.008
"""The angle over which depth errors are alike."""
_NOISE_BANK = 1 << 20


def noisy_depth(depth: np.ndarray, intrinsics: Intrinsics, rng: np.random.Generator, scale: float = 1.0) -> np.ndarray:
    """Blotchy noise that grows with the square of range, ragged edges, flying pixels, holes, stereo shadows and
    millimetre steps. `scale` multiplies the noise."""
    height, width = depth.shape
    blotch = max(1.0, _BLOTCH * intrinsics.fx)
    coarse = rng.standard_normal((3, int(height / blotch) + 2, int(width / blotch) + 2), np.float32)
    # Interpolation leaves two thirds of the deviation.
    error, shift, doubt = (cv2.resize(field * 1.5, (width, height)) for field in coarse)
    depth = np.ascontiguousarray(depth, np.float32)
    return _stereo(depth, error, shift, doubt, float(intrinsics.fx), float(scale))


def noisy_color(color: np.ndarray, rng: np.random.Generator, scale: float = 1.0) -> np.ndarray:
    """Exposure, white balance, gamma, a soft lens and grain. `scale` multiplies their spread."""
    gains = np.exp(scale * (rng.uniform(-0.17, 0.17) + rng.normal(0, 0.035, 3)))
    curve = np.linspace(0, 1, 256)[:, None, None] ** np.exp(scale * rng.normal(0, 0.06)) * gains
    graded = cv2.LUT(cv2.GaussianBlur(color, (3, 3), 0.55), np.clip(curve * 255 + 0.5, 0, 255).astype(np.uint8))
    start = rng.integers(_NOISE_BANK)
    grain = _grain(color.size)[start : start + color.size].reshape(color.shape)
    strength = scale * rng.uniform(1.5, 3.5) / 32
    return cv2.addWeighted(graded, 1, grain, strength, -128 * strength)


@cache
def _grain(size: int) -> np.ndarray:
    """Gaussian noise around 128, with a deviation of 32. A window on it is far cheaper than fresh noise."""
    noise = np.random.default_rng(0).standard_normal(size + _NOISE_BANK, np.float32)
    return np.clip(noise * 32 + 128.5, 0, 255).astype(np.uint8)


@njit(cache=True, fastmath=True, error_model="numpy")
def _stereo(
    depth: np.ndarray, error: np.ndarray, shift: np.ndarray, doubt: np.ndarray, focal: float, scale: float
) -> np.ndarray:
    height, width = depth.shape
    measured = np.zeros_like(depth)
    spread, ragged = scale * DISPARITY_NOISE / DISPARITY_FACTOR, min(scale, 3.0) * focal / 1000
    for v in range(height):
        leftmost = np.inf
        for u in range(width - 1, -1, -1):
            row = min(max(int(v + 0.5 + ragged * doubt[v, u] * 0.7), 1), height - 2)
            column = min(max(int(u + 0.5 + ragged * shift[v, u]), 1), width - 2)
            z = depth[row, column]
            if z < MIN_RANGE:
                continue
            # The second imager, to the right, can't see what a nearer surface has moved in front of.
            in_second = u - focal * BASELINE / z
            hidden = in_second > leftmost + 2
            leftmost = min(leftmost, in_second)
            across = depth[row, column + 1] - depth[row, column - 1]
            down = depth[row + 1, column] - depth[row - 1, column]
            slope = (abs(across) + abs(down)) * focal / (2 * z)
            if hidden or doubt[v, u] * scale > 4.2 - min(slope, 7.0) * 0.55:
                continue
            if slope > 8 and shift[v, u] > 0.6 and abs(across) + abs(down) < 0.3:
                beside = (
                    depth[row, column + 1] + depth[row, column - 1] + depth[row + 1, column] + depth[row - 1, column]
                )
                z = beside / 4
            z += error[v, u] * spread * z * z
            measured[v, u] = max(np.rint(z * (1 / DEPTH_STEP)), 0.0) * DEPTH_STEP
    return measured
