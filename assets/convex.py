"""An object as physics needs it: convex parts, so that a mug is hollow, and its mass, centre and inertia."""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations

import numpy as np
from scipy.spatial import ConvexHull

from ..core.mesh import Mesh
from ..core.pose import Pose
from .cache import cached_arrays
from .objects import DEFAULT_DENSITY, ObjectModel

SHAPE_FACES = 4000
"""The detail at which an object's shape is studied."""
_TOLERANCE = 0.0004
"""How far a part may fall short of the points that it wraps."""
_MAX_PART_VERTICES = 96
_CONVEX_ENOUGH = 0.0035
"""The depth of hollows, over all but a twentieth of the surface, that is ignored."""
_SPARE_VOLUME = 0.12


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
    stored = cached_arrays("convex", (3, model.mesh.digest), lambda: _decompose(model))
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
    parts = [] if _is_convex(mesh) else _merged(_split(mesh))
    if len(parts) < 2:
        parts = [model.simplified().vertices]
    return {str(index): sparse_hull(part) for index, part in enumerate(parts)}


def _is_convex(mesh: Mesh) -> bool:
    planes = ConvexHull(mesh.hull_vertices, qhull_options="QJ").equations
    points = mesh.sample(1000, np.random.default_rng(0)).points
    depths = -(points @ planes[:, :3].T + planes[:, 3]).max(axis=1)
    return bool(np.quantile(depths, 0.95) < min(_CONVEX_ENOUGH, 0.04 * mesh.extents.max()))


def _split(mesh: Mesh) -> list[np.ndarray]:
    from vhacdx import compute_vhacd

    faces = np.column_stack([np.full(len(mesh.faces), 3), mesh.faces]).astype(np.uint32).ravel()
    hulls = compute_vhacd(
        mesh.vertices, faces, maxConvexHulls=20, resolution=100_000, maxRecursionDepth=6, asyncACD=False
    )
    return [np.asarray(vertices) for vertices, _ in hulls]


def _merged(parts: list[np.ndarray]) -> list[np.ndarray]:
    """V-HACD splits more than it must. Join the parts that add the least volume, while they add little."""
    hulls = {index: ConvexHull(part, qhull_options="QJ") for index, part in enumerate(parts)}
    allowance = _SPARE_VOLUME * sum(hull.volume for hull in hulls.values())

    @cache
    def joined(first: int, second: int) -> tuple[float, ConvexHull]:
        pair = hulls[first], hulls[second]
        hull = ConvexHull(np.concatenate([part.points[part.vertices] for part in pair]), qhull_options="QJ")
        return hull.volume - pair[0].volume - pair[1].volume, hull

    while len(hulls) > 1:
        first, second = min(combinations(hulls, 2), key=lambda pair: joined(*pair)[0])
        added, hull = joined(first, second)
        if (allowance := allowance - added) < 0:
            break
        hulls[max(hulls) + 1] = hull
        del hulls[first], hulls[second]
    return [hull.points for hull in hulls.values()]


def _tetrahedra(points: np.ndarray) -> np.ndarray:
    triangles = points[ConvexHull(points, qhull_options="QJ").simplices]
    return np.concatenate([np.broadcast_to(points.mean(axis=0), (len(triangles), 1, 3)), triangles], axis=1)
