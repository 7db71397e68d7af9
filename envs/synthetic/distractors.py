"""Random solids that crowd and hide the objects, often in the objects' own colours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.mesh import Mesh
from ...core.pose import Pose
from ...core.shapes import box, cylinder, joined, loft, sphere
from .pictures import random_color


def random_distractor(rng: np.random.Generator, palette: np.ndarray, pictures: Sequence[np.ndarray]) -> Mesh:
    """A centred solid of 4 to 25 cm. Colours from `palette` keep a network from telling objects by colour alone."""
    color = palette[rng.integers(len(palette))] if rng.random() < 0.4 else random_color(rng)
    parts = [_part(rng, color)]
    for _ in range(rng.choice((0, 1, 3, 6, 10))):
        T_solid_part = Pose.from_translation(rng.uniform(-0.55, 0.55, 3)) @ _square_or_any_turn(rng)
        part = _part(rng, color if rng.random() < 0.75 else random_color(rng))
        parts.append(part.scaled(rng.uniform(0.25, 0.9)).transformed(T_solid_part))
    solid = joined(*parts)
    solid = solid.transformed(Pose.from_translation(-solid.center))
    if rng.random() < 0.25:
        uv = solid.vertices @ rng.normal(0, 0.35, (3, 2)) + rng.random(2)
        solid = replace(solid, colors=None, uv=uv, texture=pictures[rng.choice(len(pictures))])
    else:
        mottle = 1 + rng.uniform(0, 0.2) * np.sin(solid.vertices @ rng.normal(0, 6, (3, 1)))
        solid = replace(solid, colors=np.clip(solid.vertex_colors * mottle, 0, 255).astype(np.uint8))
    return solid.scaled(rng.uniform(0.2, 0.5) ** 2 / solid.extents.max())


def _part(rng: np.random.Generator, color: np.ndarray) -> Mesh:
    match rng.integers(5):
        case 0:
            return box(rng.uniform(0.15, 1, 3), color)
        case 1:
            return cylinder(rng.uniform(0.04, 0.4), rng.uniform(0.2, 1.4), color, segments=14)
        case 2:
            return sphere(0.5, color, segments=14).scaled(rng.uniform(0.4, 1, 3))
        case _:
            radii = np.interp(np.linspace(0, 3, 8), range(4), rng.uniform(0.08, 0.45, 4))
            rings = np.column_stack([np.linspace(-0.5, 0.5, 8), radii, radii * rng.uniform(0.5, 1)])
            return loft(rings, color, squareness=rng.choice((2, 2, 4)), segments=14)


def _square_or_any_turn(rng: np.random.Generator) -> Pose:
    return Pose.from_rpy(rng.integers(4, size=3) * np.pi / 2) if rng.random() < 0.6 else Pose.random_rotation(rng)
