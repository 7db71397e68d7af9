"""Reading mesh files."""

import hashlib
from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.mesh import Mesh
from .cache import cached_arrays

MAX_TEXTURE_SIDE = 2048


def read_mesh(path: Path, metres_per_unit: float = 1.0) -> Mesh:
    """The file's mesh in metres, in its own frame. Parsing is cached by content."""
    try:
        content = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Can't read the mesh {path}: {error.strerror}.") from error
    return Mesh.from_arrays(cached_arrays("meshes", (1, content), lambda: _parse(path).as_arrays())).scaled(
        metres_per_unit
    )


def _parse(path: Path) -> Mesh:
    import trimesh

    loaded = trimesh.load_mesh(path, process=path.suffix.lower() == ".stl")
    visual = loaded.visual
    if isinstance(visual, trimesh.visual.TextureVisuals):
        image = getattr(visual.material, "image", None) or getattr(visual.material, "baseColorTexture", None)
        if image is not None and visual.uv is not None:
            image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
            return Mesh(
                loaded.vertices, loaded.faces, uv=np.asarray(visual.uv), texture=np.asarray(image.convert("RGB"))
            )
    if isinstance(visual, trimesh.visual.ColorVisuals) and visual.defined:
        return Mesh(loaded.vertices, loaded.faces, np.array(visual.vertex_colors[:, :3]))
    return Mesh.from_trimesh(loaded)
