"""The shifted look: one other lab, with its own lamps, glossy objects and a cheap camera.

It stands in for the real domain, so supervised training must never draw from this module.
"""

import cv2
import numpy as np

from ..core.render import Light, Lighting, Material

_CROSSTALK = np.array([[0.78, 0.30, -0.08], [0.02, 0.72, 0.20], [0.20, 0.10, 0.62]])
_LEVELS = np.linspace(0, 1, 256)
_TONE_CURVE = np.round(255 * (0.1 + 0.85 * (0.5 - 0.5 * np.cos(np.pi * _LEVELS**1.2)))).astype(np.uint8)


def shifted_lighting(rng: np.random.Generator) -> Lighting:
    """A low, warm lamp on one side and a cold window on the other."""
    lamp_x, lamp_y, window_x, window_y = rng.normal(0, 0.12, 4)
    power = rng.uniform(0.85, 1.15)
    lamp = Light((-0.8 + lamp_x, 0.35 + lamp_y, 0.55), (1.05 * power, 0.72 * power, 0.36 * power))
    window = Light((0.8 + window_x, -0.3 + window_y, 0.35), (0.16, 0.28, 0.42))
    return Lighting((lamp, window), sky=(0.17, 0.16, 0.12), background=(0.16, 0.15, 0.13))


def shifted_material(rng: np.random.Generator) -> Material:
    return Material(specular=rng.uniform(0.05, 0.25), shininess=rng.uniform(40, 160))


def shifted_response(color: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Crosstalk between the channels, a hard tone curve over lifted blacks, a soft lens, and coarse grain."""
    developed = cv2.LUT(cv2.transform(color, _CROSSTALK * rng.uniform(0.95, 1.05)), _TONE_CURVE)
    height, width = color.shape[:2]
    grain = cv2.resize(5 * rng.standard_normal((height // 2, width // 2, 3), np.float32), (width, height))
    return cv2.add(cv2.GaussianBlur(developed, (0, 0), 0.9), grain, dtype=cv2.CV_8U)
