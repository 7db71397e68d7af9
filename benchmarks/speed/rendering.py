"""An RGB-D frame with instance ids, beside `pybullet.getCameraImage` on the same meshes, textures and camera."""

from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from ...assets.builtin import builtin_objects
from ...core.bullet import connect
from ...core.camera import Intrinsics
from ...core.mesh import Mesh
from ...core.pose import Pose
from ...core.render import Instance, default_renderer
from ...core.shapes import box
from .cases import Comparison, Timing, time_call

OBJECTS = ("banana", "mustard_bottle", "potted_meat_can", "gelatin_box", "foam_brick")
_VGA = Intrinsics(615, 615, 319.5, 239.5, 640, 480)
_T_WORLD_CAMERA = Pose.look_at((0, -0.45, 0.6), (0, 0, 0))
_NEAR, _FAR = 0.05, 3.0


def comparisons(quick: bool) -> Iterator[Comparison]:
    cases = [(5, 640, 480)] if quick else [(5, 640, 480), (1, 640, 480), (20, 640, 480), (5, 320, 240), (5, 1280, 720)]
    for count, width, height in cases:
        focal = _VGA.fx * width / _VGA.width
        yield _compare(count, Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height))


def add_visual(client: Any, mesh: Mesh, folder: Path) -> int:
    """A PyBullet visual shape for `mesh`, from an OBJ file as its users load one."""
    stem = folder / mesh.digest
    if not stem.with_suffix(".obj").exists():
        uv = np.zeros((len(mesh.vertices), 2)) if mesh.uv is None else mesh.uv
        color = mesh.vertex_colors.mean(axis=0).astype(np.uint8)[None, None]
        Image.fromarray(color if mesh.texture is None else mesh.texture).save(stem.with_suffix(".png"))
        stem.with_suffix(".mtl").write_text(f"newmtl paint\nKd 1 1 1\nmap_Kd {stem.name}.png\n")
        with stem.with_suffix(".obj").open("w") as obj:
            obj.write(f"mtllib {stem.name}.mtl\nusemtl paint\n")
            for rows, pattern in (
                (mesh.vertices, "v %f %f %f"),
                (uv, "vt %f %f"),
                (mesh.vertex_normals, "vn %f %f %f"),
            ):
                np.savetxt(obj, rows, pattern)
            np.savetxt(obj, np.repeat(mesh.faces + 1, 3, axis=1), "f %d/%d/%d %d/%d/%d %d/%d/%d")
    return client.createVisualShape(client.GEOM_MESH, fileName=str(stem.with_suffix(".obj")))


def camera_image(client: Any, intrinsics: Intrinsics, T_world_camera: Pose) -> tuple[np.ndarray, ...]:
    """Colour, depth in metres and body ids, the usual way. The principal point is taken to be central."""
    width, height = intrinsics.width, intrinsics.height
    eye, (_, down, forward) = T_world_camera.translation, T_world_camera.rotation.T
    field_of_view = np.degrees(2 * np.arctan(height / 2 / intrinsics.fy))
    view = client.computeViewMatrix(eye, eye + forward, -down)
    projection = client.computeProjectionMatrixFOV(field_of_view, width / height, _NEAR, _FAR)
    _, _, color, buffer, ids = client.getCameraImage(width, height, view, projection, renderer=client.ER_TINY_RENDERER)
    depth = _FAR * _NEAR / (_FAR - (_FAR - _NEAR) * np.reshape(buffer, (height, width)))
    return np.reshape(color, (height, width, 4))[..., :3], depth, np.reshape(ids, (height, width))


def _compare(count: int, intrinsics: Intrinsics) -> Comparison:
    models = islice(cycle(builtin_objects(OBJECTS).values()), count)
    spots = sorted(((0.12 * x, 0.12 * y, 0) for x in range(-2, 3) for y in range(-1, 3)), key=np.linalg.norm)
    scene = [Instance(model.simplified(), Pose.from_translation(at)) for model, at in zip(models, spots, strict=False)]
    scene.append(Instance(box((2, 2, 0.02)), Pose.from_translation((0, 0, -0.01))))
    renderer, client = default_renderer(), connect()
    with TemporaryDirectory() as folder:
        for instance in scene:
            shape = add_visual(client, instance.mesh, Path(folder))
            client.createMultiBody(baseVisualShapeIndex=shape, basePosition=instance.T_world_mesh.translation)
        theirs = time_call(lambda: camera_image(client, intrinsics, _T_WORLD_CAMERA))
        their_depth = camera_image(client, intrinsics, _T_WORLD_CAMERA)[1]
    client.disconnect()
    ours = time_call(lambda: renderer.render(scene, intrinsics, _T_WORLD_CAMERA), 15)
    gap = np.median(np.abs(renderer.render(scene, intrinsics, _T_WORLD_CAMERA).depth - their_depth))
    faces = sum(len(instance.mesh.faces) for instance in scene)
    return Comparison(
        f"frame, {count} objects, {intrinsics.width}×{intrinsics.height}",
        Timing(f"graspgym ({renderer.name})", ours, f"{faces:,} faces"),
        (Timing("pybullet.getCameraImage", theirs, f"depth agrees to {1000 * gap:.1f} mm (median)"),),
        target=5.0 if (count, intrinsics.width) == (5, 640) else 2.0,
    )
