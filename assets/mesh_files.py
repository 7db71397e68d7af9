"""Reading mesh files, with the materials and textures that they name."""

import hashlib
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

import numpy as np

from ..core.errors import GraspGymError, InputError
from ..core.mesh import Mesh
from .cache import cached_arrays

MESH_SUFFIXES = (".obj", ".stl", ".ply", ".glb", ".gltf", ".step", ".stp")
SUFFIXES_IN_METRES = (".glb", ".gltf", ".step", ".stp")
"""glTF is in metres by definition, and STEP is converted from the units that it states."""
MAX_FILE_BYTES = 800_000_000

_MATERIAL_FILE = re.compile(rb"mtllib[ \t]+([^\r\n]+)")
_MATERIAL_TEXTURE = re.compile(rb"^[ \t]*map_Kd[ \t]+([^\r\n]+)", re.IGNORECASE | re.MULTILINE)
_TEXTURE_OPTIONS = re.compile(r"^(-\w+( +(on|off|[-+.\d]+))+ +)+")
_PLY_TEXTURE = re.compile(rb"TextureFile[ \t]+([^\r\n]+)", re.IGNORECASE)


def read_mesh(path: Path, metres_per_unit: float = 1.0) -> Mesh:
    """The file's mesh in metres, in its own frame. Parsing is cached by content, that of textures included."""
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise InputError(f"{path} is not a mesh file that graspgym reads: {', '.join(MESH_SUFFIXES)}.")
    content = _read(path)
    companions = dict(_companions(path, content))
    digests = [hashlib.sha256(part).hexdigest() for part in (content, *companions.values())]
    arrays = cached_arrays("meshes", (2, path.suffix.lower(), digests), lambda: _parse(path, content, companions))
    return Mesh.from_arrays(arrays).scaled(metres_per_unit)


def _parse(path: Path, content: bytes, companions: dict[str, bytes]) -> dict[str, np.ndarray]:
    from .mesh_parsing import parse_mesh

    try:
        return parse_mesh(content, path.suffix.lower(), companions).as_arrays()
    except GraspGymError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # On a damaged file, trimesh raises whatever its parser trips over.
        raise InputError(f"{path}: the file is truncated or damaged ({type(error).__name__}: {error}).") from error


def _read(path: Path, may_be_empty: bool = False) -> bytes:
    try:
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise InputError(f"{path} has {size / 1e6:,.0f} MB; the limit is {MAX_FILE_BYTES / 1e6:,.0f} MB.")
        if size == 0 and not may_be_empty:
            raise InputError(f"{path} is empty.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error


def _companions(path: Path, content: bytes) -> Iterator[tuple[str, bytes]]:
    """The files that the mesh needs, each under the name by which it is asked for."""
    suffix = path.suffix.lower()
    if suffix == ".obj":
        for name in _names(_MATERIAL_FILE, content)[:1]:
            yield from _materials(path, name, textured=b"\nvt" in content)
    elif suffix == ".ply":
        for name in _names(_PLY_TEXTURE, content[: content.find(b"end_header")]):
            yield name, _read(_find(path, name, "texture"))
    elif suffix in (".glb", ".gltf"):
        for name in _gltf_links(
            content[20 : 20 + int.from_bytes(content[12:16], "little")] if suffix == ".glb" else content
        ):
            yield name, _read(_find(path, unquote(name), "texture or buffer"))


def _materials(path: Path, name: str, textured: bool) -> Iterator[tuple[str, bytes]]:
    try:
        material_path = _find(path, name, "material file")
    except InputError:
        if textured:
            raise
        # Exporters name one by habit. With no texture coordinates, plain colours are the most that is lost.
        logging.getLogger("graspgym").warning("%s names %r, which is missing, so it has no colours.", path, name)
        return
    yield name, (materials := _read(material_path, may_be_empty=True))
    for texture in _names(_MATERIAL_TEXTURE, materials):
        yield texture, _read(_find(material_path, _TEXTURE_OPTIONS.sub("", texture), "texture"))


def _names(pattern: re.Pattern[bytes], content: bytes) -> list[str]:
    """What follows a keyword, on lines that are not comments."""
    found = (match for match in pattern.finditer(content) if b"#" not in _line_before(content, match.start()))
    return list(dict.fromkeys(match[1].decode(errors="replace").strip() for match in found))


def _line_before(content: bytes, position: int) -> bytes:
    return content[content.rfind(b"\n", 0, position) + 1 : position]


def _gltf_links(header: bytes) -> list[str]:
    try:
        tree = json.loads(header)
        links = [entry["uri"] for key in ("buffers", "images") for entry in tree.get(key, ()) if "uri" in entry]
        return [link for link in links if not link.startswith("data:")]
    except (ValueError, AttributeError, TypeError):
        return []  # The parser says what is wrong with the file.


def _find(owner: Path, name: str, kind: str) -> Path:
    """Exporters write backslashes, quotes, the wrong letter case, and paths of the machine that they ran on."""
    written = PureWindowsPath(name.strip('"').replace("\0", ""))
    for folder in (owner.parent / written.parent.as_posix(), owner.parent, owner.parent / "textures"):
        for candidate in (folder / written.name, *sorted(folder.glob("*"))):
            if candidate.name.casefold() == written.name.casefold() and candidate.is_file():
                return candidate
    raise InputError(
        f"{owner} names the {kind} {name!r}, which is missing. Put it beside that file, or remove the name."
    )
