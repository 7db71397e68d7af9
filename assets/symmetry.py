"""Finding the symmetries of a mesh's shape."""

from itertools import combinations

import numpy as np
from scipy.spatial import KDTree

from ..core.mesh import Mesh
from ..core.pose import Pose
from ..core.symmetry import Axis, Symmetries
from .cache import cached_arrays
from .objects import ObjectModel

TOLERANCE = 0.025
"""Of the diameter: how far from the surface a symmetry may move all but the worst fiftieth of it."""
_MAX_ORDER = 12
_MAX_GROUP = 60


def symmetries_of(model: ObjectModel) -> Symmetries:
    """The symmetries that were given, else those of the shape; print is ignored."""
    if model.symmetries is not None:
        return model.symmetries

    def detect() -> dict[str, np.ndarray]:
        found = detect_symmetries(model.simplified())
        axes = [(axis.direction, axis.point) for axis in found.continuous]
        return {"discrete": np.array([pose.matrix for pose in found.discrete]), "continuous": np.array(axes)}

    stored = cached_arrays("symmetries", (1, model.mesh.digest), detect)
    return Symmetries(tuple(map(Pose, stored["discrete"])), tuple(Axis(*axis) for axis in stored["continuous"]))


def detect_symmetries(mesh: Mesh) -> Symmetries:
    """Every symmetry fixes the surface's centroid, so only turns about it are tried."""
    surface = _Surface(mesh)
    axes = surface.candidate_axes()
    round_axes = [axis for axis in axes[:3] if all(surface.is_kept(_turn(axis, angle)) for angle in (0.6, 1.3, 2.2))]
    if len(round_axes) > 1:
        return _ball(surface)
    if round_axes:
        across = Pose.aligning((0, 0, 1), round_axes[0]).rotation[:, 0]
        flips = [_turn(across, np.pi)] if surface.is_kept(_turn(across, np.pi)) else []
        return Symmetries(tuple(map(surface.about_centre, flips)), (Axis(round_axes[0], surface.centre),))
    return Symmetries(tuple(map(surface.about_centre, _finite_group(surface, axes)[1:])))


class _Surface:
    def __init__(self, mesh: Mesh) -> None:
        areas = np.linalg.norm(mesh.area_vectors, axis=1)
        corners = mesh.vertices[mesh.faces]
        self.centre = np.average(corners.mean(axis=1), axis=0, weights=areas)
        self._size = mesh.diameter
        corners = (corners - self.centre) / self._size
        with_sums = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
        self._moments = np.einsum("f,fci,fcj->ij", areas, with_sums, with_sums) / (12 * areas.sum())
        samples = mesh.sample(12_000, np.random.default_rng(0))
        self._points, self._normals = (samples.points - self.centre) / self._size, samples.normals
        self._tree = KDTree(self._points)

    def about_centre(self, rotation: np.ndarray) -> Pose:
        return Pose.from_parts(rotation, self.centre - rotation @ self.centre)

    def candidate_axes(self) -> list[np.ndarray]:
        """The principal axes; and where two moments are alike, so that those are arbitrary, many more."""
        moments, vectors = np.linalg.eigh(self._moments)
        axes = list(vectors.T)
        alike = [(i, j) for i, j in combinations(range(3), 2) if moments[i] > 0.8 * moments[j]]
        for i, j in alike[:1] if len(alike) < 3 else []:
            axes += [np.cos(angle) * axes[i] + np.sin(angle) * axes[j] for angle in np.radians(np.arange(6, 180, 6))]
        if len(alike) > 1:
            spread = np.random.default_rng(0).normal(size=(100, 3))
            axes += list(spread / np.linalg.norm(spread, axis=1, keepdims=True))
        return axes

    def misfit(self, rotation: np.ndarray, count: int = 1500) -> float:
        moved = self._points[:count] @ rotation.T
        distances, nearest = self._tree.query(moved, distance_upper_bound=0.2)
        if np.isinf(distances).any():
            return 1.0
        # The distance along the normal leaves out the gaps between samples.
        along = np.abs(np.einsum("nd,nd->n", moved - self._points[nearest], self._normals[nearest]))
        return float(np.quantile(np.maximum(along, distances - 0.01), 0.98))

    def is_kept(self, rotation: np.ndarray) -> bool:
        return self.misfit(rotation, 100) < 2 * TOLERANCE and self.misfit(rotation) < TOLERANCE

    def polished(self, rotation: np.ndarray) -> np.ndarray:
        """Point-to-plane ICP over rotations alone."""
        for _ in range(6):
            moved = self._points[:300] @ rotation.T
            nearest = self._tree.query(moved)[1]
            normals = self._normals[nearest]
            gaps = np.einsum("nd,nd->n", self._points[nearest] - moved, normals)
            rotation = (
                Pose.from_rotvec(np.linalg.lstsq(np.cross(moved, normals), gaps, rcond=0.05)[0]).rotation @ rotation
            )
        return rotation


def _turn(axis: np.ndarray, angle: float) -> np.ndarray:
    return Pose.from_rotvec(axis * angle).rotation


def _finite_group(surface: _Surface, axes: list[np.ndarray]) -> list[np.ndarray]:
    """The identity, the turns that keep the surface, and their products."""
    group = [np.eye(3)]

    def is_new(rotation: np.ndarray) -> bool:
        return np.einsum("nij,ij->n", np.array(group), rotation).max() < 1 + 2 * np.cos(np.radians(20))

    for index, axis in enumerate(axes):
        for order in range(2, _MAX_ORDER + 1 if index < 3 else 5):
            rotation = _turn(axis, 2 * np.pi / order)
            if not is_new(rotation) or surface.misfit(rotation, 100) > 4 * TOLERANCE:
                continue
            pending = [rotation if index < 3 and surface.is_kept(rotation) else surface.polished(rotation)]
            while pending and len(group) < _MAX_GROUP:
                if is_new(rotation := pending.pop()) and surface.is_kept(rotation):
                    group.append(rotation)
                    pending += [rotation @ other for other in group[1:]] + [other @ rotation for other in group[1:]]
    return group


def _ball(surface: _Surface) -> Symmetries:
    """BOP's terms can't say "every rotation": turns about z, after tilts that bring 60 spread directions to z."""
    heights = np.linspace(1, -1, 60)[1:]
    angles = np.arange(1, 60) * np.pi * (3 - np.sqrt(5))
    radii = np.sqrt(1 - heights**2)
    directions = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    tilts = [surface.about_centre(Pose.aligning(direction, (0, 0, 1)).rotation) for direction in directions]
    return Symmetries(tuple(tilts), (Axis(np.array([0.0, 0, 1]), surface.centre),))
