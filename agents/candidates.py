"""Antipodal grasps on a mesh, sampled once for each gripper and kept on disk."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numba import njit
from scipy.spatial import KDTree

from ..assets.cache import cached_arrays
from ..assets.convex import mass_properties
from ..assets.objects import ObjectModel
from ..assets.resting import resting_poses
from ..assets.robots import Gripper

_VERSION = 1
_SURFACE_POINTS = 5000
_LINES = 450
_TURNS = 16
_MAX_CANDIDATES = 5000
_ROOM = 0.015
"""Between each pad and the object, where the gripper opens far enough."""
_SHIFTS = np.array([(0.005, 0), (-0.005, 0), (0, -0.004)])
"""The errors in x and z that a grasp should survive."""
_PATCH = 0.0015
"""Points this near a pad count as touching it."""


@dataclass(frozen=True, eq=False)
class Candidates:
    poses: np.ndarray
    """(n, 4, 4), in the object's frame."""
    widths: np.ndarray
    openings: np.ndarray
    quality: np.ndarray
    """From 0 to 1: how squarely and fully the pads meet the object, also when it is a little misplaced."""
    room: np.ndarray
    """Between the open hand and the object."""
    contacts: np.ndarray
    """(n, 3): midway between the two patches of contact."""
    surface: np.ndarray
    """Points on the whole object."""


@lru_cache(maxsize=256)
def candidates(model: ObjectModel, gripper: Gripper) -> Candidates:
    key = _VERSION, model.mesh.digest, gripper
    return Candidates(**cached_arrays("grasps", key, lambda: vars(_sample(model, gripper))))


def _sample(model: ObjectModel, gripper: Gripper) -> Candidates:
    rng = np.random.default_rng(0)
    samples = model.simplified().sample(_SURFACE_POINTS, rng)
    points, normals = samples.points, samples.normals
    center = mass_properties(model).center
    middles, axes = _closing_lines(points, normals, center, gripper.max_opening, rng)
    poses = np.concatenate([_around(middles, axes), *_from_above(model, points, center, gripper, rng)])
    poses, measures = _measured(poses, points, normals, gripper)
    quality = measures[:, 3]
    # Chance keeps the set varied, so that some grasp is left whichever way the object lies.
    lever = np.linalg.norm(measures[:, 4:] - center, axis=1)
    kept = np.argsort(-quality * rng.uniform(0.1, 1, len(quality)) / (1 + lever / 0.05))[:_MAX_CANDIDATES]
    widths, openings, room, quality = measures[kept, :4].T
    return Candidates(poses[kept], widths, openings, quality, room, measures[kept, 4:], points[:1500])


def _closing_lines(
    points: np.ndarray, normals: np.ndarray, center: np.ndarray, opening: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Middles and directions of lines through the surface along its normals, more of them near the centre of mass."""
    smooth = normals[KDTree(points).query(points, 12)[1]]
    smooth = (smooth * (np.einsum("nkd,nd->nk", smooth, normals) > 0.7)[..., None]).sum(axis=1)
    smooth /= np.linalg.norm(smooth, axis=1, keepdims=True) + 1e-12
    beside = np.linalg.norm(np.cross(center - points, smooth), axis=1)
    middles, axes = [], []
    for start in np.argsort(-rng.random(len(points)) / (1 + beside / 0.1))[: 6 * _LINES]:
        offsets = points - points[start]
        along = offsets @ smooth[start]
        off_line = np.einsum("nd,nd->n", offsets, offsets) - along**2
        opposite = (off_line < 0.005**2) & (np.abs(along) < opening) & (smooth @ smooth[start] < -0.75)
        if opposite.any():
            end = rng.choice(np.flatnonzero(opposite))
            axis = smooth[start] - smooth[end]
            middles.append(points[start] + smooth[start] * along[end] / 2)
            axes.append(axis / np.linalg.norm(axis))
        if len(axes) == _LINES:
            break
    return np.reshape(middles, (-1, 3)), np.reshape(axes, (-1, 3))


def _around(middles: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Approaches from all round each line, with it in the middle of the pads and near their tips."""
    first = np.cross(axes, np.eye(3)[np.abs(axes).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    angles = (np.arange(_TURNS) + np.random.default_rng(1).random((len(axes), 1)))[..., None] * 2 * np.pi / _TURNS
    approaches = first[:, None] * np.cos(angles) + np.cross(axes, first)[:, None] * np.sin(angles)
    poses = [_frames(middles[:, None] - approaches * back, axes[:, None], approaches) for back in (0.0, 0.011)]
    return np.concatenate(poses)


def _from_above(
    model: ObjectModel, points: np.ndarray, center: np.ndarray, gripper: Gripper, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each way of resting, upright grasps that reach nearly to the table or as deep as the hand can."""
    poses = []
    for resting in resting_poses(model)[:10]:
        T_object_table = resting.T_table_object.inverse()
        standing = resting.T_table_object.apply(points)
        spots = standing[np.argsort(np.linalg.norm(standing[:, :2], axis=1) * rng.uniform(0.02, 1, len(points)))[::40]]
        spots = np.concatenate([np.zeros((2, 3)), spots[:10], spots[10::8]])
        near = np.linalg.norm(standing[None, :, :2] - spots[:, None, :2], axis=2) < 0.03
        tops = np.where(near, standing[:, 2], 0).max(axis=1)
        lowest = gripper.pad_length / 2 + 0.003
        spots[:, 2] = np.maximum(
            tops - rng.choice([0.012, 0.025, 0.04], len(spots)), lowest + rng.choice([0, 0.003, 0.007], len(spots))
        )
        angles = (np.arange(18) + rng.random((len(spots), 1))) * np.pi / 18
        axes = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
        poses.append(T_object_table.matrix @ _frames(spots[:, None], axes, np.array([0.0, 0, -1])))
    return poses


def _frames(origins: np.ndarray, axes: np.ndarray, approaches: np.ndarray) -> np.ndarray:
    columns = np.broadcast_arrays(np.cross(axes, approaches), axes, approaches, origins)
    poses = np.tile(np.eye(4), (columns[0][..., 0].size, 1, 1))
    poses[:, :3] = np.stack(columns, axis=-1).reshape(-1, 3, 4)
    return poses


def _measured(
    poses: np.ndarray, points: np.ndarray, normals: np.ndarray, gripper: Gripper
) -> tuple[np.ndarray, np.ndarray]:
    """The grasps that work, centred between their contacts; and width, opening, room, quality and contact of each."""
    widths = np.linspace(0, gripper.max_opening, 32)
    reaches = np.array([widths, gripper.reach(widths), gripper.grasp_depth(widths)])
    hand = np.array(
        [
            gripper.finger_width / 2,
            gripper.finger_thickness,
            gripper.pad_length / 2,
            gripper.knuckle_thickness + 0.004,
            gripper.palm_front,
            *np.divide(gripper.palm_size[:2], 2),
        ]
    )
    measures = np.zeros((len(poses), 7))
    _measure_all(poses, points, normals, hand, reaches, measures)
    works = measures[:, 3] > 0.02
    return poses[works], measures[works]


@njit(cache=True, fastmath=True)
def _measure_all(
    poses: np.ndarray, points: np.ndarray, normals: np.ndarray, hand: np.ndarray, reaches: np.ndarray, out: np.ndarray
) -> None:
    local = np.empty((len(points), 4))
    for n in range(len(poses)):
        pose, count = poses[n], 0
        for i in range(len(points)):
            x, y, z = points[i, 0] - pose[0, 3], points[i, 1] - pose[1, 3], points[i, 2] - pose[2, 3]
            for axis in range(3):
                local[count, axis] = pose[0, axis] * x + pose[1, axis] * y + pose[2, axis] * z
            if abs(local[count, 0]) < (hand[0] + 0.008 if local[count, 2] > -0.04 else hand[5] + 0.008):
                local[count, 3] = pose[0, 1] * normals[i, 0] + pose[1, 1] * normals[i, 1] + pose[2, 1] * normals[i, 2]
                count += local[count, 2] < hand[2] + 0.015
        near = local[:count]
        low, high = _span(near, hand, reaches[0, -1])
        width, middle = high - low, (high + low) / 2
        if not 0 < width < reaches[0, -1] - 0.002:
            continue
        opening, room = 0.0, -1.0
        for share in (1.0, 0.6, 0.3):
            trial = min(width + 2 * _ROOM * share, reaches[0, -1])
            gap = _room(near, middle, trial, hand, reaches)
            if gap > room + 0.001:
                opening, room = trial, gap
        if room < 0.001:
            continue
        advance = (
            reaches[1, int(width / reaches[0, -1] * 31 + 0.5)] - reaches[2, int(opening / reaches[0, -1] * 31 + 0.5)]
        )
        quality, contact_x, contact_z = _contact(near, low, high, 0.0, advance, hand)
        if quality == 0:
            continue
        for shift in range(3):
            quality += _contact(near, low, high, _SHIFTS[shift, 0], advance + _SHIFTS[shift, 1], hand)[0]
        out[n, 0], out[n, 1], out[n, 2], out[n, 3] = width, opening, room, quality / 4
        for axis in range(3):
            pose[axis, 3] += pose[axis, 1] * middle
            out[n, 4 + axis] = pose[axis, 3] + pose[axis, 0] * contact_x + pose[axis, 2] * contact_z


@njit(cache=True, fastmath=True)
def _span(near: np.ndarray, hand: np.ndarray, widest: float) -> tuple[float, float]:
    """From where to where in y the object fills the pads' path, out to the first gaps that a finger fits into.

    A closed object's inside has no points, so a gap counts only beyond a surface that faces it.
    """
    cell, cells = 0.002, int(widest / 0.002) + 8
    facing = np.zeros((2, cells))
    farthest = np.full((2, cells), -1.0)
    for i in range(len(near)):
        side, place = int(near[i, 1] > 0), int(abs(near[i, 1]) / cell)
        if abs(near[i, 0]) < hand[0] and near[i, 2] < hand[2] and place < cells:
            farthest[side, place] = max(farthest[side, place], abs(near[i, 1]))
            facing[side, place] += near[i, 3] * (2 * side - 1)
    ends, needed = np.zeros(2), int((hand[1] + 0.008) / cell)
    for side in range(2):
        empty, outwards = 0, 0.0
        for place in range(cells):
            if farthest[side, place] >= 0:
                ends[side], empty, outwards = farthest[side, place], 0, outwards * 0.7 + facing[side, place]
                continue
            empty += 1
            if empty >= needed and outwards > 0.5:
                break
    return -ends[0], ends[1]


@njit(cache=True, fastmath=True)
def _room(near: np.ndarray, middle: float, opening: float, hand: np.ndarray, reaches: np.ndarray) -> float:
    """How far the object stays from the blades, the knuckles and the palm on the way in."""
    step = int(opening / reaches[0, -1] * 31 + 0.5)
    pads, palm = reaches[1, step] - reaches[2, step], hand[4] - reaches[2, step]
    room = _ROOM
    for i in range(len(near)):
        x, y, z = abs(near[i, 0]), abs(near[i, 1] - middle), near[i, 2]
        inner, outer = opening / 2 - y, y - opening / 2
        blade = max(x - hand[0], inner, outer - hand[1], z - pads - hand[2])
        knuckle = max(x - hand[0] - 0.003, inner + 0.004, outer - hand[3], z - pads + hand[2])
        room = min(room, blade, knuckle, max(x - hand[5], y - hand[6], z - palm))
    return room


@njit(cache=True, fastmath=True)
def _contact(
    near: np.ndarray, low: float, high: float, x: float, z: float, hand: np.ndarray
) -> tuple[float, float, float]:
    """The quality of closing with the pads' middle at (x, z), and the x and z of the contact."""
    first, last = 1.0, -1.0
    for i in range(len(near)):
        if abs(near[i, 0] - x) < hand[0] and -1.6 * hand[2] < near[i, 2] - z < hand[2] and low <= near[i, 1] <= high:
            first, last = min(first, near[i, 1]), max(last, near[i, 1])
    # For each pad: count, squareness, sums of x and z, least and greatest x and z.
    patches = np.zeros((2, 8))
    patches[:, 4:6], patches[:, 6:8] = 1.0, -1.0
    for i in range(len(near)):
        if abs(near[i, 0] - x) < hand[0] and -1.6 * hand[2] < near[i, 2] - z < hand[2]:
            side = int(near[i, 3] > 0)
            if abs(near[i, 1] - (last if side else first)) < _PATCH:
                patch = patches[side]
                patch[0], patch[1] = patch[0] + 1, patch[1] + abs(near[i, 3])
                patch[2], patch[3] = patch[2] + near[i, 0], patch[3] + near[i, 2]
                patch[4], patch[5] = min(patch[4], near[i, 0]), min(patch[5], near[i, 2])
                patch[6], patch[7] = max(patch[6], near[i, 0]), max(patch[7], near[i, 2])
    a, b = patches[0], patches[1]
    if a[0] == 0 or b[0] == 0:
        return 0.0, 0.0, 0.0
    square = min(max((min(a[1] / a[0], b[1] / b[0]) - 0.78) / 0.2, 0.0), 1.0)
    # Patches that do not face each other twist the object out of the grip.
    apart = max(a[4] - b[6], b[4] - a[6], a[5] - b[7], b[5] - a[7], 0.0)
    aligned = max(1 - apart / (0.3 * (last - first) + 0.002), 0.0)
    middle_x, middle_z = (a[2] / a[0] + b[2] / b[0]) / 2, (a[3] / a[0] + b[3] / b[0]) / 2
    purchase = min(max((z + hand[2] - middle_z) / 0.012, 0.0), 1.0) * min(
        max(1.3 - abs(middle_x - x) / hand[0], 0.0), 1.0
    )
    return square * aligned * (0.25 + 0.75 * purchase), middle_x, middle_z
