"""The estimators on plain arrays and meshes, with no environment."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..assets.objects import ObjectModel
from ..assets.user_objects import LONGEST, SHORTEST, load_objects
from ..core.errors import InputError, unknown_name
from ..core.frame import Frame, PoseEstimate
from ..core.mesh import Mesh
from .stages import make_estimator

if TYPE_CHECKING:
    from trimesh import Trimesh

    MeshSource = str | Path | Mesh | Trimesh | ObjectModel

MAX_INSTANCES = 100


def default_estimator(has_depth: bool, weights: Path | str | None) -> str:
    return "geometric" if has_depth and weights is None else "fused"


class PoseFinder:
    """Keep one for many frames, so that meshes and weights load once.

    `meshes` are files, folders or built-in objects' names; or a mapping from your own names to any one of those,
    or to a `Mesh`, `ObjectModel` or `trimesh.Trimesh` in metres.
    """

    def __init__(
        self,
        meshes: Mapping[str, MeshSource] | Iterable[str | Path] | str | Path,
        estimator: str | None = None,
        weights: Path | str | None = None,
    ) -> None:
        if isinstance(meshes, Mapping):
            self.objects = {str(name): _model(str(name), source) for name, source in meshes.items()}
        else:
            self.objects = load_objects([meshes] if isinstance(meshes, str | Path) else meshes)
        self._estimator, self._weights = estimator, None if weights is None else Path(weights)
        self._made = {}

    def __call__(
        self,
        color: ArrayLike,
        depth: ArrayLike | None,
        camera_matrix: ArrayLike,
        wanted: Mapping[str, int] | None = None,
    ) -> list[PoseEstimate]:
        """Poses in the camera's frame, for one of each object unless `wanted` gives counts.

        `color` is RGB uint8; `depth` is registered to it, in metres. A score under 0.5 marks a guess.
        """
        frame = Frame.from_arrays(color, depth, camera_matrix)
        wanted = dict.fromkeys(self.objects, 1) if wanted is None else wanted
        for name, count in wanted.items():
            if name not in self.objects:
                raise unknown_name("object", name, self.objects)
            if not isinstance(count, Integral) or not 0 <= int(count) <= MAX_INSTANCES:
                raise InputError(f"The count of {name!r} must be a whole number from 0 to {MAX_INSTANCES}: {count!r}.")
        estimator = self._estimator or default_estimator(frame.depth is not None, self._weights)
        if estimator not in self._made:
            self._made[estimator] = make_estimator(estimator, self.objects, self._weights)
        return self._made[estimator].estimate(frame, wanted)


def estimate_poses(
    color: ArrayLike,
    depth: ArrayLike | None,
    camera_matrix: ArrayLike,
    meshes: Mapping[str, MeshSource] | Iterable[str | Path] | str | Path,
    wanted: Mapping[str, int] | None = None,
    estimator: str | None = None,
    weights: Path | str | None = None,
) -> list[PoseEstimate]:
    """`PoseFinder` for a single frame."""
    return PoseFinder(meshes, estimator, weights)(color, depth, camera_matrix, wanted)


def _model(name: str, source: MeshSource) -> ObjectModel:
    if isinstance(source, str | Path):
        source, *others = load_objects([source]).values()
        if others:
            raise InputError(f"{name!r} must stand for one mesh, not a folder of {1 + len(others)}.")
    if not isinstance(source, ObjectModel):
        source = ObjectModel(name, source if isinstance(source, Mesh) else _from_trimesh(name, source))
    if not SHORTEST <= (length := source.mesh.extents.max()) <= LONGEST:
        raise InputError(f"The mesh {name!r} is {length:.3g} long. Check the units: it must be in metres.")
    return source


def _from_trimesh(name: str, source: Trimesh) -> Mesh:
    from trimesh import Trimesh
    from trimesh.visual import ColorVisuals, TextureVisuals

    if not isinstance(source, Trimesh) or not len(source.faces):
        raise InputError(f"The mesh {name!r} must be a path, a Mesh, or a trimesh.Trimesh with faces; got {source!r}.")
    visual = source.visual
    if isinstance(visual, TextureVisuals) and visual.uv is not None:
        image = getattr(visual.material, "image", None) or getattr(visual.material, "baseColorTexture", None)
        if image is not None:
            return Mesh(source.vertices, source.faces, uv=np.array(visual.uv), texture=np.array(image.convert("RGB")))
    if isinstance(visual, ColorVisuals) and visual.defined:
        return Mesh(source.vertices, source.faces, np.array(visual.vertex_colors[:, :3]))
    return Mesh.from_trimesh(source)
