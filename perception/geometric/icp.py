"""Refining many poses at once: point-to-plane ICP, with the outline drawn to edges and the support kept clear."""

from typing import NamedTuple

import numpy as np

from .scene import LOOSE, Pixels
from .template import Shape, facing_view
from .vectors import Lens, Rigid, Vector, cross, dot, kernel, pixel, place, plus, project, rigid, rotate, row, unit


class Schedule(NamedTuple):
    surface_points: int
    outline_points: int
    iterations: int
    first_reach: float
    last_reach: float
    """How far apart, in metres, a model point and its match may be at the start and the end."""
    color_weight: float


ROUGH = Schedule(40, 20, 5, 0.02, 0.008, 0.0)
CLOSE = Schedule(128, 48, 7, 0.012, 0.005, 0.5)
FINE = Schedule(384, 96, 8, 0.007, 0.004, 1.0)
FROM_AFAR = Schedule(192, 64, 12, 0.05, 0.01, 0.0)

_OUTLINE_WEIGHT = 0.5
_SUPPORT_WEIGHT = 0.3


@kernel
def refine_poses(pixels: Pixels, shape: Shape, poses: np.ndarray, schedule: Schedule) -> np.ndarray:
    """`poses` are (n, 4, 4), from the shape's centred frame to the camera's."""
    refined, system = poses.copy(), np.zeros((6, 7))
    for index in range(len(poses)):
        for iteration in range(schedule.iterations):
            progress = min(1.0, iteration / (0.7 * schedule.iterations))
            reach = schedule.first_reach * (schedule.last_reach / schedule.first_reach) ** progress
            pose = rigid(refined, index)
            reach += 2 * pixels.noise * pose[3][2] ** 2
            view = facing_view(pose)
            system[:] = 0
            _pull_surface(system, pixels, shape, pose, view, schedule.surface_points, reach)
            _pull_outline(system, pixels, shape, pose, view, schedule, reach)
            _push_from_support(system, pixels, shape, pose)
            _take_step(refined, index, system, shape.diameter)
    return refined


@kernel
def _add(system: np.ndarray, arm: Vector, direction: Vector, gap: float, weight: float) -> None:
    """Ask that the point at `arm` from the object's centre move by `gap` along `direction`."""
    terms = (*cross(arm, direction), *direction, gap)
    for i in range(6):
        for j in range(7):
            system[i, j] += weight * terms[i] * terms[j]


@kernel
def _pull_surface(
    system: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid, view: int, count: int, reach: float
) -> None:
    lens, points, normals, labels, surface = pixels.lens, pixels.points, pixels.normals, pixels.labels, shape.surface
    for k in range(count):
        sample = shape.visible[view, k]
        arm, normal = rotate(pose, row(surface, sample, 0)), rotate(pose, row(surface, sample, 3))
        point = plus(pose[3], arm, 1.0)
        u, v = project(lens, point)
        at = pixel(lens, u, v)
        if at >= 0 and labels[at] >= LOOSE:
            offset = plus(row(points, at, 0), point, -1.0)
            gap, alike = dot(offset, normal), dot(row(normals, at, 0), normal)
            if abs(gap) < reach and abs(offset[2]) < 2.5 * reach and alike > 0.5:
                _add(system, arm, normal, gap, alike * (1 - (gap / reach) ** 2) ** 2 / count)


@kernel
def outline_ray(lens: Lens, point: Vector, outward: Vector) -> tuple[float, float, float, float]:
    """The pixel of an outline point, and the outward direction there."""
    u, v = project(lens, point)
    du, dv = outward[0] * point[2] - outward[2] * point[0], outward[1] * point[2] - outward[2] * point[1]
    length = np.sqrt(du * du + dv * dv) + 1e-12
    return u, v, du / length, dv / length


@kernel
def color_edge(edges: np.ndarray, at: int, du: float, dv: float) -> float:
    """The contrast across a direction, less that along it."""
    across = edges[at, 0] * du * du + 2 * edges[at, 1] * du * dv + edges[at, 2] * dv * dv
    return np.sqrt(max(2 * across - edges[at, 0] - edges[at, 2], 0.0))


@kernel
def _pull_outline(
    system: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid, view: int, schedule: Schedule, reach: float
) -> None:
    lens, points, edges, outline = pixels.lens, pixels.points, pixels.depth_edges, shape.outlines[view]
    metres = max(pose[3][2], 0.01) / lens[0]
    steps, weight = min(int(1.3 * reach / metres) + 2, 16), _OUTLINE_WEIGHT / schedule.outline_points
    for k in range(schedule.outline_points):
        arm = rotate(pose, row(outline, k, 0))
        point = plus(pose[3], arm, 1.0)
        u, v, du, dv = outline_ray(lens, point, rotate(pose, row(outline, k, 3)))
        at = pixel(lens, u, v)
        if at < 0 or 0 < points[at, 2] < point[2] - 0.015 - 2 * reach:
            continue
        across = unit((du, dv, -(du * point[0] + dv * point[1]) / point[2]))
        for n in range(2 * steps + 1):
            step = (n + 1) // 2 * (1 if n & 1 else -1)
            at = pixel(lens, u + step * du, v + step * dv)
            if (
                at >= 0
                and edges[at, 0] * du + edges[at, 1] * dv > 0.6
                and abs(points[at, 2] - point[2]) < 0.012 + reach
            ):
                gap = dot(plus(row(points, at, 0), point, -1.0), across) + 0.4 * metres
                _add(system, arm, across, gap, weight * (1 - (step / (steps + 1)) ** 2) ** 2)
                break
        if schedule.color_weight > 0:
            total, moment, strongest = 1e-12, 0.0, 0.0
            for step in range(-3, 4):
                at = pixel(lens, u + step * du, v + step * dv)
                if at >= 0:
                    contrast = color_edge(pixels.color_edges, at, du, dv) * (1 - step * step / 14)
                    total, moment = total + contrast**3, moment + contrast**3 * step
                    strongest = max(strongest, contrast)
            _add(system, arm, across, moment / total * metres, weight * schedule.color_weight * min(strongest / 0.2, 1))


@kernel
def support_under(pixels: Pixels, pose: Rigid, diameter: float) -> int:
    """The index of the nearest background plane that extends under the object, or −1."""
    best, least = -1, np.inf
    for index in range(len(pixels.planes)):
        normal = row(pixels.planes, index, 0)
        height = dot(normal, pose[3]) + pixels.planes[index, 3]
        u, v = project(pixels.lens, plus(pose[3], normal, -height))
        at = pixel(pixels.lens, min(max(u, 4.0), pixels.lens[4] - 5), min(max(v, 4.0), pixels.lens[5] - 5))
        if at >= 0 and pixels.spans[at] >> index & 1 and -diameter / 2 < height < least:
            best, least = index, height
    return best


@kernel
def _push_from_support(system: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid) -> None:
    plane = support_under(pixels, pose, shape.diameter)
    if plane >= 0:
        up, corners = row(pixels.planes, plane, 0), shape.corners
        for k in range(len(corners)):
            height = dot(up, place(pose, row(corners, k, 0))) + pixels.planes[plane, 3]
            if height < 0:
                _add(system, rotate(pose, row(corners, k, 0)), up, -height, _SUPPORT_WEIGHT)


@kernel
def _take_step(poses: np.ndarray, index: int, system: np.ndarray, diameter: float) -> None:
    """Solve the damped normal equations, and turn the pose about its own centre."""
    for i in range(6):
        system[i, i] += 0.002 * (diameter**2 / 12 if i < 3 else 1)
    for i in range(6):
        for other in range(6):
            factor = (other != i) * system[other, i] / system[i, i]
            for j in range(7):
                system[other, j] -= factor * system[i, j]
    half = system[0, 6] / system[0, 0] / 2, system[1, 6] / system[1, 1] / 2, system[2, 6] / system[2, 2] / 2
    pose = rigid(poses, index)
    for column in range(3):
        # Cayley's formula gives an exact rotation with no trigonometry.
        swing = cross(half, pose[column])
        turned = plus(pose[column], plus(swing, cross(half, swing), 1.0), 2 / (1 + dot(half, half)))
        for axis in range(3):
            poses[index, axis, column] = turned[axis]
        poses[index, column, 3] += system[3 + column, 6] / system[3 + column, 3 + column]
