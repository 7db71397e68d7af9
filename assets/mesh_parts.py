"""Merging a file's parts, each with a material of its own, into one mesh with one texture."""

from dataclasses import replace
from math import ceil, sqrt
from typing import Any

import cv2
import numpy as np

from ..core.mesh import Mesh
from ..core.shapes import joined

MAX_TEXTURE_SIDE = 2048


def merged_parts(parts: list[tuple[Any, np.ndarray]], linear_colors: bool) -> Mesh:
    """`parts` pairs a trimesh with its 4×4 placement. glTF gives materials' colours as `linear_colors`, not sRGB."""
    textures: dict[int, np.ndarray] = {}
    meshes = [_placed(_painted(part, textures, linear_colors), matrix) for part, matrix in parts]
    if len(meshes) == 1:
        return meshes[0]
    whole = joined(*meshes)
    if textures:
        return Mesh(whole.vertices, whole.faces, None, *_atlas(meshes))
    return whole if any(mesh.has_color for mesh in meshes) else replace(whole, colors=None)


def _placed(mesh: Mesh, matrix: np.ndarray) -> Mesh:
    mirrored = np.linalg.det(matrix[:3, :3]) < 0
    vertices = mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
    return replace(mesh, vertices=vertices, faces=mesh.faces[:, ::-1] if mirrored else mesh.faces)


def _painted(part: Any, textures: dict[int, np.ndarray], linear_colors: bool) -> Mesh:
    visual = part.visual
    if visual.kind in ("vertex", "face"):
        return Mesh(part.vertices, part.faces, np.array(visual.vertex_colors[:, :3]))
    material = getattr(visual, "material", None)
    image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
    # Where a file has no picture, trimesh makes up a grey one of 2×2 pixels, which has no format.
    if image is not None and image.format and visual.uv is not None:
        if id(image) not in textures:
            image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
            textures[id(image)] = np.asarray(image.convert("RGB"))
        return Mesh(part.vertices, part.faces, uv=np.nan_to_num(np.asarray(visual.uv)), texture=textures[id(image)])
    if (colors := _untextured_colors(part, linear_colors)) is not None:
        return Mesh(part.vertices, part.faces, np.full((len(part.vertices), 3), colors, np.uint8))
    return Mesh(part.vertices, part.faces)


def _untextured_colors(part: Any, linear_colors: bool) -> np.ndarray | None:
    from trimesh.visual import to_rgba

    if (per_vertex := getattr(part.visual, "vertex_attributes", {}).get("color")) is not None:
        return to_rgba(per_vertex >> 8 if per_vertex.dtype == np.uint16 else per_vertex)[:, :3]
    material = getattr(part.visual, "material", None)
    if linear_colors and (factor := getattr(material, "baseColorFactor", None)) is not None:
        return np.round(255 * (factor[:3] / 255) ** (1 / 2.2))
    return material.diffuse[:3] if material is not None and "kd" in getattr(material, "kwargs", ()) else None


def _atlas(meshes: list[Mesh]) -> tuple[np.ndarray, np.ndarray]:
    """Texture coordinates and one picture, with a tile for each texture and for each plain part's colour."""
    pictures = [
        mesh.vertex_colors.mean(axis=0).astype(np.uint8)[None, None] if mesh.texture is None else mesh.texture
        for mesh in meshes
    ]
    keys = [id(picture) if picture.size > 3 else picture.tobytes() for picture in pictures]
    tiles = dict(zip(keys, pictures, strict=True))
    across = ceil(sqrt(len(tiles)))
    side = max(min(MAX_TEXTURE_SIDE // across, max(max(picture.shape) for picture in pictures)), 8)
    atlas, corners = np.zeros((across * side, across * side, 3), np.uint8), {}
    for index, (key, picture) in enumerate(tiles.items()):
        row, column = divmod(index, across)
        tile = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA)
        atlas[row * side : (row + 1) * side, column * side : (column + 1) * side] = tile
        corners[key] = column, across - 1 - row
    uv = [corners[key] + _within_tile(mesh, 1 / side) for mesh, key in zip(meshes, keys, strict=True)]
    return np.concatenate(uv) / across, atlas


def _within_tile(mesh: Mesh, margin: float) -> np.ndarray:
    if mesh.uv is None:
        return np.full((len(mesh.vertices), 2), 0.5)
    repeat = np.floor((mesh.uv.min(axis=0) + mesh.uv.max(axis=0)) / 2)
    return np.clip(mesh.uv - repeat, margin, 1 - margin)
