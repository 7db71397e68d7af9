"""The CCM paper's grasping: superquadrics are fitted to each mesh, and the hand closes across their axes."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..assets.cache import cached_arrays
from ..assets.objects import ObjectModel
from ..assets.robots import Gripper
from .candidates import Candidates, grasp_frames, measured
from .ranked import RankedPlanner
from .superquadric_fit import Superquadric, fit_parts

_VERSION = 2
_POINTS = 800
_SECTION_TURNS, _APPROACH_TURNS = 24, 24
_STATIONS = (0.0, -0.25, 0.25, -0.5, 0.5)
"""Cross-sections, as shares of the half length."""
_SQUARELY = np.cos(np.radians(12))
_BITES = (0.022, 0.04)
"""How far the fingertips go past the surface that faces the hand."""


class SuperquadricPlanner(RankedPlanner):
    """The superquadrics give the grasps. The mesh sets each one's opening, and the scene their order."""

    def candidates(self, model: ObjectModel) -> Candidates:
        return _candidates(model, self._setup.robot.gripper)


def superquadric_grasps(shape: Superquadric, gripper: Gripper) -> np.ndarray:
    """Poses (n, 4, 4) in the object's frame, whose pads meet the shape squarely on opposite sides."""
    poses = [np.empty((0, 4, 4))]
    angles = np.arange(_APPROACH_TURNS)[:, None] * 2 * np.pi / _APPROACH_TURNS
    for middle, closing, along in _closing_lines(shape, gripper.max_opening):
        approaches = np.cos(angles) * along + np.sin(angles) * np.cross(closing, along)
        # Where the tips would be with the middle between the pads, and at each bite that stops short of that.
        to_surface, half_pad = _distances_to_surface(shape, middle, -approaches), gripper.pad_length / 2
        for tips in (np.full(len(angles), half_pad), *(bite - to_surface for bite in _BITES)):
            poses.append(grasp_frames(middle + approaches * (tips - half_pad)[:, None], closing, approaches))
    return shape.T_object_shape.matrix @ np.concatenate(poses)


def _closing_lines(shape: Superquadric, opening: float) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Middle, direction and the long axis, for lines across that axis that meet the surface along its normal."""
    shortest, second, longest = np.argsort(shape.half_sizes)
    along, angles = np.eye(3)[longest], np.arange(_SECTION_TURNS)[:, None] * np.pi / _SECTION_TURNS
    directions = np.cos(angles) * np.eye(3)[shortest] + np.sin(angles) * np.eye(3)[second]
    for station in _STATIONS:
        middle = along * station * shape.half_sizes[longest]
        radii = _distances_to_surface(shape, middle, directions)
        squareness = (shape.normals(middle + directions * radii[:, None]) * directions).sum(axis=1)
        for direction in directions[(squareness > _SQUARELY) & (2 * radii < opening)]:
            yield middle, direction, along
    if 2 * shape.half_sizes[longest] < opening:
        yield np.zeros(3), along, np.eye(3)[shortest]


def _distances_to_surface(shape: Superquadric, inside: np.ndarray, directions: np.ndarray) -> np.ndarray:
    steps = np.linspace(0, 2 * shape.half_sizes.max(), 200)
    return steps[(shape.gauge(inside + directions[:, None] * steps[:, None]) > 1).argmax(axis=1)]


@lru_cache(maxsize=256)
def _candidates(model: ObjectModel, gripper: Gripper) -> Candidates:
    def build() -> dict[str, np.ndarray]:
        parts = fit_parts(model.simplified().sample(_POINTS, np.random.default_rng(0)).points)
        return vars(measured(np.concatenate([superquadric_grasps(part, gripper) for part in parts]), model, gripper))

    return Candidates(**cached_arrays("superquadric_grasps", (_VERSION, model.mesh.digest, gripper), build))
