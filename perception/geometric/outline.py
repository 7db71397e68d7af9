"""Looking across an object's outline in the image."""

import numpy as np

from .vectors import Lens, Vector, inner, project, row


@inner
def outline_ray(lens: Lens, point: Vector, outward: Vector) -> tuple[float, float, float, float]:
    """The pixel of an outline point, and the outward direction there."""
    u, v = project(lens, point)
    du, dv = outward[0] * point[2] - outward[2] * point[0], outward[1] * point[2] - outward[2] * point[1]
    scale = 1 / (np.sqrt(du * du + dv * dv) + 1e-12)
    return u, v, du * scale, dv * scale


@inner
def color_edge(edges: np.ndarray, at: int, du: float, dv: float) -> float:
    """The contrast across a direction, less that along it."""
    xx, xy, yy = row(edges, at, 0)
    return np.sqrt(max((xx - yy) * (du * du - dv * dv) + 4 * xy * du * dv, 0.0))
