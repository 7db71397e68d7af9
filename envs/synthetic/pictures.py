"""Pictures for tables, backdrops and distractors: procedural, or cut from the photographs in scikit-image."""

from functools import cache

import cv2
import numpy as np
from skimage import data

_PHOTOGRAPHS = (
    *("astronaut", "brick", "camera", "chelsea", "coffee", "coins", "grass", "gravel", "hubble_deep_field"),
    *("immunohistochemistry", "page", "rocket", "text"),
)
_SIDE = 384


def random_color(rng: np.random.Generator) -> np.ndarray:
    """RGB from 0 to 255; greys and strong colours are both common, as they are on a desk."""
    saturation = rng.uniform(0, 0.15) if rng.random() < 0.35 else rng.uniform(0.3, 1)
    hsv = np.array([[[rng.uniform(0, 360), saturation, rng.uniform(0.06, 1)]]], np.float32)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 0].astype(float) * 255


def random_picture(rng: np.random.Generator) -> np.ndarray:
    painters = (_photograph, _clouds, _tiles, _collage)
    return np.ascontiguousarray(painters[rng.choice(len(painters), p=(0.3, 0.2, 0.1, 0.4))](rng))


@cache
def _photographs() -> list[np.ndarray]:
    pictures = [getattr(data, name)() for name in _PHOTOGRAPHS] + 3 * [data.stereo_motorcycle()[0]]
    return [picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB) for picture in pictures]


def _photograph(rng: np.random.Generator) -> np.ndarray:
    photograph = _photographs()[rng.integers(len(_photographs()))]
    side = int(min(photograph.shape[:2]) * rng.uniform(0.4, 1))
    top, left = rng.integers(np.subtract(photograph.shape[:2], side - 1))
    cut = cv2.resize(photograph[top : top + side, left : left + side], (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return cv2.transform(cut, np.eye(3)[rng.permutation(3)] + rng.normal(0, 0.15, (3, 3)))


def _clouds(rng: np.random.Generator) -> np.ndarray:
    """Fractal noise between two colours; stretched, it looks like wood, and faint, like a plain table."""
    stretch = rng.choice((1, 1, 8))
    octaves = [rng.random((cells, max(cells // stretch, 2)), np.float32) for cells in (4, 12, 36, 108)]
    noise = np.average([cv2.resize(octave, (_SIDE, _SIDE)) for octave in octaves], 0, rng.random(4) + 0.1)[..., None]
    first = random_color(rng)
    second = random_color(rng) if rng.random() < 0.4 else first * rng.uniform(0.5, 1)
    return np.clip(first + (second - first) * (2 * noise - 0.5), 0, 255).astype(np.uint8)


def _tiles(rng: np.random.Generator) -> np.ndarray:
    palette = np.array([random_color(rng) for _ in range(rng.integers(2, 5))], np.uint8)
    if rng.random() < 0.5:
        palette = np.array([[15, 15, 15], [240, 240, 240]], np.uint8)
    cells = rng.integers(len(palette), size=rng.integers(2, 40, 2))
    return cv2.resize(palette[cells], (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)


def _collage(rng: np.random.Generator) -> np.ndarray:
    """Overlapping patches, cables and lettering, like printed matter and a crowded shelf."""
    canvas = np.ascontiguousarray(_photograph(rng) if rng.random() < 0.6 else _clouds(rng))
    for _ in range(rng.integers(10, 70)):
        color, size = random_color(rng).tolist(), 8 + 110 * rng.random() ** 2
        points = (rng.uniform(0, _SIDE, 2) + rng.uniform(-size, size, (5, 2))).astype(np.int32)
        match rng.integers(5):
            case 0:
                cv2.fillPoly(canvas, [points], color, cv2.LINE_AA)
            case 1:
                cv2.polylines(canvas, [points], False, color, int(rng.integers(1, 5)), cv2.LINE_AA)
            case 2:
                axes = rng.uniform(4, size, 2).tolist()
                cv2.ellipse(canvas, (points[0].tolist(), axes, rng.uniform(0, 180)), color, -1, cv2.LINE_AA)
            case 3:
                word = bytes(rng.integers(48, 123, 7).tolist()).decode()
                cv2.putText(canvas, word, points[0].tolist(), cv2.FONT_HERSHEY_DUPLEX, size / 70, color, 2)
            case _:
                left, top = np.clip(points[0], 0, _SIDE - 8)
                window = np.s_[top : top + int(size), left : left + int(size)]
                canvas[window] = (_tiles if rng.random() < 0.3 else _photograph)(rng)[window]
    return canvas
