"""Distances between rounded boxes and points, in Numba. A box is a 4×4 pose and a size: half extents, then radius."""

import numpy as np
from numba import njit

from ...assets.robots.robot import compose

CLEAR, OUTSIDE_WORKSPACE, HITS_FIXTURE, HITS_ITSELF, HITS_CLOUD, LOAD_HITS = range(6)


@njit(cache=True, fastmath=True)
def extent(pose: np.ndarray, size: np.ndarray, x: float, y: float, z: float) -> float:
    """How far the box reaches from its centre along a unit direction."""
    total = size[3]
    for axis in range(3):
        total += size[axis] * abs(pose[0, axis] * x + pose[1, axis] * y + pose[2, axis] * z)
    return total


@njit(cache=True, fastmath=True)
def box_gap(a: np.ndarray, a_size: np.ndarray, b: np.ndarray, b_size: np.ndarray, enough: float) -> float:
    """A lower bound on the distance between two boxes, by separating axes. It stops once it has found `enough`."""
    dx, dy, dz = b[0, 3] - a[0, 3], b[1, 3] - a[1, 3], b[2, 3] - a[2, 3]
    gap = -np.inf
    for axis in range(16):
        if axis == 0:
            x, y, z = dx, dy, dz
        elif axis < 7:
            box, i = (b, 3 - axis) if axis < 4 else (a, 6 - axis)
            x, y, z = box[0, i], box[1, i], box[2, i]
        else:
            i, j = (axis - 7) // 3, (axis - 7) % 3
            x = a[1, i] * b[2, j] - a[2, i] * b[1, j]
            y = a[2, i] * b[0, j] - a[0, i] * b[2, j]
            z = a[0, i] * b[1, j] - a[1, i] * b[0, j]
        length = np.sqrt(x * x + y * y + z * z)
        if length > 1e-6:
            x, y, z = x / length, y / length, z / length
            gap = max(gap, abs(dx * x + dy * y + dz * z) - extent(a, a_size, x, y, z) - extent(b, b_size, x, y, z))
            if gap >= enough:
                break
    return gap


@njit(cache=True, fastmath=True)
def point_gap(pose: np.ndarray, size: np.ndarray, x: float, y: float, z: float) -> float:
    """The signed distance from a box to a point."""
    x, y, z = x - pose[0, 3], y - pose[1, 3], z - pose[2, 3]
    outside, deepest = 0.0, -1e9
    for axis in range(3):
        beyond = abs(pose[0, axis] * x + pose[1, axis] * y + pose[2, axis] * z) - size[axis]
        outside += max(beyond, 0.0) ** 2
        deepest = max(deepest, beyond)
    return (np.sqrt(outside) if deepest > 0 else deepest) - size[3]


@njit(cache=True, fastmath=True)
def cloud_gap(pose: np.ndarray, size: np.ndarray, points: np.ndarray, top: float, enough: float) -> float:
    """The signed distance to the nearest point, or `enough` if that is less. Points are sorted by x, below `top`."""
    reach_z = extent(pose, size, 0.0, 0.0, 1.0) + enough
    if pose[2, 3] - reach_z > top:
        return enough
    reach_x, reach_y = extent(pose, size, 1.0, 0.0, 0.0) + enough, extent(pose, size, 0.0, 1.0, 0.0) + enough
    first, last = 0, len(points)
    while first < last:
        middle = (first + last) // 2
        first, last = (middle + 1, last) if points[middle, 0] < pose[0, 3] - reach_x else (first, middle)
    gap, end, y, z = enough, pose[0, 3] + reach_x, pose[1, 3], pose[2, 3]
    for i in range(first, len(points)):
        if points[i, 0] > end:
            break
        if abs(points[i, 1] - y) <= reach_y and abs(points[i, 2] - z) <= reach_z:
            gap = min(gap, point_gap(pose, size, points[i, 0], points[i, 1], points[i, 2]))
    return gap


@njit(cache=True, fastmath=True)
def find_faults(
    link_poses: np.ndarray,
    body: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    margins: np.ndarray,
    cell: tuple[np.ndarray, np.ndarray, np.ndarray],
    clouds: tuple[np.ndarray, np.ndarray],
    top: float,
    first_in_hand: int,
) -> np.ndarray:
    """A fault code for each configuration. `margins` holds each shape's to fixtures and to the cloud.

    The palm is shape `first_in_hand`. The fingers, which follow it, avoid the second of the `clouds`.
    """
    links, placements, sizes, pairs = body
    fixtures, fixture_sizes, workspace = cell
    faults, poses, radii = np.zeros(len(link_poses), np.int64), np.zeros(placements.shape), np.zeros(len(links))
    for s in range(len(links)):
        radii[s] = np.sqrt(sizes[s, 0] ** 2 + sizes[s, 1] ** 2 + sizes[s, 2] ** 2) + sizes[s, 3]
    ceiling = top
    for f in range(len(fixtures)):
        ceiling = max(ceiling, fixtures[f, 2, 3] + extent(fixtures[f], fixture_sizes[f], 0.0, 0.0, 1.0))
    for n in range(len(link_poses)):
        for s in range(len(links)):
            compose(link_poses[n, links[s]], placements[s], poses[s])
            if links[s] < 0 or faults[n]:
                continue
            for axis in range(3 if s >= first_in_hand else 0):
                reach = sizes[s, 3]
                for side in range(3):
                    reach += sizes[s, side] * abs(poses[s, axis, side])
                if not workspace[0, axis] + reach <= poses[s, axis, 3] <= workspace[1, axis] - reach:
                    faults[n] = OUTSIDE_WORKSPACE
            if poses[s, 2, 3] - radii[s] - max(margins[s, 0], margins[s, 1]) > ceiling:
                continue
            for f in range(len(fixtures)):
                if box_gap(poses[s], sizes[s], fixtures[f], fixture_sizes[f], margins[s, 0]) < margins[s, 0]:
                    faults[n] = HITS_FIXTURE
            near, points = max(margins[s, 1], 0.0), clouds[1] if s > first_in_hand else clouds[0]
            if cloud_gap(poses[s], sizes[s], points, top, near) < margins[s, 1]:
                faults[n] = HITS_CLOUD
        for pair in range(0 if faults[n] else len(pairs)):
            a, b, squared = pairs[pair, 0], pairs[pair, 1], 0.0
            for axis in range(3):
                squared += (poses[a, axis, 3] - poses[b, axis, 3]) ** 2
            if squared < (radii[a] + radii[b]) ** 2 and box_gap(poses[a], sizes[a], poses[b], sizes[b], 0.0) < 0:
                faults[n] = HITS_ITSELF
    return faults


@njit(cache=True, fastmath=True)
def box_gaps(
    poses: np.ndarray,
    sizes: np.ndarray,
    fixtures: np.ndarray,
    fixture_sizes: np.ndarray,
    points: np.ndarray,
    top: float,
    enough: float,
) -> np.ndarray:
    """For n boxes, (n, 2): their distances to the fixtures and to the cloud, up to `enough`."""
    gaps = np.full((len(poses), 2), enough)
    for n in range(len(poses)):
        for f in range(len(fixtures)):
            gaps[n, 0] = min(gaps[n, 0], box_gap(poses[n], sizes[n], fixtures[f], fixture_sizes[f], enough))
        gaps[n, 1] = cloud_gap(poses[n], sizes[n], points, top, enough)
    return gaps


@njit(cache=True, fastmath=True)
def outside_boxes(points: np.ndarray, poses: np.ndarray, sizes: np.ndarray, margin: float) -> np.ndarray:
    outside = np.ones(len(points), np.bool_)
    for n in range(len(poses)):
        pose, size = poses[n], sizes[n]
        lowest = pose[2, 3] - extent(pose, size, 0.0, 0.0, 1.0) - margin
        for i in range(len(points)):
            if points[i, 2] > lowest and point_gap(pose, size, points[i, 0], points[i, 1], points[i, 2]) < margin:
                outside[i] = False
    return outside
