"""From a mesh file's bytes to one `Mesh`, through trimesh, refusing what trimesh would quietly misread."""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from io import BytesIO
from typing import Any

import numpy as np
import trimesh
from PIL import Image

from ..core.errors import InputError, missing_extra
from ..core.mesh import Mesh
from .mesh_parts import merged_parts

MAX_FACES = 2_500_000
MAX_TEXTURE_PIXELS = 8192 * 8192

_STL_HEADER, _STL_FACE = 84, 50
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tga", ".tif", ".tiff", ".webp")
_STEP_TESSELLATION = {"tol_linear": 0.1, "tol_angular": 0.3}


def parse_mesh(content: bytes, suffix: str, companions: dict[str, bytes]) -> Mesh:
    """In the file's units. `companions` holds the materials, textures and buffers that the file names."""
    for name, data in companions.items():
        if name.lower().endswith(_PICTURE_SUFFIXES):
            _check_texture(name, data)
    if suffix in (".step", ".stp") and not find_spec("cascadio"):
        raise missing_extra("A STEP file", "step")
    prepare = {".obj": _prepared_obj, ".stl": _prepared_stl, ".ply": _prepared_ply, ".glb": _prepared_glb}.get(suffix)
    resolver: Any = {
        name: _text(data).encode() if name.lower().endswith(".mtl") else data for name, data in companions.items()
    }
    options: Any = _STEP_TESSELLATION if suffix in (".step", ".stp") else {}
    stream = BytesIO(prepare(content) if prepare else content)
    scene = trimesh.load_scene(stream, suffix[1:], resolver, process=False, **options)
    mesh = merged_parts(_placed_parts(scene), linear_colors=suffix not in (".obj", ".ply", ".stl"))
    if suffix == ".obj":
        _check_obj_ending(content, mesh)
    return _welded(mesh) if suffix == ".stl" else mesh


def _placed_parts(scene: trimesh.Scene) -> list[tuple[trimesh.Trimesh, np.ndarray]]:
    placements = (scene.graph[node] for node in scene.graph.nodes_geometry)
    parts: list[Any] = [(scene.geometry[name], matrix) for matrix, name in placements]
    surfaces = [(part, matrix) for part, matrix in parts if isinstance(part, trimesh.Trimesh) and len(part.faces)]
    if not surfaces and any(len(part.vertices) for part, _ in parts):
        raise InputError("the file has points but no faces. It is a point cloud, or truncated; a surface is needed.")
    if not surfaces:
        raise InputError("the file has no faces. It is empty, truncated, or not of the format that its name says.")
    _check_face_count(sum(len(part.faces) for part, _ in surfaces))
    for part, matrix in surfaces:
        if not (np.isfinite(part.vertices).all() and np.isfinite(matrix).all()):
            raise InputError("a vertex is not a finite number.")
        if part.vertices.shape[1:] != (3,) or part.faces.min() < 0 or part.faces.max() >= len(part.vertices):
            raise InputError("the file is damaged: a face uses a vertex that is missing or incomplete.")
    return surfaces


def _check_face_count(count: int) -> None:
    if count > MAX_FACES:
        raise InputError(f"the mesh has {count:,} faces; the limit is {MAX_FACES:,}. Simplify it first.")


def _check_texture(name: str, data: bytes) -> None:
    try:
        with Image.open(BytesIO(data)) as image:
            if image.width * image.height > MAX_TEXTURE_PIXELS:
                raise Image.DecompressionBombError
            image.verify()
    except Image.DecompressionBombError as error:
        raise InputError(f"the texture {name!r} is past the limit of {MAX_TEXTURE_PIXELS:,} pixels.") from error
    except (OSError, SyntaxError) as error:
        raise InputError(f"the texture {name!r} is truncated, or not a picture.") from error


def _text(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace")


def _prepared_obj(content: bytes) -> bytes:
    _check_face_count(content.count(b"\nf "))
    # trimesh passes over lines with tabs or indents, and takes a commented `mtllib` for a real one.
    text = "\n" + _text(content).replace("\t", " ").replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub(r"\n +", "\n", re.sub(r"\n *#[^\n]*| #[^\n]*", "", text))
    return ("\n".join(_with_absolute_indices(text)) if re.search(r"\nf +-", text) else text).encode()


def _with_absolute_indices(text: str) -> Iterator[str]:
    """A negative index counts back from its own line, where trimesh counts from the end of the file."""
    seen = {"v": 0, "vt": 0, "vn": 0}
    for line in text.split("\n"):
        keyword, _, rest = line.partition(" ")
        if keyword in seen:
            seen[keyword] += 1
        elif keyword == "f":
            corners = (zip(corner.split("/"), seen.values(), strict=False) for corner in rest.split())
            absolute = ("/".join(str(n + 1 + int(i)) if "-" in i else i for i, n in corner) for corner in corners)
            line = "f " + " ".join(absolute)
        yield line


def _check_obj_ending(content: bytes, mesh: Mesh) -> None:
    """OBJ states no length. Exporters end their last line, so an open one above a torn surface means a cut."""
    last_line = content[content.rfind(b"\n") + 1 :].split()
    if last_line[:1] != [b"f"] or content.endswith(b"\r"):
        return
    torn = len(mesh.faces) > 100 and not mesh.as_trimesh().is_watertight
    if len(last_line) < 4 or len(mesh.vertices) < content.count(b"\nv ") or torn:
        raise InputError("the file looks truncated, as it stops within a face's line. If it is whole, end that line.")


def _prepared_stl(content: bytes) -> bytes:
    declared = int.from_bytes(content[80:_STL_HEADER], "little")
    length = _STL_HEADER + _STL_FACE * declared
    if len(content) != length and re.match(r"\s*solid\b[^\0]*$", _text(content[:1000]), re.IGNORECASE):
        if b"endsolid" not in content[-2000:].lower():
            raise InputError("the file is truncated: it has no `endsolid` line.")
        _check_face_count(content.count(b"endfacet"))
        return _text(content).replace("\r", "\n").encode()
    if len(content) < length:
        raise InputError(
            f"the file is truncated, or no STL: {declared:,} faces need {length:,} bytes; it has {len(content):,}."
        )
    _check_face_count(declared)
    return content[:length]


def _prepared_ply(content: bytes) -> bytes:
    header, end, body = content.partition(b"end_header")
    if not end:
        raise InputError("the file is truncated, or no PLY: it has no `end_header` line.")
    counts = {name: int(count) for name, count in re.findall(rb"element\s+(\w+)\s+(\d+)", header)}
    _check_face_count(counts.get(b"face", 0))
    if b"format ascii" in header:
        body = b"\n" + b"\n".join(rows := [row for row in body.splitlines() if row.strip()])
        cut = len(rows) < sum(counts.values()) or (counts.get(b"face") and len(rows[-1].split()) < 2)
    else:
        cut = len(body) < 12 * counts.get(b"vertex", 0) + 4 * counts.get(b"face", 0)
    if cut:
        raise InputError("the file is truncated: it holds less than its header declares.")
    return re.sub(r"[\r\n]\s*", "\n", _text(header)).encode() + end + body


def _prepared_glb(content: bytes) -> bytes:
    if content.startswith(b"glTF") and len(content) < (length := int.from_bytes(content[8:12], "little")):
        raise InputError(f"the file is truncated: it has {len(content):,} of its {length:,} bytes.")
    return content


def _welded(mesh: Mesh) -> Mesh:
    """STL repeats a vertex for each of its faces."""
    distinct, places = mesh.welded
    return Mesh(mesh.vertices[distinct], places[mesh.faces], None if mesh.colors is None else mesh.colors[distinct])
