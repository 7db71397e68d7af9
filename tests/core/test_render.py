import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from graspgym.assets import builtin_objects
from graspgym.core import Intrinsics, Mesh, Pose
from graspgym.core.render import Instance, Light, Lighting, default_renderer
from graspgym.core.render.detail import at_scale
from graspgym.core.render.pbr import PbrRenderer
from graspgym.core.render.raster import rasterize_depth
from graspgym.core.render.tiny import TinyRenderer
from graspgym.core.shapes import box, sheet

CAMERA = Intrinsics(300, 340, 141.3, 130.8, 320, 240)
T_WORLD_CAMERA = Pose.look_at((0.1, -0.35, 0.4), (0, 0, 0.05))
FROM_ABOVE = Pose.look_at((0, 0, 0.5), (0, 0, 0), up=(0, 1, 0))


@pytest.fixture(scope="module", params=[default_renderer, TinyRenderer, PbrRenderer])
def renderer(request):
    if request.param is PbrRenderer:
        request.getfixturevalue("opengl")
    return request.param()


def test_back_projected_depth_lies_on_the_mesh(renderer, rng):
    mesh = builtin_objects(["mustard_bottle"])["006_mustard_bottle"].mesh
    pose = Pose.random_rotation(rng)
    rendering = renderer.render([Instance(mesh, pose)], CAMERA, T_WORLD_CAMERA)
    points = (pose.inverse() @ T_WORLD_CAMERA).apply(CAMERA.back_project(rendering.depth)[rendering.ids == 1])
    _, distances, _ = trimesh.proximity.closest_point_naive(mesh.as_trimesh(), rng.choice(points, 25))
    assert len(points) > 1000
    assert distances.max() < 1e-4


def test_colour_ids_and_depth_agree_with_the_rasteriser(renderer):
    red, blue = box((0.1, 0.1, 0.1), (255, 0, 0)), box((0.05, 0.05, 0.05), (0, 0, 255))
    scene = [Instance(red, Pose.identity()), Instance(blue, Pose.from_translation((0.13, 0, 0)))]
    rendering = renderer.render(scene, CAMERA, T_WORLD_CAMERA)
    depth = rasterize_depth(red, T_WORLD_CAMERA.inverse(), CAMERA)
    assert ((depth > 0) != (rendering.ids == 1)).sum() <= 2
    assert np.median(np.abs(depth - rendering.depth)[depth > 0]) < 1e-5
    for index, channel in ((1, 0), (2, 2)):
        bright = np.argwhere(rendering.color[..., channel] > 60 + rendering.color[..., 1].astype(int))
        assert np.allclose(bright.mean(axis=0), np.argwhere(rendering.ids == index).mean(axis=0), atol=0.4)


def test_a_texture_is_the_right_way_round(renderer):
    texture = np.zeros((32, 32, 3), np.uint8)
    texture[:16, :16, 1] = 255
    color = renderer.render([Instance(sheet(0.2, 0.2, texture), Pose.identity())], CAMERA, FROM_ABOVE).color
    row, column = np.argwhere(color[..., 1] > 100).mean(axis=0)
    assert np.allclose((column, row), CAMERA.project((-0.05, -0.05, 0.5)), atol=2)


def test_the_inside_of_an_open_mesh_shows(opengl):
    cube = box((0.1, 0.1, 0.1))
    lidless = replace(cube, faces=cube.faces[2:])
    depth = default_renderer().render([Instance(lidless, Pose.identity())], CAMERA, FROM_ABOVE).depth
    assert depth[131, 141] == pytest.approx(0.55, abs=1e-4)


def test_a_shadow_falls_away_from_the_light(opengl):
    floor = Instance(sheet(1, 1, np.full((4, 4, 3), 200, np.uint8)), Pose.identity(), casts_shadow=False)
    scene = [Instance(box((0.05, 0.05, 0.2)), Pose.identity()), floor]
    lighting = Lighting((Light((-1, 0, 1), (0.6, 0.6, 0.6)),), shadow_softness=0.002)
    color = default_renderer().render(scene, CAMERA, FROM_ABOVE, lighting).color
    lit, shaded = (color[131, round(CAMERA.project((x, 0, 0.5))[0]), 0] for x in (-0.08, 0.08))
    assert shaded < 0.7 * lit


@pytest.mark.skipif(sys.platform != "linux", reason="hides EGL's drivers")
def test_without_opengl_it_falls_back_and_says_how_to_get_it():
    script = "from graspgym.core.render import default_renderer; print(default_renderer().name)"
    hidden = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": "none"}
    result = subprocess.run([sys.executable, "-c", script], env=hidden, capture_output=True, text=True, check=True)
    assert result.stdout == "pybullet\n"
    assert "libegl1" in result.stderr


def test_fewer_faces_keep_a_texture_in_place_across_its_seam():
    turns, heights = np.meshgrid(np.linspace(0, 1, 201), np.linspace(0, 1, 101))
    radii = 0.04 + 0.004 * np.sin(9 * heights)
    points = np.dstack([radii * np.cos(2 * np.pi * turns), radii * np.sin(2 * np.pi * turns), 0.1 * heights])
    grid = np.arange(turns.size).reshape(turns.shape)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    faces = np.concatenate([np.dstack(corners).reshape(-1, 3) for corners in ((a, b, c), (a, c, d))])
    uv = np.dstack([turns, heights]).reshape(-1, 2)
    fine = Mesh(points.round(9).reshape(-1, 3) + 0.0, faces, None, uv, np.zeros((4, 4, 3), np.uint8))
    assert at_scale(fine, 20_000) is fine
    coarse = at_scale(fine, 600)
    assert len(coarse.faces) < len(fine.faces) / 8
    assert np.ptp(coarse.uv[coarse.faces, 0], axis=1).max() < 0.2
    assert np.abs(coarse.uv[:, 1] - coarse.vertices[:, 2] / 0.1).max() < 0.02
