"""pyrender's physically based shading: a second opinion on colour, which no supervised training sees."""

import os
import sys
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..camera import Intrinsics
from ..errors import GraspGymError, missing_extra
from ..mesh import Mesh
from ..pose import Pose
from .scene import FAR, GL_FROM_OPENCV, NEAR, PLAIN_LIGHTING, Instance, Lighting, Rendering, crease_shaded
from .select import OPENGL_HINT, default_renderer


class PbrRenderer:
    name = "pyrender"

    def __init__(self) -> None:
        if default_renderer().name != "opengl":
            raise GraspGymError(f"The shifted look needs OpenGL. {OPENGL_HINT}")
        if sys.platform == "linux":
            os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
        try:
            import pyrender
        except ModuleNotFoundError as error:
            raise missing_extra("The shifted look", "shifted") from error
        self._pyrender: Any = pyrender
        self._canvas: Any = self._pyrender.OffscreenRenderer(1, 1)
        self._meshes: WeakKeyDictionary[Mesh, Any] = WeakKeyDictionary()

    def render(
        self,
        instances: Sequence[Instance],
        intrinsics: Intrinsics,
        T_world_camera: Pose,
        lighting: Lighting = PLAIN_LIGHTING,
    ) -> Rendering:
        pyrender = self._pyrender
        scene = pyrender.Scene(bg_color=[*lighting.background, 1.0], ambient_light=np.array(lighting.sky, float))
        for instance in instances:
            scene.add(self._dressed(instance), pose=instance.T_world_mesh.matrix)
        for light in lighting.lights:
            lamp = pyrender.DirectionalLight(np.divide(light.color, max(light.color)), np.pi * max(light.color))
            scene.add(lamp, pose=Pose.aligning((0, 0, 1), light.direction).matrix)
        # pyrender puts pixel centres at halves.
        lens = intrinsics.fx, intrinsics.fy, intrinsics.cx + 0.5, intrinsics.cy + 0.5
        scene.add(pyrender.IntrinsicsCamera(*lens, NEAR, FAR), pose=T_world_camera.matrix @ GL_FROM_OPENCV)
        self._canvas.viewport_width, self._canvas.viewport_height = intrinsics.width, intrinsics.height
        color, _ = self._canvas.render(scene, pyrender.RenderFlags.SKIP_CULL_FACES)
        # pyrender's depth is multisampled, so it is not at the pixel centres.
        geometry = default_renderer().render(instances, intrinsics, T_world_camera)
        return Rendering(np.array(color), geometry.depth, geometry.ids)

    def _dressed(self, instance: Instance) -> Any:
        if instance.mesh not in self._meshes:
            self._meshes[instance.mesh] = self._converted(instance.mesh)
        converted = self._meshes[instance.mesh]
        surface = converted.primitives[0].material
        surface.baseColorFactor = np.array([*np.minimum(instance.material.tint, 1.0), 1.0])
        surface.roughnessFactor = float((2 / (instance.material.shininess + 2)) ** 0.25)
        surface.metallicFactor = float(min(instance.material.specular, 1.0))
        return converted

    def _converted(self, mesh: Mesh) -> Any:
        pyrender = self._pyrender
        sources, normals, faces = crease_shaded(mesh)
        if mesh.uv is None:
            # pyrender decodes sRGB in textures only.
            paint = {"color_0": (mesh.vertex_colors[sources] / 255) ** 2.2}
        else:
            paint = {"texcoord_0": mesh.uv[sources]}
        material = pyrender.MetallicRoughnessMaterial(baseColorTexture=mesh.texture, alphaMode="OPAQUE")
        primitive = pyrender.Primitive(mesh.vertices[sources], normals, indices=faces, material=material, **paint)
        return pyrender.Mesh([primitive])
