"""Triangle meshes as plain arrays, cheap to pickle and to cache."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial import ConvexHull, KDTree
from scipy.spatial.distance import cdist

from .pose import Pose

if TYPE_CHECKING:
    import trimesh

Color = tuple[int, int, int]
PLAIN_GREY = (170, 170, 170)


@dataclass(frozen=True, eq=False)
class SurfaceSamples:
    points: np.ndarray
    normals: np.ndarray
    colors: np.ndarray


@dataclass(frozen=True, eq=False)
class Mesh:
    """A surface in metres: textured (`uv` and `texture`), coloured per vertex, or plain."""

    vertices: np.ndarray
    faces: np.ndarray
    colors: np.ndarray | None = None
    """RGB uint8 for each vertex."""
    uv: np.ndarray | None = None
    """For each vertex; v = 0 is the texture's bottom row, as in OBJ and PLY files."""
    texture: np.ndarray | None = None

    def __post_init__(self) -> None:
        # One dtype each, so that Numba compiles once and digests are stable.
        object.__setattr__(self, "vertices", np.ascontiguousarray(self.vertices, dtype=np.float64))
        object.__setattr__(self, "faces", np.ascontiguousarray(self.faces, dtype=np.int32))

    @staticmethod
    def from_trimesh(source: trimesh.Trimesh, color: Color | None = None) -> Mesh:
        """The geometry alone, in one `color` if given."""
        colors = None if color is None else np.tile(np.array(color, np.uint8), (len(source.vertices), 1))
        return Mesh(source.vertices, source.faces, colors)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> Mesh:
        return Mesh(**arrays)

    def as_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) is not None}

    def as_trimesh(self) -> trimesh.Trimesh:
        """The geometry alone, with coincident vertices merged."""
        import trimesh

        return trimesh.Trimesh(self.vertices, self.faces)

    @property
    def has_color(self) -> bool:
        return self.colors is not None or self.texture is not None

    @cached_property
    def digest(self) -> str:
        """A hash of shape and appearance."""
        content = hashlib.sha256()
        for array in self.as_arrays().values():
            content.update(np.ascontiguousarray(array).data)
        return content.hexdigest()[:16]

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.stack([self.vertices.min(axis=0), self.vertices.max(axis=0)])

    @property
    def center(self) -> np.ndarray:
        """The middle of the bounding box. The mesh's origin may be anywhere."""
        return self.bounds.mean(axis=0)

    @property
    def extents(self) -> np.ndarray:
        return self.bounds[1] - self.bounds[0]

    @cached_property
    def hull_vertices(self) -> np.ndarray:
        return self.vertices[ConvexHull(self.vertices, qhull_options="QJ").vertices]

    @cached_property
    def diameter(self) -> float:
        """The largest distance between two vertices; past 3,000 hull vertices, among the outermost 3,000."""
        outermost = np.argsort(-np.linalg.norm(self.hull_vertices - self.center, axis=1))[:3000]
        return float(cdist(self.hull_vertices[outermost], self.hull_vertices[outermost]).max())

    @cached_property
    def area_vectors(self) -> np.ndarray:
        """Each face's normal times its area."""
        first, second, third = self.vertices[self.faces.T]
        return np.cross(second - first, third - first) / 2

    @cached_property
    def area(self) -> float:
        return float(np.linalg.norm(self.area_vectors, axis=1).sum())

    @cached_property
    def is_solid(self) -> bool:
        """Closed, with its faces wound outwards, so that the back of a face never shows from outside."""
        starts = self.welded[1][self.faces].astype(np.int64)
        ends = np.roll(starts, 1, axis=1)
        closed = np.array_equal(np.sort(starts << 32 | ends, axis=None), np.sort(ends << 32 | starts, axis=None))
        return closed and bool((self.area_vectors * (self.vertices[self.faces[:, 0]] - self.center)).sum() > 0)

    @cached_property
    def vertex_normals(self) -> np.ndarray:
        """Smooth across texture seams too."""
        _, welded = self.welded
        corners = welded[self.faces].ravel()
        sums = [np.bincount(corners, np.repeat(axis, 3), len(welded)) for axis in self.area_vectors.T]
        return _unit(np.column_stack(sums))[welded]

    @cached_property
    def vertex_colors(self) -> np.ndarray:
        if self.uv is not None:
            return self._texels(self.uv)
        return self.colors if self.colors is not None else np.full((len(self.vertices), 3), PLAIN_GREY, np.uint8)

    def transformed(self, T_new_old: Pose) -> Mesh:
        return replace(self, vertices=T_new_old.apply(self.vertices))

    def scaled(self, factor: float | np.ndarray) -> Mesh:
        return replace(self, vertices=self.vertices * factor)

    def simplified(self, max_faces: int) -> Mesh:
        """About `max_faces` faces at most, with a texture baked into vertex colours. Remembered for each size."""
        if len(self.faces) <= max_faces:
            return self
        if max_faces not in self.simplifications:
            self.simplifications[max_faces] = self._simplify(max_faces)
        return self.simplifications[max_faces]

    def sample(self, count: int, rng: np.random.Generator) -> SurfaceSamples:
        """Points spread uniformly over the surface, with their faces' normals and their colours."""
        areas = np.linalg.norm(self.area_vectors, axis=1)
        chosen = rng.choice(len(areas), count, p=areas / areas.sum())
        weights = rng.dirichlet(np.ones(3), count)

        def blend(values: np.ndarray) -> np.ndarray:
            return np.einsum("nk,nkd->nd", weights, values[self.faces[chosen]])

        colors = blend(self.vertex_colors).round() if self.uv is None else self._texels(blend(self.uv))
        return SurfaceSamples(blend(self.vertices), _unit(self.area_vectors[chosen]), colors.astype(np.uint8))

    @cached_property
    def simplifications(self) -> dict[int, Mesh]:
        return {}

    @cached_property
    def welded(self) -> tuple[np.ndarray, np.ndarray]:
        """One vertex index for each distinct position, and each vertex's place in that list."""
        _, distinct, places = np.unique(self.vertices.view("V24").ravel(), return_index=True, return_inverse=True)
        return distinct, places

    def _simplify(self, max_faces: int) -> Mesh:
        from fast_simplification import simplify

        distinct, places = self.welded
        # The library's error thresholds are absolute, so every mesh is brought to one size.
        scale = 10 / self.extents.max()
        centred = (self.vertices[distinct] - self.center) * scale
        vertices, faces, *_ = simplify(centred, places[self.faces], target_count=max_faces, agg=5)
        vertices = vertices / scale + self.center
        if not self.has_color:
            return Mesh(vertices, faces)
        _, nearest = KDTree(self.vertices, balanced_tree=False).query(vertices)
        return Mesh(vertices, faces, self.vertex_colors[nearest])

    def _texels(self, uv: np.ndarray) -> np.ndarray:
        assert self.texture is not None
        height, width = self.texture.shape[:2]
        return self.texture[((1 - uv[:, 1]) * height).astype(int) % height, (uv[:, 0] * width).astype(int) % width]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
