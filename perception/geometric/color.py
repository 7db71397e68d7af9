"""Colour in terms that survive a change of light: two chromaticities and log brightness."""

import cv2
import numpy as np

PALETTE_BINS = 24
COLOR_BINS = PALETTE_BINS**2 * 8
_OPPONENTS = np.array([[1, -1, 0], [0.58, 0.58, -1.16], [1, 1, 1]], np.float32)
_MAX_SHIFT = 3
_DARK = 90
"""Added to R + G + B, so that the noise of dark pixels reads as grey."""


def tones(rgb: np.ndarray) -> np.ndarray:
    """(n, 3) float32: red against green, yellow against blue, and log brightness."""
    values = rgb.reshape(-1, 3).astype(np.float32) @ _OPPONENTS.T
    total = values[:, 2] + _DARK
    values[:, 0] /= total
    values[:, 1] /= total
    values[:, 2] = np.log(total)
    return values


def palette_bins(values: np.ndarray) -> np.ndarray:
    cells = np.clip((values[:, :2] + 0.8) * (PALETTE_BINS / 1.6), 0, PALETTE_BINS - 1).astype(np.intp)
    return cells[:, 0] * PALETTE_BINS + cells[:, 1]


def color_bins(values: np.ndarray) -> np.ndarray:
    """Tones as whole numbers below `COLOR_BINS`, with brightness too."""
    return (palette_bins(values) * 8 + np.clip((values[:, 2] - np.log(_DARK)) * 3.5, 0, 7).astype(np.intp)).astype("i2")


def palette(values: np.ndarray) -> np.ndarray:
    """For each bin of `palette_bins`, from 0 to 1, how well it suits a surface of these tones under some camera."""
    saturations = np.concatenate([values * factor for factor in (0.7, 1.0, 1.4)])
    shares = np.bincount(palette_bins(saturations), minlength=PALETTE_BINS**2) / len(saturations)
    spread = cv2.GaussianBlur(shares.reshape(PALETTE_BINS, PALETTE_BINS), (0, 0), 0.9)
    return np.sqrt(np.minimum(spread.ravel() / 0.015, 1))


def edge_tensors(rgb: np.ndarray) -> np.ndarray:
    """(n, 3) for a flattened image: xx, xy and yy of the gradients of its channels' logarithms."""
    logs = cv2.LUT(rgb, np.log(np.arange(256, dtype=np.float32) + _DARK / 3))
    along_u, along_v = (cv2.Sobel(logs, cv2.CV_32F, dx, 1 - dx, scale=1 / 4).reshape(-1, 3) for dx in (1, 0))
    mean = np.full(3, 1 / 3, np.float32)
    return np.column_stack([(along_u * along_u) @ mean, (along_u * along_v) @ mean, (along_v * along_v) @ mean])


def misregistration(color_edges: np.ndarray, depth_edges: np.ndarray, width: int) -> tuple[int, int]:
    """The shift (u, v) that takes edges in depth to edges in colour; none unless it is clearly better."""
    at = np.flatnonzero(depth_edges[:, 0] ** 2 + depth_edges[:, 1] ** 2)
    at = at[:: len(at) // 1000 + 1]
    if len(at) < 100:
        return 0, 0
    du, dv = depth_edges[at].T
    shifts = np.mgrid[-_MAX_SHIFT : _MAX_SHIFT + 1, -_MAX_SHIFT : _MAX_SHIFT + 1].reshape(2, -1).T
    xx, xy, yy = color_edges.take(at + (shifts @ (1, width)).astype(int)[:, None], axis=0, mode="wrap").transpose(
        2, 0, 1
    )
    contrast = np.sqrt(np.clip((xx - yy) * (du * du - dv * dv) + 4 * xy * du * dv, 0, 0.3)).mean(axis=1)
    u, v = shifts[(contrast * (1 - 0.04 * np.linalg.norm(shifts, axis=1))).argmax()]
    return int(u), int(v)
