"""Simple meshes, built without trimesh, which is slow to import."""

import numpy as np
from numpy.typing import ArrayLike

from .mesh import PLAIN_GREY, Mesh

_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_SQUARE_FACES = np.array([[0, 1, 2], [0, 2, 3]])


def sheet(width: float, height: float, texture: np.ndarray, repeats: float = 1) -> Mesh:
    """A textured rectangle in the plane z = 0, centred, with the picture's top towards +y."""
    corners = np.column_stack([_SQUARE * (width, height), np.zeros(4)])
    return Mesh(corners, _SQUARE_FACES, uv=(_SQUARE + 0.5) * repeats, texture=texture)


def box(size: ArrayLike, color: ArrayLike = PLAIN_GREY) -> Mesh:
    """A centred box."""
    top = np.column_stack([_SQUARE, np.full(4, 0.5)])
    corners = np.concatenate([np.roll(side, axis, axis=1) for axis in range(3) for side in (top, top * (-1, 1, -1))])
    faces = np.concatenate([_SQUARE_FACES + 4 * side for side in range(6)])
    return Mesh(corners * np.asarray(size), faces, np.full((24, 3), color, np.uint8))


def loft(rings: ArrayLike, colors: ArrayLike = PLAIN_GREY, squareness: float = 2, segments: int = 32) -> Mesh:
    """A closed solid through superelliptic `rings` of (z, half width in x, half width in y), from the bottom up.

    `colors` is one colour, or one for each ring. A `squareness` of 2 gives ellipses, and more gives rounded boxes.
    """
    sections = np.asarray(rings, dtype=float)
    angles = np.linspace(0, 2 * np.pi, segments, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = circle / np.linalg.norm(circle, ord=squareness, axis=1, keepdims=True)
    walls = np.column_stack([(outline * sections[:, None, 1:]).reshape(-1, 2), np.repeat(sections[:, 0], segments)])
    vertices = np.concatenate([walls, [[0, 0, sections[0, 0]], [0, 0, sections[-1, 0]]]])

    grid = np.arange(len(walls)).reshape(-1, segments)
    turned = np.roll(grid, -1, axis=1)
    triangles = [
        (grid[:-1], turned[:-1], turned[1:]),
        (grid[:-1], turned[1:], grid[1:]),
        (np.full(segments, len(walls)), turned[0], grid[0]),
        (np.full(segments, len(walls) + 1), grid[-1], turned[-1]),
    ]
    faces = np.concatenate([np.stack(corners, axis=-1).reshape(-1, 3) for corners in triangles])
    ring_colors = np.full((len(sections), 3), colors, np.uint8)
    return Mesh(vertices, faces, np.concatenate([np.repeat(ring_colors, segments, axis=0), ring_colors[[0, -1]]]))


def cylinder(radius: float, height: float, color: ArrayLike = PLAIN_GREY, segments: int = 32) -> Mesh:
    """A centred cylinder along z."""
    return loft([(-height / 2, radius, radius), (height / 2, radius, radius)], color, segments=segments)


def sphere(radius: float, color: ArrayLike = PLAIN_GREY, segments: int = 24) -> Mesh:
    latitudes = np.linspace(-1.5, 1.5, segments // 2 + 1)
    rings = radius * np.column_stack([np.sin(latitudes), np.cos(latitudes), np.cos(latitudes)])
    return loft(rings, color, segments=segments)


def joined(*meshes: Mesh) -> Mesh:
    """Several meshes as one, coloured per vertex."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]),
        np.concatenate([mesh.vertex_colors for mesh in meshes]),
    )
