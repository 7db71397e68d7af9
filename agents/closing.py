"""What happens when a gripper closes on a surface of points with normals, in Numba.

The kernels see points as rows of x, y, z in the grasp's frame, and the y of their normal.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from ..assets.robots import Gripper

ROOM = 0.015
"""Between each pad and the object, where the gripper opens far enough."""
_SHIFTS = np.array([(0.005, 0), (-0.005, 0), (0, -0.004)])
"""The errors in x and z that a grasp should survive."""
_PATCH = 0.0015
"""Points this near a pad count as touching it."""
_STEPS = 32


class _Hand(NamedTuple):
    max_opening: float
    half_width: float
    half_length: float
    thickness: float
    knuckle: float
    palm_x: float
    palm_y: float
    palm_front: float
    reach: np.ndarray
    """`Gripper.reach` at even steps of width."""
    depth: np.ndarray
    """`Gripper.grasp_depth`, likewise."""


def try_closing(
    poses: np.ndarray, points: np.ndarray, normals: np.ndarray, hulls: np.ndarray, gripper: Gripper
) -> tuple[np.ndarray, np.ndarray]:
    """The grasps that hold, centred between their contacts; and for each: width, opening, room, quality, contact.

    `hulls` are more points that the open hand must avoid.
    """
    widths = np.linspace(0, gripper.max_opening, _STEPS + 1)
    hand = _Hand(
        gripper.max_opening,
        gripper.finger_width / 2,
        gripper.pad_length / 2,
        gripper.finger_thickness,
        gripper.knuckle_thickness + 0.004,
        gripper.palm_size[0] / 2,
        gripper.palm_size[1] / 2,
        gripper.palm_front,
        gripper.reach(widths),
        gripper.grasp_depth(widths),
    )
    poses, measures = poses.copy(), np.zeros((len(poses), 7))
    _close_all(poses, np.ascontiguousarray(np.concatenate([points, hulls]).T), normals, hand, measures)
    holds = measures[:, 3] > 0.02
    return poses[holds], measures[holds]


@njit(cache=True, fastmath=True)
def _close_all(poses: np.ndarray, points: np.ndarray, normals: np.ndarray, hand: _Hand, out: np.ndarray) -> None:
    local, buffer = np.empty(points.shape), np.empty((points.shape[1], 4))
    for n in range(len(poses)):
        pose = poses[n]
        ox, oy, oz = pose[0, 3], pose[1, 3], pose[2, 3]
        for axis in range(3):
            a, b, c = pose[0, axis], pose[1, axis], pose[2, axis]
            for i in range(points.shape[1]):
                local[axis, i] = a * (points[0, i] - ox) + b * (points[1, i] - oy) + c * (points[2, i] - oz)
        count = 0
        for i in range(len(normals)):
            if (abs(local[0, i]) < hand.half_width + 0.005) & (local[2, i] > -0.04) & (local[2, i] < hand.half_length):
                buffer[count, 0], buffer[count, 1], buffer[count, 2] = local[0, i], local[1, i], local[2, i]
                buffer[count, 3] = pose[0, 1] * normals[i, 0] + pose[1, 1] * normals[i, 1] + pose[2, 1] * normals[i, 2]
                count += 1
        near = buffer[:count]
        low, high = _span(near, hand)
        width, middle = high - low, (high + low) / 2
        if not 0 < width < hand.max_opening - 0.002:
            continue
        opening, room = _best_opening(local, middle, width, hand)
        if room < 0.001:
            continue
        advance = hand.reach[_step(width, hand)] - hand.depth[_step(opening, hand)]
        quality, x, z = _contact(near, low, high, 0.0, advance, hand)
        for shift in range(len(_SHIFTS) if quality > 0 else 0):
            quality += _contact(near, low, high, _SHIFTS[shift, 0], advance + _SHIFTS[shift, 1], hand)[0]
        out[n, 0], out[n, 1], out[n, 2], out[n, 3] = width, opening, room, quality / (1 + len(_SHIFTS))
        for axis in range(3):
            pose[axis, 3] += pose[axis, 1] * middle
            out[n, 4 + axis] = pose[axis, 3] + pose[axis, 0] * x + pose[axis, 2] * z


@njit(cache=True)
def _step(width: float, hand: _Hand) -> int:
    return int(width / hand.max_opening * _STEPS + 0.5)


@njit(cache=True, fastmath=True)
def _span(near: np.ndarray, hand: _Hand) -> tuple[float, float]:
    """From where to where in y the object fills the pads' path, out to the first gaps that a finger fits into.

    A closed object's inside has no points, so a gap counts only beyond a surface that faces it.
    """
    cell = 0.002
    cells = int(hand.max_opening / cell) + 8
    facing, farthest = np.zeros((2, cells)), np.zeros((2, cells))
    for i in range(len(near)):
        side, place = int(near[i, 1] > 0), int(abs(near[i, 1]) / cell)
        if abs(near[i, 0]) < hand.half_width and place < cells:
            farthest[side, place] = max(farthest[side, place], abs(near[i, 1]))
            facing[side, place] += near[i, 3] * (2 * side - 1)
    ends, needed = np.zeros(2), int((hand.thickness + 0.008) / cell)
    for side in range(2):
        empty, outwards = 0, 0.0
        for place in range(cells):
            if farthest[side, place] > 0:
                ends[side], empty, outwards = farthest[side, place], 0, outwards * 0.7 + facing[side, place]
                continue
            empty += 1
            if empty >= needed and outwards > 0.5:
                break
    return -ends[0], ends[1]


@njit(cache=True, fastmath=True)
def _best_opening(local: np.ndarray, middle: float, width: float, hand: _Hand) -> tuple[float, float]:
    """The opening at which the object stays farthest from blades, knuckles and palm on the way in; and how far."""
    best, most = 0.0, -1.0
    for share in (1.0, 0.6, 0.3):
        if ROOM * share < most + 0.001:
            break
        opening = min(width + 2 * ROOM * share, hand.max_opening)
        depth = hand.depth[_step(opening, hand)]
        pads, palm, room = hand.reach[_step(opening, hand)] - depth, hand.palm_front - depth, ROOM
        for i in range(local.shape[1]):
            x, y, z = abs(local[0, i]), abs(local[1, i] - middle), local[2, i]
            beside, outside = x - hand.half_width, y - opening / 2
            blade = max(beside, -outside, outside - hand.thickness, z - pads - hand.half_length)
            knuckle = max(beside - 0.003, 0.004 - outside, outside - hand.knuckle, z - pads + hand.half_length)
            room = min(room, blade, knuckle, max(x - hand.palm_x, y - hand.palm_y, z - palm))
        if room > most + 0.001:
            best, most = opening, room
    return best, most


@njit(cache=True, fastmath=True)
def _contact(near: np.ndarray, low: float, high: float, x: float, z: float, hand: _Hand) -> tuple[float, float, float]:
    """The quality of closing with the pads' middle at (x, z), and the x and z of the contact."""
    first, last, tip, root = 1.0, -1.0, z + hand.half_length, z - 1.6 * hand.half_length
    for i in range(len(near)):
        if abs(near[i, 0] - x) < hand.half_width and root < near[i, 2] < tip and low <= near[i, 1] <= high:
            first, last = min(first, near[i, 1]), max(last, near[i, 1])
    # For each pad: count, squareness, sums of x and z, least x and z, and greatest x and z.
    patches = np.zeros((2, 8))
    for i in range(len(near)):
        side = int(near[i, 3] > 0)
        touches = abs(near[i, 1] - (last if side else first)) < _PATCH
        if touches and abs(near[i, 0] - x) < hand.half_width and root < near[i, 2] < tip:
            patches[side, 0] += 1
            patches[side, 1] += abs(near[i, 3])
            for axis in range(2):
                value, alone = near[i, 2 * axis], patches[side, 0] == 1
                patches[side, 2 + axis] += value
                patches[side, 4 + axis] = value if alone else min(patches[side, 4 + axis], value)
                patches[side, 6 + axis] = value if alone else max(patches[side, 6 + axis], value)
    a, b = patches[0], patches[1]
    if a[0] == 0 or b[0] == 0:
        return 0.0, 0.0, 0.0
    square = 1.0
    for side in range(2):
        facing = _unit((patches[side, 1] / patches[side, 0] - 0.78) / 0.2)
        # An edge or a corner is as good as square if it meets the inside of the pad, and a slope never does.
        inside = max(x - patches[side, 4], patches[side, 6] - x) < hand.half_width - 0.003
        inside &= root + 0.008 < patches[side, 3] / patches[side, 0] < tip - 0.005
        square *= max(np.sqrt(facing) * min(1.0, 2 * facing), 0.5 * inside)
    # Patches that do not face each other twist the object out of the grip.
    apart = max(a[4] - b[6], b[4] - a[6], a[5] - b[7], b[5] - a[7])
    aligned = _unit(1 - apart / (0.3 * (last - first) + 0.002))
    middle_x, middle_z = (a[2] / a[0] + b[2] / b[0]) / 2, (a[3] / a[0] + b[3] / b[0]) / 2
    purchase = _unit((tip - middle_z) / 0.012) * _unit(1.3 - abs(middle_x - x) / hand.half_width)
    return square * aligned * (0.25 + 0.75 * purchase), middle_x, middle_z


@njit(cache=True)
def _unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)
