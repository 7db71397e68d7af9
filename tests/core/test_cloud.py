import numpy as np
import pytest

from graspgym.core import Intrinsics, Pose
from graspgym.core.cloud import depth_normals, depth_points, voxel_thin
from graspgym.core.planes import Plane, find_planes, support_plane
from graspgym.core.render.raster import rasterize_depth
from graspgym.core.shapes import box, joined, sphere

CAMERA = Intrinsics(300, 310, 150, 125, 320, 240)


def moved(mesh, *translation):
    return mesh.transformed(Pose.from_translation(translation))


def test_a_plane_keeps_heights_when_it_is_moved_with_the_points(rng):
    plane, points = Plane.through((1, 2, 3), (0, 3, 4)), rng.normal(size=(20, 3))
    motion = Pose.from_rotvec((0.3, -1, 2), (1, 0, -2))
    assert plane.height((1, 5, 7)) == pytest.approx(5)
    assert plane.transformed(motion).height(motion.apply(points)) == pytest.approx(plane.height(points))
    assert plane.T_frame_plane.inverse().apply(points)[:, 2] == pytest.approx(plane.height(points))


def test_normals_of_a_ball_point_away_from_its_centre():
    centre = np.array([0.1, -0.05, 0.6])
    depth = rasterize_depth(sphere(0.1, segments=96), Pose.from_translation(centre), CAMERA)
    normals = depth_normals(depth, CAMERA, radius=2)
    known = normals.any(axis=2)
    assert not known[depth == 0].any()
    assert known.sum() > 0.85 * np.count_nonzero(depth)
    agreement = np.sum(normals * (CAMERA.back_project(depth) - centre) / 0.1, axis=2)[known]
    assert np.quantile(agreement, 0.05) > np.cos(np.radians(5))


def test_normals_do_not_bend_across_a_step():
    depth = np.full((240, 320), 0.8, np.float32)
    depth[:, 160:] = 0.7
    assert depth_normals(depth, CAMERA)[10:-10, 150:170, 2] == pytest.approx(-1)


def test_thinning_keeps_one_point_in_each_occupied_voxel(rng):
    points = rng.uniform(-1, 1, (5000, 3))
    cells = np.floor(points[voxel_thin(points, 0.5)] / 0.5)
    assert len(cells) == len(np.unique(cells, axis=0)) == 64


def test_the_support_is_the_table_though_the_floor_is_larger(rng):
    things = [moved(box((0.07, 0.07, 0.12)), x, 0, 0.06) for x in (-0.1, 0.02, 0.12)]
    room = joined(moved(box((0.4, 0.35, 0.02)), 0, 0, -0.01), moved(box((4, 2.4, 0.02)), 0, 0.7, -0.7), *things)
    T_table_camera = Pose.look_at((0, -0.45, 0.7), (0, 0, 0))
    depth = rasterize_depth(room, T_table_camera.inverse(), CAMERA)
    depth += (depth > 0) * rng.normal(0, 0.001, depth.shape).astype(np.float32)
    largest = find_planes(depth_points(depth, CAMERA))[0].transformed(T_table_camera)
    table = support_plane(depth, CAMERA).transformed(T_table_camera)
    assert largest.offset == pytest.approx(0.69, abs=0.002)
    assert [*table.normal, table.offset] == pytest.approx([0, 0, 1, 0], abs=0.003)


def test_an_empty_depth_image_has_no_support():
    assert support_plane(np.zeros((240, 320), np.float32), CAMERA) is None
