"""An object as the user describes it: a mesh and what else is known about it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..core.grasp import Grasp
from ..core.mesh import Mesh
from ..core.symmetry import Symmetries
from .cache import cached_arrays

DEFAULT_DENSITY = 500.0
"""kg/m³ of the convex hull, for objects of unknown mass."""
DEFAULT_FRICTION = 0.6
RENDER_FACES, SILHOUETTE_FACES, ROUGH_FACES = 40_000, 6000, 1000
"""For a picture, for an exact outline, and for an area or a depth that may be a little off."""


@dataclass(frozen=True, eq=False)
class ObjectModel:
    name: str
    mesh: Mesh
    """In metres, in the file's own frame: every pose of the object refers to it."""
    source: str = "user"
    """Where the mesh came from, for a run's summary."""
    mass: float | None = None
    """None leaves it to `DEFAULT_DENSITY`."""
    friction: float = DEFAULT_FRICTION
    symmetries: Symmetries | None = None
    """None means not given; an empty `Symmetries` means that there are none."""
    grasps: tuple[Grasp, ...] = ()
    """Annotated grasps, in the object's frame."""

    def simplified(self, max_faces: int = RENDER_FACES) -> Mesh:
        """`Mesh.simplified`, kept on disk. Use it in place of `mesh`, which may have millions of faces."""
        mesh = self.mesh
        if len(mesh.faces) <= max_faces:
            return mesh
        if max_faces not in mesh.simplifications:
            arrays = cached_arrays(
                "simplified", (1, mesh.digest, max_faces), lambda: mesh.simplified(max_faces).as_arrays()
            )
            mesh.simplifications[max_faces] = Mesh.from_arrays(arrays)
        return mesh.simplifications[max_faces]


Catalogue = Mapping[str, ObjectModel]
"""The objects that may be asked for, by name."""


def catalogue(objects: Iterable[ObjectModel]) -> dict[str, ObjectModel]:
    return {model.name: model for model in objects}
