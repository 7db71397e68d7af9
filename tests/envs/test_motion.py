from dataclasses import replace

import numpy as np
import pytest

from graspgym.assets.objects import ObjectModel, catalogue
from graspgym.core import shapes
from graspgym.core.grasp import Grasp
from graspgym.core.pose import Pose
from graspgym.envs import Cell, FixedScenes, Placement, Scene, grasp_action, make_env
from graspgym.envs.motion.gate import Halted, UnsafeMotion
from graspgym.envs.motion.geometry import box_gap
from graspgym.envs.motion.paths import hand_line, joint_path
from graspgym.envs.motion.trajectory import timed

OBJECTS = catalogue(
    [ObjectModel("block", shapes.box((0.04, 0.04, 0.04))), ObjectModel("tower", shapes.box((0.1, 0.1, 0.25)))]
)
SCENE = Scene(
    (
        Placement("block", Pose.from_translation((0.15, 0, 0.02))),
        Placement("tower", Pose.from_translation((-0.1, 0, 0.125))),
    ),
    (0,),
)
GRASP = Grasp(Pose.from_rotvec((np.pi, 0, 0), (0.15, 0, 0.03)), 0.07)


def started(look="clean", dry_run=False, robot="ur5", **changes):
    env = make_env(
        FixedScenes(OBJECTS, [SCENE]), look=look, robot=robot, config=Cell().changed(changes), dry_run=dry_run
    )
    env.reset(seed=0)
    return env


def downwards(x, y, z):
    return Pose.from_rotvec((np.pi, 0, 0), (x, y, z))


def joint_move(env, goal):
    return timed(np.array([env.motion.joints(), goal]), False, env.setup.robot, env.setup.cell.limits)


def refused(env, trajectory, message):
    before = env.motion.joints()
    with pytest.raises(UnsafeMotion, match=message):
        env.motion.gate.follow(trajectory)
    np.testing.assert_array_equal(env.motion.joints(), before)


@pytest.mark.parametrize(
    ("position", "changes", "message"),
    [
        ((0.3, 0, 0.14), {}, "table"),
        ((-0.1, 0, 0.35), {}, "camera saw"),
        ((0.3, 0, 0.3), {"limits.workspace_max": (0.25, 1, 1)}, "workspace"),
        ((0.3, 0, 0.3), {"obstacles": [{"size": (0.1, 0.1, 0.2), "position": (0.3, 0, 0.1)}]}, "obstacle"),
    ],
)
def test_the_gate_refuses_a_path_into(position, changes, message):
    env = started(**changes)
    refused(env, joint_move(env, env.setup.robot.inverse(downwards(*position), env.motion.joints())[0]), message)


def test_the_gate_refuses_bad_trajectories():
    env = started()
    home = env.motion.joints()
    good = joint_move(env, home + np.eye(6)[0] * 0.5)
    refused(env, replace(good, times=good.times / 2), "faster")
    refused(env, replace(good, joints=good.joints + 0.1), "not where it starts")
    refused(env, replace(good, joints=good.joints * np.nan), "limit")
    refused(env, joint_move(env, home + np.eye(6)[5] * 9), "limit")
    refused(env, joint_move(env, home + np.eye(6)[2] * 1.2), "itself")
    env.motion.gate.follow(good)
    np.testing.assert_allclose(env.motion.joints(), good.joints[-1], atol=1e-3)


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_a_fault_stops_the_robot_and_keeps_it_stopped_and_holding(fault, monkeypatch):
    env, stops = started(), []
    env.motion.pick(GRASP)

    def fail(_):
        raise fault

    with monkeypatch.context() as patch:
        patch.setattr(env.rig.backend, "follow", fail)
        patch.setattr(env.rig.backend, "stop", lambda: stops.append(True))
        with pytest.raises(fault):
            env.motion.put_down()
    assert stops == [True]
    for move in (env.motion.open, env.motion.put_down):
        with pytest.raises(Halted):
            move()
    assert env.rig.judge.holding()
    env.motion.gate.resume()
    env.motion.put_down()
    np.testing.assert_allclose(env.rig.simulation.world.center(0), (0.15, 0, 0.02), atol=0.005)


def test_a_dry_run_plans_and_never_moves():
    env = started(dry_run=True)
    home = env.motion.joints()
    assert env.step(grasp_action(GRASP))[-1]["cause"] == "dry run"
    with pytest.raises(UnsafeMotion):
        env.motion.close()
    np.testing.assert_array_equal(env.motion.joints(), home)


def test_a_blocked_line_is_planned_around():
    env = started()
    robot, checker = env.setup.robot, env.motion.gate.checker()
    start = robot.inverse(downwards(-0.3, 0, 0.25), robot.home)[0]
    goal = robot.inverse(downwards(0.1, 0, 0.25), start)[0]
    assert joint_path(checker, start, goal, search=False) is None
    env.motion.move_joints(start)
    env.motion.move_joints(goal)
    np.testing.assert_allclose(env.motion.joints(), goal, atol=1e-3)
    assert not env.rig.backend.touched


@pytest.mark.parametrize("robot", ["ur5", "hsr"])
def test_an_object_is_carried_over_a_tower_and_put_down(robot):
    env = started(robot=robot)
    env.motion.pick(GRASP)
    env.motion.put_down(Pose.from_translation((-0.48, -0.05, -0.18)) @ env.motion.hand())
    np.testing.assert_allclose(env.rig.simulation.world.center(0), (-0.33, -0.05, 0.02), atol=0.005)
    assert env.rig.backend.touched == {0}


def test_a_straight_move_is_straight_and_within_its_limits():
    setup = started().setup
    start = setup.robot.inverse(downwards(0, 0, 0.5), setup.robot.home)[0]
    trajectory = timed(hand_line(setup.robot, start, downwards(0, 0, 0.2)), True, setup.robot, setup.cell.limits)
    path = setup.robot.hands(trajectory.joints)[:, :3, 3]
    assert np.abs(path[:, :2]).max() < 5e-4
    assert trajectory.duration == pytest.approx(0.3 / 0.4 + 0.4 / 2.5)
    assert np.abs(np.diff(path[:, 2]) / np.diff(trajectory.times)).max() == pytest.approx(0.4, rel=0.02)


def test_seeing_the_table_removes_the_calibrations_tilt():
    env = started("realistic", **{"camera.calibration_error_degrees": 1.0})
    true, levelled = env.truth().T_cell_camera, env.motion.gate.surroundings.T_cell_camera
    assert np.abs(env.frame.T_cell_camera.matrix[2] - true.matrix[2]).max() > 0.003
    np.testing.assert_allclose(levelled.matrix[2], true.matrix[2], atol=0.001)


def test_the_box_gap_never_overstates_the_distance(rng):
    corners = np.array(np.meshgrid(*[np.linspace(-1, 1, 5)] * 3)).reshape(3, -1).T
    apart = 0
    for _ in range(200):
        pose = Pose.from_translation(rng.normal(0, 0.15, 3)) @ Pose.random_rotation(rng)
        a, b = rng.uniform(0.01, 0.1, (2, 4)) * (1, 1, 1, 0)
        nearest = np.linalg.norm(np.maximum(np.abs(pose.apply(corners * b[:3])) - a[:3], 0), axis=1).min()
        gap = box_gap(np.eye(4), a, pose.matrix, b, 1.0)
        assert nearest - 0.05 < max(gap, 0) <= nearest + 1e-9
        apart += gap > 0
    assert 20 < apart < 190


def test_a_long_load_is_not_swung_into_what_the_hand_itself_would_clear():
    objects = {**OBJECTS, "bar": ObjectModel("bar", shapes.box((0.26, 0.03, 0.04)))}
    placements = (Placement("bar", Pose.from_translation((0.15, 0, 0.02))), SCENE.objects[1])
    env = make_env(FixedScenes(objects, [Scene(placements, (0,))]), look="clean")
    env.reset(seed=0)
    env.motion.pick(GRASP)
    nearer = Pose.from_translation((-0.09, 0, 0)) @ env.motion.hand()
    with pytest.raises(UnsafeMotion, match="what the hand holds"):
        env.motion.move_hand(nearer)
    env.motion.put_down()
    env.motion.move_hand(nearer)
    assert env.rig.backend.touched == {0}


def test_a_load_is_not_pressed_into_the_table():
    env = started()
    env.motion.pick(GRASP)
    with pytest.raises(UnsafeMotion, match="what the hand holds"):
        env.motion.move_hand(Pose.from_translation((0, 0, -0.187)) @ env.motion.hand())


@pytest.mark.parametrize("height", [0.6, 0.25])
def test_the_hand_keeps_off_a_calibrated_camera_and_its_stand(height):
    env = started(**{"camera.pose": Pose.look_at((0.5, -0.3, 0.6), (0, 0, 0)).matrix.tolist()})
    goal = env.setup.robot.inverse(downwards(0.5, -0.3, height + 0.05), env.motion.joints())[0]
    assert not started().motion.gate.checker().faults(goal)[0]
    refused(env, joint_move(env, goal), "obstacle")
