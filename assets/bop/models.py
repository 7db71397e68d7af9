"""A BOP dataset's models: reading them as a catalogue, and writing a catalogue as models."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.files import write_atomically
from ...core.mesh import Mesh
from ..images import write_image
from ..mesh_files import read_mesh
from ..objects import Catalogue, ObjectModel
from ..symmetry import symmetries_of
from .records import MM, ModelInfo, read_records


class ModelFolder(Mapping[str, ObjectModel]):
    """The catalogue in a `models` folder. Each mesh is read when first asked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._loaded: dict[str, ObjectModel] = {}
        by_id: dict[int, ModelInfo] = read_records(folder / "models_info.json", dict[int, ModelInfo])
        self.ids = {info.name or f"obj_{number:06d}": number for number, info in sorted(by_id.items())}
        if len(self.ids) < len(by_id):
            raise InputError(f"Two objects in {folder / 'models_info.json'} have the same name.")
        self.infos = {name: by_id[number] for name, number in self.ids.items()}

    def __getitem__(self, name: str) -> ObjectModel:
        if name not in self._loaded:
            path, info = self.folder / f"obj_{self.ids[name]:06d}.ply", self.infos[name]
            mesh = read_mesh(path, MM)
            if not 0.3 < (ratio := np.linalg.norm(mesh.extents) / (info.diameter * MM)) < 3:
                raise InputError(
                    f"{path} is {ratio:.3g} times the size that models_info.json gives. Check the units: both are mm."
                )
            self._loaded[name] = ObjectModel(name, mesh, f"BOP {self.folder.parent.name}", symmetries=info.symmetries)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self.ids

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __len__(self) -> int:
        return len(self.ids)


def object_ids(objects: Catalogue) -> dict[str, int]:
    """The ids that the writer gives: 1, 2, … in the catalogue's order."""
    return {name: number for number, name in enumerate(objects, 1)}


def write_models(root: Path, objects: Catalogue) -> None:
    """Write `root/models`. Meshes keep their own frames, so poses mean the same inside and outside the dataset."""
    infos = {}
    for name, number in object_ids(objects).items():
        _write_ply(root / "models" / f"obj_{number:06d}.ply", objects[name].mesh)
        infos[number] = _model_info(objects[name])
    write_atomically(root / "models" / "models_info.json", json.dumps(infos, indent=1))


def _model_info(model: ObjectModel) -> dict[str, object]:
    mesh, symmetries = model.mesh, symmetries_of(model)
    info: dict[str, object] = {"name": model.name, "diameter": mesh.diameter / MM}
    for axis, low, size in zip("xyz", mesh.bounds[0] / MM, mesh.extents / MM, strict=True):
        info |= {f"min_{axis}": low, f"size_{axis}": size}
    if symmetries.discrete:
        to_mm = np.diag([1 / MM, 1 / MM, 1 / MM, 1])
        matrices = [to_mm @ pose.matrix @ np.linalg.inv(to_mm) for pose in symmetries.discrete]
        info["symmetries_discrete"] = [matrix.ravel().tolist() for matrix in matrices]
    if symmetries.continuous:
        axes = [
            {"axis": axis.direction.tolist(), "offset": (axis.point / MM).tolist()} for axis in symmetries.continuous
        ]
        info["symmetries_continuous"] = axes
    return info


def _write_ply(path: Path, mesh: Mesh) -> None:
    """Binary PLY with the property names that BOP's toolkit reads, which trimesh's exporter doesn't use."""
    columns = dict(zip(["x", "y", "z"], (mesh.vertices / MM).astype("<f4").T, strict=True))
    columns |= zip(["nx", "ny", "nz"], mesh.vertex_normals.astype("<f4").T, strict=True)
    header = ["ply", "format binary_little_endian 1.0"]
    if mesh.uv is not None and mesh.texture is not None:
        write_image(path.with_suffix(".png"), np.ascontiguousarray(mesh.texture))
        header.append(f"comment TextureFile {path.stem}.png")
        columns |= zip(["texture_u", "texture_v"], mesh.uv.astype("<f4").T, strict=True)
    elif mesh.colors is not None:
        columns |= zip(["red", "green", "blue"], mesh.colors.astype("u1").T, strict=True)
    header.append(f"element vertex {len(mesh.vertices)}")
    header += [f"property {'float' if data.dtype.kind == 'f' else 'uchar'} {name}" for name, data in columns.items()]
    header += [f"element face {len(mesh.faces)}", "property list uchar int vertex_indices", "end_header", ""]
    faces = np.rec.fromarrays([np.full(len(mesh.faces), 3, "u1"), *mesh.faces.astype("<i4").T])
    body = np.rec.fromarrays(list(columns.values())).tobytes() + faces.tobytes()
    write_atomically(path, "\n".join(header).encode() + body)
