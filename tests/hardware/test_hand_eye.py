import numpy as np
import pytest

from graspgym.assets.robots import make_robot
from graspgym.core import Intrinsics, Pose
from graspgym.hardware.boards import Sighting
from graspgym.hardware.calibration.hand_eye import PoorCalibration, View, offset_joints, solve_hand_eye
from graspgym.hardware.calibration.table import level_table

CAMERA = Intrinsics(612, 608, 325, 236, 640, 480)
ROBOT = make_robot("ur5")
T_CELL_CAMERA = Pose.look_at((0.1, 0.95, 0.75), (0, 0.5, 0))
T_FLANGE_BOARD = Pose.from_rotvec((1.5, 0.1, 0), (0.01, 0, 0.25))
CORNERS = np.array([(x, y, 0) for x in range(-3, 3) for y in range(-2, 2)]) * 0.036


def views_of(rng, count=16, tilt=0.5, offsets=0.0, scale=1.0, slip=0.0):
    views = []
    while len(views) < count:
        turn = Pose.from_rotvec([*rng.uniform(-tilt, tilt, 2), 0]) @ Pose.from_rotvec((0, 0, rng.uniform(-1, 1)))
        aim = Pose.from_translation(rng.uniform((-0.12, -0.1, 0.4), (0.12, 0.1, 0.65))) @ turn
        for joints in ROBOT.inverse(T_CELL_CAMERA @ aim @ T_FLANGE_BOARD.inverse() @ ROBOT.T_flange_hand, ROBOT.home)[
            :1
        ]:
            held = T_FLANGE_BOARD @ Pose.from_rotvec(rng.normal(0, slip, 3))
            T_camera_board = T_CELL_CAMERA.inverse() @ ROBOT.flange(joints + offsets) @ held
            pixels = CAMERA.project(T_camera_board.apply(CORNERS * scale)) + rng.normal(0, 0.15, (len(CORNERS), 2))
            seen = Pose.from_parts(T_camera_board.rotation, T_camera_board.translation / scale)
            views.append(View(joints, Sighting(CORNERS, pixels, seen)))
    return views


def assert_recovered(result):
    assert result.T_mount_camera.distance_to(T_CELL_CAMERA) < 0.001
    assert np.degrees(result.T_mount_camera.angle_to(T_CELL_CAMERA)) < 0.1


def test_joint_offsets_and_a_shrunken_print_are_found_with_the_camera(rng):
    offsets = np.array([0, 0.003, -0.002, 0.002, -0.003, 0])
    result = solve_hand_eye(views_of(rng, offsets=offsets, scale=0.97), ROBOT.flange, CAMERA, offset_joints(ROBOT))
    assert_recovered(result)
    assert result.print_scale == pytest.approx(0.97, abs=0.002)
    assert result.joint_offsets == pytest.approx(offsets, abs=0.001)
    assert result.residual == pytest.approx(0.15 * np.sqrt(2), rel=0.15)


def test_a_view_taken_while_the_arm_moved_is_left_out(rng):
    views = views_of(rng)
    views[5] = View(views[5].joints + 0.02, views[5].sighting)
    result = solve_hand_eye(views, ROBOT.flange, CAMERA, offset_joints(ROBOT))
    assert_recovered(result)
    assert np.flatnonzero(~result.used).tolist() == [5]


@pytest.mark.parametrize(
    ("flaw", "message"),
    [({"count": 6}, "10 good views"), ({"tilt": 0.02}, "one axis"), ({"slip": 0.02}, "can't slip")],
)
def test_a_poor_set_is_refused(rng, flaw, message):
    with pytest.raises(PoorCalibration, match=message):
        solve_hand_eye(views_of(rng, **flaw), ROBOT.flange, CAMERA, offset_joints(ROBOT))


def test_the_wrong_mount_is_refused(rng):
    with pytest.raises(PoorCalibration, match="mounted as the cell file says"):
        solve_hand_eye(
            views_of(rng, count=10), lambda joints: ROBOT.flange(joints).inverse(), CAMERA, offset_joints(ROBOT)
        )


TOUCHES = np.array([(-0.2, -0.2, 0), (0.2, -0.2, 0), (0.2, 0.2, 0), (-0.2, 0.2, 0), (0, 0, 0)])


def test_levelling_puts_the_lowest_fingertips_on_the_table():
    tips = Pose.from_rotvec((0.01, -0.02, 0), (0, 0, 0.012)).apply(TOUCHES)
    T_true_nominal, _ = level_table([np.array([tip + np.array([0, 0.08, 0.004]), tip]) for tip in tips])
    assert T_true_nominal.apply(tips) == pytest.approx(TOUCHES, abs=1e-6)


@pytest.mark.parametrize(
    ("tips", "message"),
    [
        (TOUCHES * (1, 0.05, 1), "one line"),
        (TOUCHES + np.outer([0, 0, 0, 0, 1], [0, 0, 0.01]), "number 5 is 8.0 mm off"),
        (TOUCHES + np.array([0, 0, 0.1]), r"\+100 mm"),
    ],
)
def test_poor_touches_are_refused(tips, message):
    with pytest.raises(PoorCalibration, match=message):
        level_table(list(tips[:, None]))
