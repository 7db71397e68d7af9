"""From what a user names (mesh files, folders and built-in objects) to a catalogue."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from ..core.errors import InputError, unknown_name
from ..core.mesh import Mesh
from .builtin import BUILTIN_NAMES, builtin_object
from .cache import cached_arrays
from .mesh_files import MESH_SUFFIXES, SUFFIXES_IN_METRES, read_mesh
from .object_notes import ObjectNotes
from .objects import DEFAULT_FRICTION, ObjectModel
from .toml_files import read_toml

MAX_OBJECTS = 200
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
SHORTEST, LONGEST = 0.005, 1.0
"""Metres: the limits on an object's longest side."""

_USUAL_LENGTHS = (0.012, 0.5)
_USUAL_OPENING = 0.085
_FLATNESS = 1e-3
_MAX_FOLDER_DEPTH = 3


def load_objects(values: Iterable[str | Path], painted: bool = False) -> dict[str, ObjectModel]:
    """The objects that `values` name. `painted` passes over built-in objects' textured scans."""
    sources = list(dict.fromkeys(source for value in values for source in _sources(value)))
    if not 0 < len(sources) <= MAX_OBJECTS:
        raise InputError(f"There can be 1 to {MAX_OBJECTS} objects; got {len(sources)}.")
    objects: dict[str, ObjectModel] = {}
    for source, name in zip(sources, _distinct_names(sources), strict=True):
        model = builtin_object(source, painted) if isinstance(source, str) else load_object(source, name)
        if objects.setdefault(model.name, model) is not model:
            raise InputError(f"Two objects are named {model.name!r}. Rename {source}.")
    return objects


def load_object(path: Path, name: str | None = None) -> ObjectModel:
    """The mesh at `path`, in metres and in its own frame, with what the TOML file of the same name adds."""
    notes_path = next((p for p in (path.with_suffix(".toml"), path.with_suffix(".TOML")) if p.is_file()), None)
    notes = ObjectNotes() if notes_path is None else read_toml(notes_path, ObjectNotes)
    mesh, sides = _mended(read_mesh(path), path)
    units = notes.units or ("m" if path.suffix.lower() in SUFFIXES_IN_METRES else _units_by_size(sides, path))
    scale = METRES_PER_UNIT[units]
    if not SHORTEST <= sides[-1] * scale <= LONGEST:
        limits = f"an object's length must be from {SHORTEST} to {LONGEST} m"
        raise InputError(
            f"{path}: in {units}, it is {sides[-1] * scale:.3g} m long, and {limits}. {_units_advice(path)}"
        )
    mesh = mesh.scaled(scale)
    try:
        symmetries = notes.symmetries(scale, mesh.center)
    except InputError as error:
        raise InputError(f"{notes_path}: {error}") from error
    friction = DEFAULT_FRICTION if notes.friction is None else notes.friction
    grasps = tuple(note.as_grasp(scale) for note in notes.grasps)
    return ObjectModel(name or path.stem, mesh, f"{path.name}, in {units}", notes.mass, friction, symmetries, grasps)


def _sources(value: str | Path) -> list[str] | list[Path]:
    """Mesh files as paths, or a built-in object's name as text."""
    path = Path(value).expanduser()
    if path.is_dir():
        if meshes := list(_meshes_in(path.absolute(), _MAX_FOLDER_DEPTH)):
            return meshes
        raise InputError(f"The folder {path} holds no mesh files ({', '.join(MESH_SUFFIXES)}).")
    if path.exists():
        return [path.absolute()]
    if path.suffix or len(path.parts) != 1 or isinstance(value, Path):
        raise InputError(f"There is no mesh file or folder {path}.")
    if not any(value in (name, name.partition("_")[2]) for name in BUILTIN_NAMES):
        raise unknown_name("object", value, [*BUILTIN_NAMES, "a mesh file or folder"])
    return [value]


def _meshes_in(folder: Path, depth: int) -> Iterator[Path]:
    """A folder's own meshes, or else those of its subfolders, as when each object has one."""
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "__")))
    meshes = [entry for entry in entries if entry.suffix.lower() in MESH_SUFFIXES and entry.is_file()]
    yield from meshes
    for entry in entries if depth and not meshes else ():
        if entry.is_dir():
            yield from _meshes_in(entry, depth - 1)


def _distinct_names(sources: list[str | Path]) -> list[str]:
    """Each file's stem; where stems are shared, its whole name, or the nearest folder's that tells it apart."""
    choices = [[s] if isinstance(s, str) else [s.stem, s.name, *reversed(s.parent.parts)] for s in sources]

    def first_unshared(own: list[str]) -> str:
        others = [other for other in choices if other is not own]
        return next((name for name in own if not any(name in other[: len(own)] for other in others)), own[0])

    stems = [own[0] for own in choices]
    return [own[0] if stems.count(own[0]) == 1 else first_unshared(own) for own in choices]


def _mended(mesh: Mesh, path: Path) -> tuple[Mesh, np.ndarray]:
    """The repaired mesh, and the sides of its box from shortest to longest, however it is turned."""

    def build() -> dict[str, np.ndarray]:
        from .mesh_repair import repaired

        if not mesh.area_vectors.any():
            raise InputError(f"{path}: the mesh is flat: none of its faces has any area.")
        whole = repaired(mesh)
        _, axes = np.linalg.eigh(np.cov(whole.vertices.T))
        sides = min(whole.extents, np.ptp(whole.vertices @ axes, axis=0), key=np.prod)
        return whole.as_arrays() | {"sides": np.sort(sides)}

    arrays = cached_arrays("mended", (1, mesh.digest), build)
    sides = arrays.pop("sides")
    if sides[0] < _FLATNESS * sides[-1]:
        raise InputError(f"{path}: the mesh is flat ({_size(sides)}), and an object needs a thickness.")
    return Mesh.from_arrays(arrays), sides


def _units_by_size(sides: np.ndarray, path: Path) -> str:
    shortest, longest = _USUAL_LENGTHS
    usual = [units for units, scale in METRES_PER_UNIT.items() if shortest <= sides[-1] * scale <= longest]
    fitting = [units for units in usual if sides[0] * METRES_PER_UNIT[units] <= _USUAL_OPENING] or usual
    if len(fitting) == 1:
        return fitting[0]
    doubt = f"fits a gripper in {' and in '.join(fitting)}" if fitting else "fits a gripper in no usual units"
    raise InputError(f"{path}: the file states no units, and its size of {_size(sides)} {doubt}. {_units_advice(path)}")


def _units_advice(path: Path) -> str:
    return f'Give its units in {path.with_suffix(".toml")}, as units = "mm" (or "cm", "in", "m").'


def _size(sides: np.ndarray) -> str:
    return " × ".join(f"{side:.3g}" for side in sides[::-1])
