"""How the simulated cell appears: its lights, materials and table, and the camera's faults."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from ...core.errors import missing_extra, unknown_name
from ...core.render import PLAIN_LIGHTING, Light, Lighting, Material, Renderer, default_renderer
from ..sensors import noisy_color

LOOKS = ("realistic", "clean", "shifted")
TABLE_PATTERNS = 8


@dataclass(frozen=True)
class Look:
    imperfect: bool
    """Whether there is depth noise, calibration error, and a spread of friction and mass."""
    renderer: Callable[[], Renderer]
    lighting: Callable[[np.random.Generator], Lighting]
    material: Callable[[np.random.Generator], Material]
    response: Callable[[np.ndarray, np.random.Generator, float], np.ndarray]
    """What the camera makes of a colour image, given the cell's `color_noise`."""


def find_look(name: str) -> Look:
    if name == "realistic":
        return Look(True, default_renderer, varied_lighting, varied_material, noisy_color)
    if name == "clean":
        return Look(False, default_renderer, lambda _: PLAIN_LIGHTING, lambda _: Material(), lambda color, *_: color)
    if name == "shifted":
        return _shifted()
    raise unknown_name("look", name, LOOKS)


def varied_lighting(rng: np.random.Generator) -> Lighting:
    """A room's light: one lamp that casts shadows, a weaker one, and a glow from all round."""
    warmth = rng.normal(0, 0.05)

    def color(low: float, high: float) -> tuple[float, float, float]:
        level = rng.uniform(low, high)
        return level * (1 + warmth), level, level * (1 - warmth)

    def direction(lowest: float) -> tuple[float, float, float]:
        bearing, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(lowest, 85))
        return np.cos(bearing) * np.cos(elevation), np.sin(bearing) * np.cos(elevation), np.sin(elevation)

    lights = Light(direction(40), color(0.25, 0.55)), Light(direction(10), color(0.05, 0.25))
    return Lighting(lights, color(0.4, 0.6), color(0.25, 0.45), rng.uniform(0.003, 0.012), color(0.2, 0.5))


def varied_material(rng: np.random.Generator) -> Material:
    red, green, blue = rng.uniform(0.9, 1.05) + rng.normal(0, 0.015, 3)
    return Material((red, green, blue), rng.uniform(0.03, 0.3), rng.uniform(10, 80))


def varied_table(rng: np.random.Generator) -> tuple[int, Material]:
    """A pattern, and a colour that is mostly near a wood's or a grey."""
    base = np.array(
        [(1.0, 0.8, 0.6), (1.0, 1.0, 1.0), (0.85, 0.92, 1.0), (0.8, 1.0, 0.85)][rng.choice([0, 0, 1, 1, 2, 3])]
    )
    red, green, blue = base * rng.uniform(0.4, 1.0) + rng.normal(0, 0.02, 3)
    return int(rng.integers(TABLE_PATTERNS)), Material((red, green, blue), rng.uniform(0, 0.15), rng.uniform(10, 50))


@cache
def table_texture(pattern: int) -> np.ndarray:
    """Grey grain, from faint speckle to the streaks of wood."""
    rng, stretch = np.random.default_rng(pattern), (1, 12, 1, 24)[pattern % 4]
    layers = [
        (rng.standard_normal((cells, cells // stretch + 2)) / damping).astype(np.float32)
        for cells, damping in ((12, 1.5), (60, 1.2), (240, 1.5))
    ]
    grain = sum(cv2.resize(layer, (512, 512), interpolation=cv2.INTER_CUBIC) for layer in layers)
    grey = np.clip(215 + grain * (2 + 1.5 * pattern), 0, 255).astype(np.uint8)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


@cache
def _shifted() -> Look:
    try:
        from ...core.render.pbr import PbrRenderer
        from ..shifted import shifted_lighting, shifted_material, shifted_response
    except ModuleNotFoundError as error:
        raise missing_extra("The shifted look", "shifted") from error
    return Look(
        True, cache(PbrRenderer), shifted_lighting, shifted_material, lambda color, rng, _: shifted_response(color, rng)
    )
