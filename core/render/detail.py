"""Level of detail: no more faces than a picture can show. A software rasteriser spends most of its time on faces."""

from weakref import WeakKeyDictionary

import numpy as np
from scipy.spatial import KDTree

from ..mesh import Mesh

_FEWEST_FACES = 1000
_FACES_PER_PIXEL = {"textured": 0.2, "painted": 0.4}
"""Of the whole surface. Without a texture, the vertices must carry the colours too."""
_UV_WEIGHT = 0.2
_coarser: WeakKeyDictionary[Mesh, dict[int, Mesh]] = WeakKeyDictionary()


def at_scale(mesh: Mesh, pixels_per_metre: float) -> Mesh:
    """The mesh, or one with fewer faces that looks the same at that scale."""
    if len(mesh.faces) < 1.5 * _FEWEST_FACES:
        return mesh
    needed = _FACES_PER_PIXEL["painted" if mesh.uv is None else "textured"] * mesh.area * pixels_per_metre**2
    faces = _FEWEST_FACES << int(np.ceil(np.log2(max(needed / _FEWEST_FACES, 1))))
    if len(mesh.faces) < 1.5 * faces:
        return mesh
    if faces not in (levels := _coarser.setdefault(mesh, {})):
        levels[faces] = mesh.simplified(faces) if mesh.uv is None else _with_texture(mesh.simplified(faces), mesh)
    return levels[faces]


def _with_texture(coarse: Mesh, fine: Mesh) -> Mesh:
    """Each corner takes the UV of a fine vertex that is near it, and on its face's side of any seam."""
    assert fine.uv is not None
    starts, ends = fine.faces[:, 0], fine.faces[:, 1]
    in_space, in_texture = (np.linalg.norm(part[starts] - part[ends], axis=1) for part in (fine.vertices, fine.uv))
    uv = fine.uv * _UV_WEIGHT * in_space.sum() / max(in_texture.sum(), 1e-9)
    corners = coarse.vertices[coarse.faces]
    _, under = KDTree(fine.vertices[fine.faces].mean(axis=1), balanced_tree=False).query(corners.mean(axis=1))
    wanted = np.dstack([corners, np.repeat(uv[fine.faces[under]].mean(axis=1, keepdims=True), 3, axis=1)])
    _, sources = KDTree(np.hstack([fine.vertices, uv]), balanced_tree=False).query(wanted)
    pairs, faces = np.unique(coarse.faces.astype(np.int64) * len(uv) + sources, return_inverse=True)
    return Mesh(coarse.vertices[pairs // len(uv)], faces.reshape(-1, 3), None, fine.uv[pairs % len(uv)], fine.texture)
