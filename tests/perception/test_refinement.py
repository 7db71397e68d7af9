import numpy as np
import pytest

from graspgym.assets import ObjectModel
from graspgym.core import Intrinsics, Pose, PoseEstimate
from graspgym.core.shapes import box
from graspgym.perception.refinement.fitting import Matches, fit_pose, nudged
from graspgym.perception.refinement.refiner import Refined
from graspgym.perception.refinement.table import share_table

CAMERA = Intrinsics(570, 575, 320, 240, 640, 480)
BLOCK = ObjectModel("block", box((0.06, 0.09, 0.12)))
T_CAMERA_TABLE = Pose.look_at((0, -0.8, 0.6), (0, 0, 0)).inverse()


def on_table(x, y, height=0.06):
    return T_CAMERA_TABLE @ Pose.from_rotvec((0, 0, 9 * x + y), (x, y, height))


def matches_at(pose, rng):
    points = BLOCK.mesh.sample(400, rng).points
    return Matches(CAMERA.project(pose.apply(points)), points, np.full(400, 0.003))


def test_a_fit_shrugs_off_outliers_and_knows_that_distance_is_its_weak_point(rng):
    true = on_table(0, 0)
    matches = matches_at(true, rng)
    matches.pixels[:100] += rng.normal(0, 30, (100, 2))
    start = nudged(true, np.zeros(3), np.array([0.1, -0.1, 0.05, 0.005, 0, 0.06]))
    pose, information = fit_pose(matches, start, np.zeros(3), CAMERA)
    assert pose.distance_to(true) < 0.004
    assert pose.angle_to(true) < 0.01
    across, _, along = np.sqrt(np.diag(np.linalg.inv(information))[3:])
    assert along > 10 * across


def test_a_shared_table_corrects_distances_but_leaves_what_is_held_in_the_air(rng):
    truths = [on_table(x, y) for x in (-0.15, 0, 0.15) for y in (-0.1, 0.1)] + [on_table(0.05, 0, height=0.25)]
    refined = []
    for true, error in zip(truths, [0.02, -0.02, -0.02, 0.02, 0.02, -0.02, 0.01], strict=True):
        wrong = Pose.from_translation(true.translation * error) @ true
        _, information = fit_pose(matches_at(true, rng), true, np.zeros(3), CAMERA)
        refined.append(Refined(PoseEstimate("block", wrong), information))
    *resting, held = (each.T_camera_object for each in share_table(refined, {"block": BLOCK}))
    assert np.mean([pose.distance_to(true) for pose, true in zip(resting, truths, strict=False)]) < 0.008
    assert held.matrix == pytest.approx(refined[-1].estimate.T_camera_object.matrix)
