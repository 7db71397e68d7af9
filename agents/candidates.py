"""Antipodal grasps on a mesh, sampled once for each gripper and kept on disk."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ..assets.cache import cached_arrays
from ..assets.convex import PARTS_VERSION, convex_parts, mass_properties
from ..assets.objects import ObjectModel
from ..assets.resting import resting_poses
from ..assets.robots import Gripper
from ..core.mesh import Mesh, SurfaceSamples
from ..core.pose import Pose
from ..core.shapes import joined
from ..envs.motion.collision import TIP_HEIGHT
from .closing import try_closing

_VERSION = 4
_SURFACE_POINTS = 4000
_LINES = 350
_TURNS = 14
_RESTING_POSES = 12
_KEPT_AT_LARGE, _KEPT_PER_POSE = 3000, 150
_GOOD_MERIT = 0.6
_SEEDS, _VARIANTS = 8, 40
_MAX_RAISE = 0.007
ENOUGH_ROOM = 0.008


@dataclass(frozen=True, eq=False)
class Candidates:
    poses: np.ndarray
    """(n, 4, 4), in the object's frame."""
    widths: np.ndarray
    openings: np.ndarray
    room: np.ndarray
    """Between the open hand and the object."""
    quality: np.ndarray
    """From 0 to 1: how squarely and fully the pads meet the object, also when it is a little misplaced."""
    contacts: np.ndarray
    """(n, 3): midway between the two patches of contact."""

    def __getitem__(self, chosen: np.ndarray) -> Candidates:
        return Candidates(**{name: values[chosen] for name, values in vars(self).items()})

    def __add__(self, other: Candidates) -> Candidates:
        return Candidates(**{name: np.concatenate([values, vars(other)[name]]) for name, values in vars(self).items()})

    def placed(
        self, model: ObjectModel, T_cell_object: Pose, gripper: Gripper
    ) -> tuple[np.ndarray, Candidates, np.ndarray]:
        """For an object on the table: the indices of the grasps that clear it, those in the cell frame, and their
        merits from 0 to 1. A grasp that is a little too low is raised."""
        upwards = T_cell_object.matrix[2] @ self.poses
        chosen = np.flatnonzero((upwards[:, 2] < 0.05) & (upwards[:, 3] > 0.07 * np.abs(upwards[:, 1])))
        own = self[chosen]
        poses, levers = (
            T_cell_object.matrix @ own.poses,
            T_cell_object.rotate(own.contacts - mass_properties(model).center),
        )
        raised = np.maximum(TIP_HEIGHT + 0.0005 - gripper.lowest_tip(poses, own.openings), 0)
        poses[:, 2, 3] += raised
        merits = (
            own.quality
            * np.maximum(1 - raised / _MAX_RAISE, 0)
            * np.interp(own.room, (0, 0.003, ENOUGH_ROOM), (0.05, 0.5, 1))
            * (0.45 + 0.55 * np.maximum(-poses[:, 2, 2], 0))
            * (1 - 0.6 * poses[:, 2, 1] ** 2)
            / (1 + np.hypot(levers[:, 0], levers[:, 1]) / 0.15)
        )
        return chosen, replace(own, poses=poses, contacts=T_cell_object.apply(own.contacts)), merits


@lru_cache(maxsize=256)
def candidates(model: ObjectModel, gripper: Gripper) -> Candidates:
    key = _VERSION, PARTS_VERSION, model.mesh.digest, gripper
    return Candidates(**cached_arrays("grasps", key, lambda: vars(_sample(model, gripper))))


def measured(poses: np.ndarray, model: ObjectModel, gripper: Gripper) -> Candidates:
    """Those of the poses (n, 4, 4) at which the gripper can close on the object and hold it."""
    surface = _surface(model)
    poses, measures = try_closing(poses, surface.points, surface.normals, _hulls(model), gripper)
    widths, openings, room, quality = measures[:, :4].T
    return Candidates(poses, widths, openings, room, quality, measures[:, 4:])


@lru_cache(maxsize=4)
def _surface(model: ObjectModel) -> SurfaceSamples:
    return model.simplified().sample(_SURFACE_POINTS, np.random.default_rng(0))


@lru_cache(maxsize=4)
def _hulls(model: ObjectModel) -> np.ndarray:
    """Points on the convex parts where they bridge a hollow, which a finger can't enter in physics."""
    parts = joined(*(Mesh(part, ConvexHull(part, qhull_options="QJ").simplices) for part in convex_parts(model)))
    points = parts.sample(_SURFACE_POINTS // 2, np.random.default_rng(0)).points
    dense = model.simplified().sample(10 * _SURFACE_POINTS, np.random.default_rng(0))
    nearest = KDTree(dense.points).query(points, eps=0.2)[1]
    return points[np.sum((points - dense.points[nearest]) * dense.normals[nearest], axis=1) > 0.002]


def _sample(model: ObjectModel, gripper: Gripper) -> Candidates:
    rng, center, surface = np.random.default_rng(0), mass_properties(model).center, _surface(model)
    lines = _closing_lines(surface.points, surface.normals, center, gripper.max_opening, rng)
    found = measured(_around(*lines), model, gripper)
    # Chance keeps the set varied, so that some grasp is left however the object lies and whatever is beside it.
    odds = (
        found.quality
        * rng.uniform(0.1, 1, len(found.poses))
        / (1 + np.linalg.norm(found.contacts - center, axis=1) / 0.05)
    )
    kept = found[np.argsort(-odds)[:_KEPT_AT_LARGE]]
    for resting in resting_poses(model)[:_RESTING_POSES]:
        T_table_object = resting.T_table_object
        upright = T_table_object.inverse().matrix @ _from_above(T_table_object.apply(surface.points), gripper, rng)
        kept += _improved(found + measured(upright, model, gripper), model, T_table_object, gripper, rng)
    return kept[np.unique(kept.poses, axis=0, return_index=True)[1]]


def _improved(
    found: Candidates, model: ObjectModel, T_table_object: Pose, gripper: Gripper, rng: np.random.Generator
) -> Candidates:
    """Good grasps for one way of resting. Where they are poor, as in a tight fit, the best are varied for better."""
    for spread in (1.0, 0.6, 0.3, 0.0):
        chosen, _, merits = found.placed(model, T_table_object, gripper)
        luck = rng.uniform(0.3, 1, len(merits))
        luck[np.argsort(-merits)[:_SEEDS]] = 2
        found = found[chosen[np.argsort(-merits * luck)[:_KEPT_PER_POSE]]]
        if not spread or merits.max(initial=0) > _GOOD_MERIT:
            break
        seeds = found.poses[: 2 * _SEEDS, None]
        steps = rng.normal(size=(_VARIANTS, 2, 3)) * spread
        nudges = np.array([Pose.from_rotvec(turn * 0.15, shift * 0.006).matrix for turn, shift in steps])
        found += measured((seeds @ nudges).reshape(-1, 4, 4), model, gripper)
    return found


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
    poses = [grasp_frames(middles[:, None] - approaches * back, axes[:, None], approaches) for back in (0.0, 0.011)]
    return np.concatenate(poses)


def _from_above(points: np.ndarray, gripper: Gripper, rng: np.random.Generator) -> np.ndarray:
    """Upright grasps on an object that rests with its centre of mass on the z axis, more of them near that."""
    spots = points[np.argsort(np.linalg.norm(points[:, :2], axis=1) * rng.uniform(0.02, 1, len(points)))[::40]]
    spots = np.concatenate([np.zeros((3, 3)), spots[:10], spots[10::6]])
    near = np.linalg.norm(points[None, :, :2] - spots[:, None, :2], axis=2) < 0.03
    below_top = np.where(near, points[:, 2], 0).max(axis=1) - rng.choice([0.012, 0.025, 0.04], len(spots))
    spots[:, 2] = np.maximum(below_top, gripper.pad_length / 2 + rng.choice([0.003, 0.006, 0.009], len(spots)))
    angles = (np.arange(18) + rng.random((len(spots), 1))) * np.pi / 18
    axes = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
    return grasp_frames(spots[:, None], axes, np.array([0.0, 0, -1]))


def grasp_frames(origins: np.ndarray, axes: np.ndarray, approaches: np.ndarray) -> np.ndarray:
    """Poses (n, 4, 4) from origins, closing axes and approaches, which are broadcast together."""
    columns = np.broadcast_arrays(np.cross(axes, approaches), axes, approaches, origins)
    poses = np.tile(np.eye(4), (columns[0][..., 0].size, 1, 1))
    poses[:, :3] = np.stack(columns, axis=-1).reshape(-1, 3, 4)
    return poses
