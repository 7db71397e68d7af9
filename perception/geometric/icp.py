"""Refining many poses at once: point-to-plane ICP, with the outline drawn to edges and the support kept clear."""

from typing import NamedTuple

import numpy as np

from .outline import color_edge, outline_ray
from .scene import LOOSE, Pixels
from .support import support_under
from .template import Shape, facing_view
from .vectors import Rigid, Vector, cross, dot, inner, kernel, pixel, plus, project, rigid, rotate, row, unit, unrotate


class Schedule(NamedTuple):
    surface_points: int
    outline_points: int
    iterations: int
    first_reach: float
    last_reach: float
    """How far apart, in metres, a model point and its match may be at the start and the end."""
    color_weight: float


ROUGH = Schedule(40, 16, 5, 0.02, 0.008, 0.0)
CLOSE = Schedule(112, 40, 7, 0.012, 0.005, 0.5)
FINE = Schedule(384, 96, 8, 0.007, 0.004, 1.0)
FROM_AFAR = Schedule(192, 64, 12, 0.05, 0.01, 0.0)

_OUTLINE_WEIGHT = 0.5
_SUPPORT_WEIGHT = 0.05
_DAMPING = 0.002


@kernel
def refine_poses(pixels: Pixels, shape: Shape, poses: np.ndarray, schedule: Schedule) -> np.ndarray:
    """`poses` are (n, 4, 4), from the shape's centred frame to the camera's."""
    refined, system = poses.copy(), np.zeros((6, 7))
    pulls = np.zeros((7, schedule.surface_points + 2 * schedule.outline_points + len(shape.corners)), np.float32)
    shrink = (schedule.last_reach / schedule.first_reach) ** (1 / (0.7 * schedule.iterations))
    for index in range(len(poses)):
        own_reach = schedule.first_reach
        for iteration in range(schedule.iterations):
            pose = rigid(refined, index)
            reach, view = own_reach + 2 * pixels.noise * pose[3][2] ** 2, facing_view(pose)
            count = _pull_surface(pulls, pixels, shape, pose, view, schedule.surface_points, reach)
            if iteration > 0 and count < schedule.surface_points // 8:
                break
            count = _pull_outline(pulls, count, pixels, shape.outlines[view], pose, schedule, reach)
            count = _push_from_support(pulls, count, pixels, shape.corners, pose)
            _solve(system, pulls, count, shape.diameter)
            _move(refined, index, system)
            own_reach = max(own_reach * shrink, schedule.last_reach)
    return refined


@inner
def _pull(pulls: np.ndarray, count: int, arm: Vector, direction: Vector, gap: float, root_weight: float) -> int:
    """Ask that the point at `arm` from the object's centre move by `gap` along `direction`. Returns the new count."""
    turn, slot = cross(arm, direction), np.uint64(count)
    for axis in range(3):
        pulls[axis, slot], pulls[3 + axis, slot] = root_weight * turn[axis], root_weight * direction[axis]
    pulls[6, slot] = root_weight * gap
    return count + 1


@inner
def _pull_surface(
    pulls: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid, view: int, samples: int, reach: float
) -> int:
    lens, points, normals, labels, surface = pixels.lens, pixels.points, pixels.normals, pixels.labels, shape.surface
    count, root_weight = 0, 1 / np.sqrt(samples)
    for k in range(samples):
        sample = shape.visible[view, k]
        arm, normal = rotate(pose, row(surface, sample, 0)), rotate(pose, row(surface, sample, 3))
        point = plus(pose[3], arm, 1.0)
        u, v = project(lens, point)
        at = pixel(lens, u, v)
        if at >= 0:
            offset = plus(row(points, at, 0), point, -1.0)
            gap, alike = dot(offset, normal), dot(row(normals, at, 0), normal)
            # Written either way and counted only if matched, since a branch here is unpredictable.
            _pull(pulls, count, arm, normal, gap, root_weight * (0.5 + 0.5 * alike) * (1 - (gap / reach) ** 2))
            count += (labels[at] >= LOOSE) & (abs(gap) < reach) & (abs(offset[2]) < 2.5 * reach) & (alike > 0.5)
    return count


@inner
def _pull_outline(
    pulls: np.ndarray, count: int, pixels: Pixels, outline: np.ndarray, pose: Rigid, schedule: Schedule, reach: float
) -> int:
    lens, points, edges = pixels.lens, pixels.points, pixels.depth_edges
    metres = max(pose[3][2], 0.01) / lens[0]
    # A pose that has diverged converts to the least integer, and a range that ends there wraps round to no end.
    steps = min(max(int(1.3 * reach / metres), 0), 14) + 2
    root_weight = np.sqrt(_OUTLINE_WEIGHT / schedule.outline_points)
    for k in range(schedule.outline_points):
        arm = rotate(pose, row(outline, k, 0))
        point = plus(pose[3], arm, 1.0)
        u, v, du, dv = outline_ray(lens, point, rotate(pose, row(outline, k, 3)))
        at = pixel(lens, u, v)
        if at < 0 or 0 < points[at, 2] < point[2] - 0.015 - 2 * reach:
            continue
        across = unit((du, dv, -(du * point[0] + dv * point[1]) / point[2]))
        for n in range(pixels.edge_distances[at], steps + 1):
            at = pixel(lens, u + n * du, v + n * dv)
            if at < 0 or edges[at, 0] * du + edges[at, 1] * dv < 0.6:
                at = pixel(lens, u - n * du, v - n * dv)
            if (
                at >= 0
                and edges[at, 0] * du + edges[at, 1] * dv >= 0.6
                and abs(points[at, 2] - point[2]) < 0.012 + reach
            ):
                gap = dot(plus(row(points, at, 0), point, -1.0), across) + 0.4 * metres
                count = _pull(pulls, count, arm, across, gap, root_weight * (1 - (n / (steps + 1)) ** 2))
                break
        if schedule.color_weight > 0:
            offset, contrast = _nearest_color_edge(pixels, u, v, du, dv)
            trust = np.sqrt(schedule.color_weight * min(contrast / 0.2, 1))
            count = _pull(pulls, count, arm, across, offset * metres, root_weight * trust)
    return count


@inner
def _nearest_color_edge(pixels: Pixels, u: float, v: float, du: float, dv: float) -> tuple[float, float]:
    """How many pixels along the direction it is, and its contrast."""
    total, moment, strongest = 1e-12, 0.0, 0.0
    for step in range(-3, 4):
        at = pixel(pixels.lens, u + step * du, v + step * dv)
        if at >= 0:
            contrast = color_edge(pixels.color_edges, at, du, dv) * (1 - step * step / 14)
            total, moment, strongest = total + contrast**3, moment + contrast**3 * step, max(strongest, contrast)
    return moment / total, strongest


@inner
def _push_from_support(pulls: np.ndarray, count: int, pixels: Pixels, corners: np.ndarray, pose: Rigid) -> int:
    plane, height, lowest = support_under(pixels, corners, pose)
    slack = 0.002 + 2 * pixels.noise * pose[3][2] ** 2
    if lowest < -slack:
        up = row(pixels.planes, plane, 0)
        own_up = unrotate(pose, up)
        for k in range(len(corners)):
            sunk = -slack - height - dot(own_up, row(corners, k, 0))
            # Depth can read an object as too far and so too low. The verifier judges that, and `lift` undoes it.
            if sunk > 0:
                root_weight = np.sqrt(_SUPPORT_WEIGHT / (1 + (sunk / 0.003) ** 2))
                count = _pull(pulls, count, rotate(pose, row(corners, k, 0)), up, sunk, root_weight)
    return count


@inner
def _solve(system: np.ndarray, pulls: np.ndarray, count: int, diameter: float) -> None:
    """Leave the damped least-squares turn and shift in the system's last column."""
    for i in range(6):
        for j in range(i, 7):
            total = np.float32(0)
            for k in range(count):
                total += pulls[i, k] * pulls[j, k]
            system[i, j] = total
        system[i, i] += _DAMPING * (diameter**2 / 12 if i < 3 else 1)
    for i in range(6):
        for below in range(i + 1, 6):
            factor = system[i, below] / system[i, i]
            for j in range(below, 7):
                system[below, j] -= factor * system[i, j]
    for i in range(5, -1, -1):
        for j in range(i + 1, 6):
            system[i, 6] -= system[i, j] * system[j, 6]
        system[i, 6] /= system[i, i]


@inner
def _move(poses: np.ndarray, index: int, system: np.ndarray) -> None:
    """Turn the pose about its own centre by Cayley's formula, which is exact with no trigonometry, and shift it."""
    half, pose = (system[0, 6] / 2, system[1, 6] / 2, system[2, 6] / 2), rigid(poses, index)
    for column in range(3):
        swing = cross(half, pose[column])
        turned = plus(pose[column], plus(swing, cross(half, swing), 1.0), 2 / (1 + dot(half, half)))
        for axis in range(3):
            poses[index, axis, column] = turned[axis]
        poses[index, column, 3] += system[3 + column, 6]
