"""The solids that robots are built from. One description serves collision checks, physics and drawing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...core import shapes
from ...core.mesh import Color, Mesh
from ...core.pose import Pose


@dataclass(frozen=True, eq=False)
class Shape:
    """Every point within `radius` of a centred box. A capsule's box is a segment along z."""

    link: int
    """Index of the link that carries it; −1 is the base."""
    T_link_shape: Pose
    half_extents: np.ndarray
    radius: float
    color: Color

    @staticmethod
    def box(link: int, center: ArrayLike, size: ArrayLike, color: Color, radius: float = 0.0) -> Shape:
        """`size` includes the rounding."""
        return Shape(link, Pose.from_translation(center), np.divide(size, 2) - radius, radius, color)

    @staticmethod
    def capsule(link: int, start: ArrayLike, end: ArrayLike, radius: float, color: Color) -> Shape:
        axis = np.subtract(end, start, dtype=float)
        pose = Pose.from_parts(Pose.aligning((0, 0, 1), axis).rotation, np.add(start, end) / 2)
        return Shape(link, pose, np.array([0, 0, np.linalg.norm(axis) / 2]), radius, color)

    @property
    def is_capsule(self) -> bool:
        return not self.half_extents[:2].any()

    @cached_property
    def mesh(self) -> Mesh:
        """In the shape's own frame."""
        if self.radius == 0:
            return shapes.box(2 * self.half_extents, self.color)
        half_x, half_y, half_z = self.half_extents
        latitudes = np.array([0, 0.5, 1, 1.5])
        heights, bulges = half_z + self.radius * np.sin(latitudes), self.radius * np.cos(latitudes)
        top = np.column_stack([heights, half_x + bulges, half_y + bulges])
        rings = np.concatenate([top[::-1] * (-1, 1, 1), top])
        squareness = 2 + 4 * min(1, max(half_x, half_y) / self.radius / 2)
        return shapes.loft(rings, self.color, squareness, segments=20)
