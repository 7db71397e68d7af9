"""PyBullet's own software renderer, for machines with no OpenGL. It has one light and no shadows."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from ..bullet import connect
from ..camera import Intrinsics
from ..mesh import Mesh
from ..pose import Pose
from .scene import (
    FAR,
    GL_FROM_OPENCV,
    NEAR,
    PLAIN_LIGHTING,
    Instance,
    Lighting,
    Rendering,
    clip_from_camera,
    crease_shaded,
)

_OUT_OF_SIGHT = (0, 0, -10 * FAR)
_MAX_FACES = 20_000
_MAX_BODIES = 300


class TinyRenderer:
    name = "pybullet"

    def __init__(self) -> None:
        self._client = connect()
        self._bodies: dict[tuple[Mesh, int], int] = {}
        self._shown: list[int] = []

    def render(
        self,
        instances: Sequence[Instance],
        intrinsics: Intrinsics,
        T_world_camera: Pose,
        lighting: Lighting = PLAIN_LIGHTING,
    ) -> Rendering:
        self._arrange(instances)
        # This renderer samples at pixel corners, and flips its rows afterwards.
        corner_sampled = intrinsics.cropped(0.5, -0.5, intrinsics.width, intrinsics.height)
        projection = np.diag([1, -1, 1, 1]) @ clip_from_camera(corner_sampled) @ GL_FROM_OPENCV
        light = (lighting.lights or PLAIN_LIGHTING.lights)[0]
        *_, rgba, buffer, bodies = self._client.getCameraImage(
            intrinsics.width,
            intrinsics.height,
            (GL_FROM_OPENCV @ T_world_camera.inverse().matrix).T.ravel(),
            projection.T.ravel(),
            lightDirection=list(light.direction),
            lightAmbientCoeff=float(np.mean([lighting.sky, lighting.ground])),
            lightDiffuseCoeff=float(np.sum([np.mean(light.color) for light in lighting.lights])),
            lightSpecularCoeff=0.05,
            renderer=self._client.ER_TINY_RENDERER,
        )
        shape = intrinsics.height, intrinsics.width
        id_of_body = np.zeros(len(self._bodies) + 1, np.uint8)
        id_of_body[self._shown] = np.arange(1, len(instances) + 1)
        ids = id_of_body[np.reshape(bodies, shape)]
        depth = np.where(ids > 0, FAR * NEAR / (FAR - (FAR - NEAR) * np.reshape(buffer, shape).astype(float)), 0)
        color = np.reshape(rgba, (*shape, 4))[..., :3].astype(np.uint8)
        color[ids == 0] = np.multiply(lighting.background, 255)
        return Rendering(color, depth.astype(np.float32), ids)

    def _arrange(self, instances: Sequence[Instance]) -> None:
        for body in self._shown:
            self._client.resetBasePositionAndOrientation(body, _OUT_OF_SIGHT, (0, 0, 0, 1))
        if len(self._bodies) > _MAX_BODIES:
            # Only a reset frees Bullet's shapes and textures.
            self._client.resetSimulation()
            self._bodies.clear()
        self._shown = []
        for index, instance in enumerate(instances):
            key = instance.mesh, sum(earlier.mesh is instance.mesh for earlier in instances[:index])
            if key not in self._bodies:
                self._bodies[key] = self._add_body(instance.mesh.simplified(_MAX_FACES))
            body, pose = self._bodies[key], instance.T_world_mesh
            self._client.resetBasePositionAndOrientation(body, pose.translation, pose.as_quaternion_xyzw())
            self._client.changeVisualShape(body, -1, rgbaColor=[*np.minimum(instance.material.tint, 1), 1])
            self._shown.append(body)

    def _add_body(self, mesh: Mesh) -> int:
        sources, normals, faces = crease_shaded(mesh)
        if mesh.uv is not None and mesh.texture is not None:
            uv, texture = mesh.uv[sources], mesh.texture
        else:
            sources, normals = sources[faces.ravel()], normals[faces.ravel()]
            uv, texture = _texel_per_face(mesh)
            faces = np.arange(faces.size)
        shape = self._client.createVisualShape(
            self._client.GEOM_MESH,
            vertices=mesh.vertices[sources].tolist(),
            indices=faces.ravel().tolist(),
            uvs=uv.tolist(),
            normals=normals.tolist(),
        )
        body = self._client.createMultiBody(baseVisualShapeIndex=shape)
        with TemporaryDirectory() as folder:
            path = Path(folder, "texture.png")
            Image.fromarray(texture).save(path, compress_level=0)
            self._client.changeVisualShape(body, -1, textureUniqueId=self._client.loadTexture(str(path)))
        return body


def _texel_per_face(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Bullet has no vertex colours, so each face points at one texel of its own."""
    side = int(np.ceil(np.sqrt(len(mesh.faces))))
    texels = np.zeros((side * side, 3), np.uint8)
    texels[: len(mesh.faces)] = mesh.vertex_colors[mesh.faces].mean(axis=1)
    rows, columns = np.divmod(np.arange(len(mesh.faces)), side)
    uv = np.column_stack([columns + 0.5, side - rows - 0.5]) / side
    return np.repeat(uv, 3, axis=0), texels.reshape(side, side, 3)
