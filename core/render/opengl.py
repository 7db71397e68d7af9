"""The fast renderer: moderngl without a window, on the GPU or on Mesa."""

import math
import sys
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cv2
import moderngl
import numpy as np
from scipy.spatial import KDTree

from ..camera import Intrinsics
from ..mesh import Mesh
from ..pose import Pose
from .detail import at_scale
from .scene import (
    MAX_LIGHTS,
    NEAR,
    PLAIN_LIGHTING,
    Instance,
    Light,
    Lighting,
    Rendering,
    clip_from_camera,
    crease_shaded,
)

_SHADOW_PIXELS = 512
_SHADOW_FACES = 1000
_ATTRIBUTES = ("in_position", "in_normal", "in_paint")


class _UploadedMesh:
    def __init__(self, context: moderngl.Context, mesh: Mesh) -> None:
        sources, normals, faces = crease_shaded(mesh)
        self.texture = None
        if mesh.uv is None or mesh.texture is None:
            paint = mesh.vertex_colors / 255
        else:
            paint = np.column_stack([mesh.uv[:, 0], 1 - mesh.uv[:, 1], np.zeros(len(mesh.uv))])
            texels = cv2.cvtColor(np.ascontiguousarray(mesh.texture), cv2.COLOR_RGB2RGBA)
            self.texture = context.texture(texels.shape[1::-1], 4, texels)
            self.texture.build_mipmaps(max_level=3)
            self.texture.filter = moderngl.LINEAR_MIPMAP_NEAREST, moderngl.LINEAR
        self._vertices = context.buffer(np.hstack([mesh.vertices[sources], normals, paint[sources]]).astype("f4"))
        self._faces = context.buffer(faces[_spatial_order(mesh.vertices[mesh.faces[:, 0]])])
        self._flags = moderngl.DEPTH_TEST | (moderngl.CULL_FACE if mesh.is_solid else 0)
        self._arrays: dict[int, moderngl.VertexArray] = {}

    def draw(self, program: moderngl.Program) -> None:
        if program.glo not in self._arrays:
            content = [(self._vertices, "3f 3f 3f", *_ATTRIBUTES)]
            self._arrays[program.glo] = program.ctx.vertex_array(program, content, self._faces, skip_errors=True)
        if self.texture is not None:
            self.texture.use(0)
        program.ctx.enable_only(self._flags)
        self._arrays[program.glo].render()


def _spatial_order(points: np.ndarray) -> np.ndarray:
    """Neighbours together, so that a software rasteriser finds shared vertices in its cache."""
    return KDTree(points, leafsize=32, balanced_tree=False).indices


class OpenGLRenderer:
    name = "opengl"

    def __init__(self) -> None:
        settings: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
        self._context = moderngl.create_context(require=330, standalone=True, **settings)
        self._context.gc_mode = "context_gc"
        self.device = str(self._context.info["GL_RENDERER"])
        self._uploads: WeakKeyDictionary[Mesh, _UploadedMesh] = WeakKeyDictionary()
        self._program = cache(self._compile)
        self._framebuffer = lru_cache(maxsize=4)(self._make_framebuffer)
        self._shadow_target = cache(self._make_shadow_target)
        # Drawing the top row first mirrors the winding.
        self._context.front_face = "cw"
        # Release the context, so that any thread can take it.
        self._context.__exit__(None, None, None)

    def render(
        self,
        instances: Sequence[Instance],
        intrinsics: Intrinsics,
        T_world_camera: Pose,
        lighting: Lighting = PLAIN_LIGHTING,
    ) -> Rendering:
        lights = lighting.lights[:MAX_LIGHTS] or (Light((0, 0, 1), (0, 0, 0)),)
        directions = np.array([light.direction for light in lights], dtype=float)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        uniforms = {
            "clip_from_world": (clip_from_camera(intrinsics) @ T_world_camera.inverse().matrix).T,
            "eye": T_world_camera.translation,
            "sky": lighting.sky,
            "ground": lighting.ground,
            "light_directions": directions,
            "light_colors": [light.color for light in lights],
        }
        with self._context:
            self._context.gc()
            casters = [instance for instance in instances if instance.casts_shadow]
            shadows = False
            if lighting.shadow_softness is not None and casters:
                side = _SHADOW_PIXELS if intrinsics.width > _SHADOW_PIXELS / 2 else _SHADOW_PIXELS // 4
                uniforms |= self._draw_shadow_map(casters, directions[0], lighting.shadow_softness, side)
                shadows = True
            programs = [self._program("surface", LIGHTS=len(lights), SHADOWS=int(shadows), TEXTURED=t) for t in (0, 1)]
            for program in programs:
                _set_uniforms(program, uniforms)
            target = self._framebuffer(intrinsics.width, intrinsics.height)
            target.use()
            target.clear()
            for index, instance in enumerate(instances):
                mesh, material = instance.mesh, instance.material
                eye = (T_world_camera.translation - instance.T_world_mesh.translation) @ instance.T_world_mesh.rotation
                distance = math.dist(eye, eye.clip(*mesh.bounds))
                uploaded = self._uploaded(at_scale(mesh, intrinsics.fx / max(distance, NEAR)))
                program = programs[uploaded.texture is not None]
                finish = (*material.tint, index + 1, material.specular, material.shininess, 0, 0)
                _set_uniforms(program, {"world_from_mesh": instance.T_world_mesh.matrix.T, "finish": finish})
                uploaded.draw(program)
            return _read(target, lighting)

    def _draw_shadow_map(
        self, casters: list[Instance], direction: np.ndarray, softness: float, side: int
    ) -> dict[str, Any]:
        centers = np.array([caster.T_world_mesh.apply(caster.mesh.center) for caster in casters])
        radii = np.array([np.linalg.norm(caster.mesh.extents) / 2 for caster in casters])
        middle = (centers.min(axis=0) + centers.max(axis=0)) / 2
        reach = 1.05 * (np.linalg.norm(centers - middle, axis=1) + radii).max()
        T_light_world = Pose.look_at(middle, middle - direction).inverse()
        shadow_from_world = np.diag([1 / reach, 1 / reach, 1 / reach, 1]) @ T_light_world.matrix
        uniforms = {"shadow_from_world": shadow_from_world.T, "shadow_blur": softness / (2 * reach)}
        program = self._program("shadow")
        _set_uniforms(program, uniforms)
        shadow_map, target = self._shadow_target(side)
        target.use()
        target.clear()
        for caster in casters:
            _set_uniforms(program, {"world_from_mesh": caster.T_world_mesh.matrix.T})
            self._uploaded(caster.mesh.simplified(_SHADOW_FACES)).draw(program)
        shadow_map.use(1)
        return uniforms

    def _uploaded(self, mesh: Mesh) -> _UploadedMesh:
        if mesh not in self._uploads:
            self._uploads[mesh] = _UploadedMesh(self._context, mesh)
        return self._uploads[mesh]

    def _compile(self, shader: str, **defines: int) -> moderngl.Program:
        body = (Path(__file__).parent / "shaders" / f"{shader}.glsl").read_text(encoding="utf-8")
        header = "#version 330\n" + "".join(f"#define {name} {value}\n" for name, value in defines.items())
        program = self._context.program(vertex_shader=f"{header}#define VERTEX\n{body}", fragment_shader=header + body)
        if defines.get("SHADOWS"):
            program["shadow_map"] = 1
        return program

    def _make_shadow_target(self, side: int) -> tuple[moderngl.Texture, moderngl.Framebuffer]:
        shadow_map = self._context.depth_texture((side, side))
        shadow_map.repeat_x = shadow_map.repeat_y = False
        return shadow_map, self._context.framebuffer(depth_attachment=shadow_map)

    def _make_framebuffer(self, width: int, height: int) -> moderngl.Framebuffer:
        size, context = (width, height), self._context
        outputs = [context.renderbuffer(size, 4), context.renderbuffer(size, 1, dtype="f4")]
        return context.framebuffer(outputs, context.depth_renderbuffer(size))


def _set_uniforms(program: moderngl.Program, values: dict[str, Any]) -> None:
    for name, value in values.items():
        # The compiler drops uniforms that a variant does not use.
        if isinstance(uniform := program.get(name, None), moderngl.Uniform):
            uniform.write(np.asarray(value, np.float32).tobytes())


def _read(target: moderngl.Framebuffer, lighting: Lighting) -> Rendering:
    width, height = target.size
    rgba, depth = np.empty((height, width, 4), np.uint8), np.empty((height, width), np.float32)
    target.read_into(rgba, components=4)
    target.read_into(depth, components=1, attachment=1, dtype="f4")
    color, ids = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
    if any(lighting.background):
        cv2.add(color, np.multiply([*lighting.background, 0], 255.0), color, (ids == 0).view(np.uint8))
    return Rendering(color, depth, ids)
