"""Antipodal grasps on a mesh, sampled once for each gripper and kept on disk."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import KDTree

from ..assets.cache import cached_arrays
from ..assets.convex import PARTS_VERSION, mass_properties
from ..assets.objects import ObjectModel
from ..assets.resting import resting_poses
from ..assets.robots import Gripper
from .closing import try_closing

_VERSION = 1
_SURFACE_POINTS = 5000
_LINES = 450
_TURNS = 16
_MAX_CANDIDATES = 5000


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
    key = _VERSION, PARTS_VERSION, model.mesh.digest, gripper
    return Candidates(**cached_arrays("grasps", key, lambda: vars(_sample(model, gripper))))


def _sample(model: ObjectModel, gripper: Gripper) -> Candidates:
    rng = np.random.default_rng(0)
    samples = model.simplified().sample(_SURFACE_POINTS, rng)
    points, normals = samples.points, samples.normals
    center = mass_properties(model).center
    middles, axes = _closing_lines(points, normals, center, gripper.max_opening, rng)
    poses = np.concatenate([_around(middles, axes), *_from_above(model, points, center, gripper, rng)])
    poses, measures = try_closing(poses, points, normals, gripper)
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
