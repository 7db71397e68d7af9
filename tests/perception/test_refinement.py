import cv2
import numpy as np
import pytest

from graspgym.assets import ObjectModel
from graspgym.core import Intrinsics, Pose, PoseEstimate
from graspgym.core.render.raster import rasterize_depth
from graspgym.core.shapes import box
from graspgym.perception.refinement.fitting import Matches, fit_pose, nudged
from graspgym.perception.refinement.refiner import Refined, fit_to_sight
from graspgym.perception.refinement.sight import Sight
from graspgym.perception.refinement.table import share_table

CAMERA = Intrinsics(570, 575, 320, 240, 640, 480)
BLOCK = ObjectModel("block", box((0.06, 0.09, 0.12)))
T_CAMERA_TABLE = Pose.look_at((0, -0.8, 0.6), (0, 0, 0)).inverse()


def on_table(x, y, height=0.06):
    return T_CAMERA_TABLE @ Pose.from_rotvec((0, 0, 9 * x + y), (x, y, height))


def matches_at(pose, rng):
    points = BLOCK.mesh.sample(400, rng).points
    return Matches.of_points(CAMERA.project(pose.apply(points)), points, np.full(400, 0.003), worth=25)


def test_a_fit_shrugs_off_outliers_and_knows_that_distance_is_its_weak_point(rng):
    true = on_table(0, 0)
    matches = matches_at(true, rng)
    matches.pixels[:100] += rng.normal(0, 30, (100, 2))
    start = nudged(true, np.zeros(3), np.array([0.1, -0.1, 0.05, 0.005, 0, 0.06]))
    pose, information = fit_pose([matches], start, np.zeros(3), CAMERA)
    assert pose.distance_to(true) < 0.004
    assert pose.angle_to(true) < 0.01
    across, _, along = np.sqrt(np.diag(np.linalg.inv(information))[3:])
    assert along > 10 * across


def test_a_shared_table_corrects_distances_but_leaves_what_is_held_in_the_air(rng):
    truths = [on_table(x, y) for x in (-0.15, 0, 0.15) for y in (-0.1, 0.1)] + [on_table(0.05, 0, height=0.25)]
    refined = []
    for true, error in zip(truths, [0.02, -0.02, -0.02, 0.02, 0.02, -0.02, 0.01], strict=True):
        wrong = Pose.from_translation(true.translation * error) @ true
        _, information = fit_pose([matches_at(true, rng)], true, np.zeros(3), CAMERA)
        refined.append(Refined(PoseEstimate("block", wrong), information))
    *resting, held = (each.T_camera_object for each in share_table(refined, {"block": BLOCK}))
    assert np.mean([pose.distance_to(true) for pose, true in zip(resting, truths, strict=False)]) < 0.008
    assert held.matrix == pytest.approx(refined[-1].estimate.T_camera_object.matrix)


def sight_of(pose, hidden_columns=0):
    """What a perfect network would say of the block's mask, with surface points that are drawn in by a tenth."""
    camera = CAMERA.cropped(*(CAMERA.project(pose.translation) - 64), 128, 128).resized(64, 64)
    depth = rasterize_depth(BLOCK.mesh, pose, camera)
    fine = rasterize_depth(BLOCK.mesh, pose, camera.resized(512, 512)) > 0
    shown = 12 * cv2.GaussianBlur(fine.reshape(64, 8, 64, 8).mean((1, 3), np.float32), (0, 0), 0.7) - 6
    hiding = np.full_like(shown, -6)
    shown[:, :hidden_columns], hiding[:, : hidden_columns + 1] = -6, 6
    v, u = np.nonzero((depth > 0) & (shown > 0))
    pixels = np.column_stack([u, v]).astype(float)
    points = 0.9 * pose.inverse().apply(camera.rays(pixels) * depth[v, u, None])
    return Sight(camera, shown, hiding, [Matches.of_points(pixels, points, np.full(len(u), 0.004), worth=25)])


@pytest.mark.parametrize("hidden_columns", [0, 26])
def test_the_outline_sets_the_distance_that_surface_points_get_wrong(hidden_columns):
    true = on_table(0.05, 0.1)
    sight = sight_of(true, hidden_columns)
    assert fit_pose(sight.views, true, np.zeros(3), sight.camera)[0].distance_to(true) > 0.08
    refined = fit_to_sight(BLOCK, PoseEstimate("block", true), sight)
    assert refined.estimate.T_camera_object.distance_to(true) < 0.015
