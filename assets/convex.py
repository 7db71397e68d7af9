"""An object as physics needs it: convex parts, so that a mug is hollow, and its mass, centre and inertia."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from ..core.mesh import Mesh
from ..core.pose import Pose
from .cache import cached_arrays
from .objects import DEFAULT_DENSITY, ObjectModel

PARTS_VERSION = 4
"""Part of the key of everything cached that depends on the convex parts."""
SHAPE_FACES = 4000
"""The detail at which an object's shape is studied."""
_TOLERANCE = 0.0004
"""How far a part may fall short of the points that it wraps."""
_MAX_PART_VERTICES = 96
_IGNORED_HOLLOW = 0.0035


@dataclass(frozen=True, eq=False)
class MassProperties:
    mass: float
    T_object_inertial: Pose
    """At the centre of mass, along the principal axes."""
    inertia: np.ndarray
    """The principal moments."""

    @property
    def center(self) -> np.ndarray:
        return self.T_object_inertial.translation


@lru_cache(maxsize=256)
def convex_parts(model: ObjectModel) -> list[np.ndarray]:
    """The vertices of each part, in the object's frame."""
    stored = cached_arrays("convex", (PARTS_VERSION, model.mesh.digest), lambda: _decompose(model))
    return [stored[str(index)] for index in range(len(stored))]


@lru_cache(maxsize=256)
def mass_properties(model: ObjectModel) -> MassProperties:
    """For an even density over the convex parts, which need no watertight mesh."""
    corners = np.concatenate([_tetrahedra(part) for part in convex_parts(model)])
    volumes = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 6
    shares = volumes / volumes.sum()
    center = shares @ corners.mean(axis=1)
    corners = corners - center
    sums = corners.sum(axis=1)
    spread = (np.einsum("t,tci,tcj->ij", shares, corners, corners) + np.einsum("t,ti,tj->ij", shares, sums, sums)) / 20
    moments, axes = np.linalg.eigh(np.trace(spread) * np.eye(3) - spread)
    axes[:, 2] *= np.linalg.det(axes)
    mass = model.mass or DEFAULT_DENSITY * ConvexHull(np.concatenate(convex_parts(model))).volume
    return MassProperties(mass, Pose.from_parts(axes, center), mass * moments)


def sparse_hull(points: np.ndarray, max_vertices: int = _MAX_PART_VERTICES) -> np.ndarray:
    """Few of the points whose hull is nearly that of all: those farthest outside are added until none is far."""
    points = points[ConvexHull(points, qhull_options="QJ").vertices]
    if len(points) <= 12:
        return points
    centred = points - points.mean(axis=0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1]
    chosen = {*along.argmin(axis=0).tolist(), *along.argmax(axis=0).tolist(), *range(4)}
    while len(chosen) < max_vertices:
        planes = ConvexHull(points[sorted(chosen)], qhull_options="QJ").equations
        outside = (points @ planes[:, :3].T + planes[:, 3]).max(axis=1)
        outside[sorted(chosen)] = 0
        if outside.max() < _TOLERANCE:
            break
        chosen.add(int(outside.argmax()))
    return points[sorted(chosen)]


def _decompose(model: ObjectModel) -> dict[str, np.ndarray]:
    mesh = model.simplified(SHAPE_FACES)
    hollows, tolerance = _Hollows(mesh), min(_IGNORED_HOLLOW, 0.04 * mesh.extents.max())
    if hollows.depth(ConvexHull(mesh.hull_vertices, qhull_options="QJ")) < tolerance:
        return {"0": sparse_hull(model.simplified().vertices)}
    parts = _merged(_split(mesh), hollows, tolerance)
    return {str(index): sparse_hull(part) for index, part in enumerate(parts)}


class _Hollows:
    """Measures how far a hull stands off a mesh."""

    def __init__(self, mesh: Mesh) -> None:
        self._surface = mesh.sample(12_000, np.random.default_rng(0))
        self._tree = KDTree(self._surface.points)

    def depth(self, hull: ConvexHull) -> float:
        """Over all but a thirtieth of the hull's surface, so that narrow holes are passed over."""
        points = Mesh(hull.points, hull.simplices).sample(300, np.random.default_rng(0)).points
        distances, nearest = self._tree.query(points, eps=0.3)
        heights = np.sum((points - self._surface.points[nearest]) * self._surface.normals[nearest], axis=1)
        return float(np.sort(np.where(heights > 0.3 * distances, distances, 0))[-10])


def _split(mesh: Mesh) -> list[np.ndarray]:
    from vhacdx import compute_vhacd

    faces = np.column_stack([np.full(len(mesh.faces), 3), mesh.faces]).astype(np.uint32).ravel()
    hulls = compute_vhacd(
        mesh.vertices, faces, maxConvexHulls=20, resolution=100_000, maxRecursionDepth=6, asyncACD=False
    )
    return [np.asarray(vertices) for vertices, _ in hulls]


def _merged(parts: list[np.ndarray], hollows: _Hollows, tolerance: float) -> list[np.ndarray]:
    """V-HACD splits more than it must. Join the parts whose joint hull hides the least, while it hides little."""
    remaining = dict(enumerate(parts))

    @cache
    def joined(first: int, second: int) -> tuple[float, np.ndarray]:
        hull = ConvexHull(np.concatenate([remaining[first], remaining[second]]), qhull_options="QJ")
        return hollows.depth(hull), hull.points[hull.vertices]

    while len(remaining) > 1:
        first, second = min(combinations(remaining, 2), key=lambda pair: joined(*pair)[0])
        depth, part = joined(first, second)
        if depth > tolerance:
            break
        remaining[max(remaining) + 1] = part
        del remaining[first], remaining[second]
    return list(remaining.values())


def _tetrahedra(points: np.ndarray) -> np.ndarray:
    triangles = points[ConvexHull(points, qhull_options="QJ").simplices]
    return np.concatenate([np.broadcast_to(points.mean(axis=0), (len(triangles), 1, 3)), triangles], axis=1)
