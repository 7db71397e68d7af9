import cv2
import numpy as np
import pytest

from graspgym.assets import ObjectModel
from graspgym.core import Frame, Intrinsics, Pose
from graspgym.core.render.raster import rasterize_depth
from graspgym.core.shapes import box
from graspgym.perception.refinement.fitting import Matches, fit_pose, nudged
from graspgym.perception.refinement.refiner import fit_to_sight
from graspgym.perception.refinement.sight import Sight
from graspgym.perception.refinement.table import share_table

CAMERA = Intrinsics(570, 575, 320, 240, 640, 480)
BLOCK = ObjectModel("block", box((0.06, 0.09, 0.12)))
T_CAMERA_TABLE = Pose.look_at((0, -0.8, 0.6), (0, 0, 0)).inverse()


def on_table(x, y, height=0.06):
    return T_CAMERA_TABLE @ Pose.from_rotvec((0, 0, 9 * x + y + 0.3), (x, y, height))


def coverage(mesh, pose, camera):
    fine = rasterize_depth(mesh, pose, camera.resized(4 * camera.width, 4 * camera.height)) > 0
    return cv2.resize(fine.astype(np.float32), (camera.width, camera.height), interpolation=cv2.INTER_AREA)


def sight_of(pose, hidden_columns=0, mask_scale=1.0, size=1.0):
    """A block `size` times its mesh. The network draws its points in by a tenth, and its mask by `mask_scale`."""
    block, camera = BLOCK.mesh.scaled(size), CAMERA.cropped(*(CAMERA.project(pose.translation) - 64), 128, 128)
    camera = camera.resized(64, 64)
    colors = np.dstack([cv2.GaussianBlur(coverage(block, pose, CAMERA), (0, 0), 0.7)] * 3)
    shown = 12 * cv2.GaussianBlur(coverage(block.scaled(mask_scale), pose, camera), (0, 0), 0.7) - 6
    hiding = np.full_like(shown, -6)
    shown[:, :hidden_columns], hiding[:, : hidden_columns + 1] = -6, 6
    depth = rasterize_depth(block, pose, camera)
    pixels = np.argwhere((depth > 0) & (shown > 0))[::5, ::-1]
    points = 0.9 * pose.inverse().apply(camera.rays(pixels) * depth[pixels[:, 1], pixels[:, 0], None])
    view = Matches.of_points(pixels.astype(float), points, np.full(len(points), 0.004), worth=25)
    return Sight("block", Frame((255 * colors).astype(np.uint8), None, CAMERA), colors, camera, shown, hiding, [view])


def test_a_fit_shrugs_off_outliers_and_knows_that_distance_is_its_weak_point(rng):
    true, points = on_table(0, 0), BLOCK.mesh.sample(400, rng).points
    matches = Matches.of_points(CAMERA.project(true.apply(points)), points, np.full(400, 0.003), worth=25)
    matches.pixels[:100] += rng.normal(0, 30, (100, 2))
    start = nudged(true, np.zeros(3), np.array([0.1, -0.1, 0.05, 0.005, 0, 0.06]))
    pose, information = fit_pose([matches], start, np.zeros(3), CAMERA)
    assert pose.distance_to(true) < 0.004
    assert pose.angle_to(true) < 0.01
    across, _, along = np.sqrt(np.diag(np.linalg.inv(information))[3:])
    assert along > 10 * across


@pytest.mark.parametrize("hidden_columns", [0, 26])
def test_the_outline_sets_the_distance_that_surface_points_get_wrong(hidden_columns):
    true = on_table(0.05, 0.1)
    sight = sight_of(true, hidden_columns)
    assert fit_pose(sight.views, true, np.zeros(3), sight.camera)[0].distance_to(true) > 0.08
    assert fit_to_sight(BLOCK, sight, true, closely=True).T_camera_object.distance_to(true) < 0.012


def test_colour_edges_correct_a_mask_that_is_too_large():
    true = on_table(0.05, 0.1)
    sight = sight_of(true, mask_scale=1.03)
    by_mask, by_edges = (fit_to_sight(BLOCK, sight, true, closely).T_camera_object for closely in (False, True))
    assert by_edges.distance_to(true) < 0.5 * by_mask.distance_to(true)


def test_a_shared_table_corrects_distances_but_leaves_what_is_held_in_the_air():
    truths = [on_table(x, y) for x in (-0.15, 0, 0.15) for y in (-0.1, 0.1)] + [on_table(0.05, 0, height=0.25)]
    sizes = [1.02, 0.98, 0.98, 1.02, 1.02, 0.98, 1]
    alone = [fit_to_sight(BLOCK, sight_of(t, size=size), t, True) for t, size in zip(truths, sizes, strict=True)]
    together = share_table(alone)
    before, after = (
        np.mean([each.T_camera_object.distance_to(true) for each, true in zip(fits[:-1], truths, strict=False)])
        for fits in (alone, together)
    )
    assert after < 0.7 * before
    assert together[-1].T_camera_object.distance_to(truths[-1]) < 0.012
