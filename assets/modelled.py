"""Objects that the project models itself, for when their scans are missing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.mesh import Color, Mesh
from ..core.pose import Pose
from ..core.shapes import loft
from .objects import ObjectModel


def shampoo() -> ObjectModel:
    """A flat white bottle, 190 mm tall, with a blue cap and a label on its front."""
    profile = [(0, 29, 17), (5, 33, 20), (60, 36, 22), (120, 34, 21), (152, 28, 18), (186, 22, 15), (190, 19, 12)]
    bottle = _painted(_bottle(profile, 2.6), (0.152, 0.2), (25, 60, 160))
    bottle = _painted(bottle, (0.085, 0.125), (30, 110, 200), front_width=0.022)
    return ObjectModel("shampoo", _painted(bottle, (0.03, 0.06), (60, 170, 90), front_width=0.016), "modelled", 0.24)


def lotion() -> ObjectModel:
    """An oval white bottle, 135 mm tall, with a red cap and a pink label on its front."""
    profile = [(0, 22, 15), (4, 25, 18), (85, 25, 18), (100, 19, 15), (105, 13, 13), (132, 13, 13), (135, 11, 11)]
    bottle = _painted(_bottle(profile, 2.2), (0.105, 0.14), (200, 35, 45))
    return ObjectModel(
        "lotion", _painted(bottle, (0.025, 0.075), (225, 130, 150), front_width=0.016), "modelled", 0.125
    )


def chips_can_mesh() -> Mesh:
    """YCB's chips can from its published size, in the frame of GRASPA's scan."""
    can = _bottle([(0, 37.5, 37.5), (240, 37.5, 37.5)], 2)
    return can.transformed(Pose.from_translation((-0.0045, 0.014, 0.006)))


def _bottle(profile_mm: Sequence[tuple[float, float, float]], squareness: float) -> Mesh:
    heights, half_widths, half_depths = np.array(profile_mm).T / 1000
    levels = np.union1d(heights, np.arange(0.0025, heights[-1], 0.005))
    rings = np.column_stack([levels, np.interp(levels, heights, half_widths), np.interp(levels, heights, half_depths)])
    return loft(rings, (235, 235, 230), squareness, segments=40)


def _painted(mesh: Mesh, heights: tuple[float, float], color: Color, front_width: float | None = None) -> Mesh:
    x, y, z = mesh.vertices.T
    region = (z >= heights[0]) & (z <= heights[1])
    if front_width is not None:
        region &= (y < 0) & (np.abs(x) < front_width)
    return replace(mesh, colors=np.where(region[:, None], np.array(color, np.uint8), mesh.vertex_colors))
