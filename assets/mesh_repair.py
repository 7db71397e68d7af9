"""Mending what scans and exports commonly get wrong, without moving the surface."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..core.mesh import Mesh


def repaired(mesh: Mesh) -> Mesh:
    """Without faces of no area or vertices of no face, and with every face's normal pointing outwards."""
    mesh = _without_strays(mesh)
    mesh = _flipped(mesh, _against_their_neighbours(mesh))
    volume = np.einsum("fd,fd->", mesh.vertices[mesh.faces[:, 0]] - mesh.center, mesh.area_vectors)
    return _flipped(mesh, np.full(len(mesh.faces), volume < 0))


def _without_strays(mesh: Mesh) -> Mesh:
    faces = mesh.faces[mesh.area_vectors.any(axis=1)]
    used = np.bincount(faces.ravel(), minlength=len(mesh.vertices)) > 0
    colors, uv = (None if values is None else values[used] for values in (mesh.colors, mesh.uv))
    return Mesh(mesh.vertices[used], (np.cumsum(used) - 1)[faces], colors, uv, mesh.texture)


def _flipped(mesh: Mesh, which: np.ndarray) -> Mesh:
    return replace(mesh, faces=np.where(which[:, None], mesh.faces[:, ::-1], mesh.faces)) if which.any() else mesh


def _against_their_neighbours(mesh: Mesh) -> np.ndarray:
    """The faces that are wound against most of their connected patch."""
    starts = mesh.welded[1][mesh.faces].astype(np.int64)
    ends, count = np.roll(starts, -1, axis=1), len(starts)
    edges = (np.minimum(starts, ends) * len(mesh.vertices) + np.maximum(starts, ends)).ravel()
    order = np.argsort(edges)
    same = np.pad(np.diff(edges[order]) == 0, 1)
    # Only an edge of exactly two faces says how they should be wound.
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    first, second = order[pairs], order[pairs + 1]
    clash = starts.ravel()[first] == starts.ravel()[second]
    if not clash.any():
        return np.zeros(count, bool)
    # Node f is face f as it is, and node count + f is that face flipped. A link joins two that agree.
    rows = np.concatenate([first // 3, first // 3 + count])
    columns = np.concatenate([second // 3 + count * clash, second // 3 + count * ~clash])
    _, patches = connected_components(coo_array((np.ones(len(rows)), (rows, columns)), (2 * count,) * 2), False)
    areas = (
        np.bincount(patches[:count], np.linalg.norm(mesh.area_vectors, axis=1), 2 * count)
        + np.arange(2 * count) * 1e-18
    )
    return areas[patches[count:]] > areas[patches[:count]]
