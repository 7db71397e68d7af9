"""What every renderer takes and gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..camera import Intrinsics
from ..mesh import Mesh
from ..pose import Pose

Vector = tuple[float, float, float]

NEAR, FAR = 0.03, 30.0
MAX_INSTANCES = 255
MAX_LIGHTS = 3
GL_FROM_OPENCV = np.diag([1.0, -1, -1, 1])


@dataclass(frozen=True)
class Material:
    tint: Vector = (1.0, 1.0, 1.0)
    """Multiplies the mesh's own colours."""
    specular: float = 0.1
    shininess: float = 30.0


@dataclass(frozen=True, eq=False)
class Instance:
    """A mesh in a scene. Renderers upload each `Mesh` object once, so reuse them."""

    mesh: Mesh
    T_world_mesh: Pose
    material: Material = Material()
    casts_shadow: bool = True


@dataclass(frozen=True)
class Light:
    direction: Vector
    """Towards the light, in the world frame."""
    color: Vector


@dataclass(frozen=True)
class Lighting:
    lights: tuple[Light, ...] = (Light((0.3, -0.4, 0.87), (0.5, 0.5, 0.5)),)
    sky: Vector = (0.6, 0.6, 0.6)
    """Ambient light on surfaces that face the world's +z."""
    ground: Vector = (0.45, 0.45, 0.45)
    """Ambient light on surfaces that face down."""
    shadow_softness: float | None = None
    """Metres of blur in the first light's shadows; None casts none."""
    background: Vector = (0.0, 0.0, 0.0)


PLAIN_LIGHTING = Lighting()


@dataclass(frozen=True, eq=False)
class Rendering:
    color: np.ndarray
    """RGB, uint8."""
    depth: np.ndarray
    """z in metres, float32; 0 where nothing is."""
    ids: np.ndarray
    """uint8: i + 1 where instance i shows, else 0."""


class Renderer(Protocol):
    name: str

    def render(
        self,
        instances: Sequence[Instance],
        intrinsics: Intrinsics,
        T_world_camera: Pose,
        lighting: Lighting = PLAIN_LIGHTING,
    ) -> Rendering:
        """Draw up to `MAX_INSTANCES` instances."""
        ...


def clip_from_camera(intrinsics: Intrinsics) -> np.ndarray:
    """OpenGL's projection for an OpenCV camera, with the image's top row at y = −1."""
    width, height = intrinsics.width, intrinsics.height
    return np.array(
        [
            [2 * intrinsics.fx / width, 0, (2 * intrinsics.cx + 1) / width - 1, 0],
            [0, 2 * intrinsics.fy / height, (2 * intrinsics.cy + 1) / height - 1, 0],
            [0, 0, (FAR + NEAR) / (FAR - NEAR), -2 * FAR * NEAR / (FAR - NEAR)],
            [0, 0, 1, 0],
        ]
    )


def crease_shaded(mesh: Mesh) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Split the vertices on sharp edges, so that a box shades flat and a scan smooth.

    Returns each new vertex's index in `mesh`, its normal, and the new faces.
    """
    flat = mesh.area_vectors / np.maximum(np.linalg.norm(mesh.area_vectors, axis=1, keepdims=True), 1e-30)
    on_crease = np.einsum("fcd,fd->fc", mesh.vertex_normals[mesh.faces], flat) < 0.8
    faces = mesh.faces.copy()
    faces[on_crease] = len(mesh.vertices) + np.arange(on_crease.sum())
    sources = np.concatenate([np.arange(len(mesh.vertices)), mesh.faces[on_crease]])
    return sources, np.concatenate([mesh.vertex_normals, flat[np.nonzero(on_crease)[0]]]), faces
