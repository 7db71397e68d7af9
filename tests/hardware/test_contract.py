"""What every backend must do alike."""

from contextlib import closing

import numpy as np
import pytest

from graspgym.core import Pose
from graspgym.envs.make import make_env
from graspgym.envs.motion.gate import UnsafeMotion
from graspgym.envs.scene import FixedScenes
from graspgym.envs.spaces import frame_of, grasp_action


@pytest.fixture(params=["sim-ur5", "sim-hsr", "ur5", "ur5e", "hsr-ros1", "hsr-ros2"])
def env(request, blocks):
    if request.param.startswith("sim"):
        env = make_env(FixedScenes(blocks.objects, [blocks.scene]), robot=request.param.removeprefix("sim-"))
    else:
        env = request.getfixturevalue("emulated")(request.param).env()
    with closing(env):
        yield env


def test_a_frame_shows_the_table_and_the_blocks_where_they_are(env):
    observation, _ = env.reset(seed=0)
    assert observation in env.observation_space
    assert observation["wanted"].tolist() == [1, 0]
    assert observation["joints"] == pytest.approx(env.setup.views[0], abs=0.005)
    frame = frame_of(observation)
    for point, strongest in (((0.06, -0.05, 0.08), 0), ((-0.1, -0.05, 0.06), 2), ((0.25, 0.1, 0), None)):
        seen = frame.T_cell_camera.inverse().apply(point)
        u, v = np.rint(frame.intrinsics.project(seen)).astype(int)
        assert np.median(frame.depth[v - 2 : v + 3, u - 2 : u + 3]) == pytest.approx(seen[2], abs=0.012)
        assert strongest is None or frame.color[v, u].argmax() == strongest


def test_the_robot_goes_where_it_is_sent_and_nowhere_unsafe(env, blocks):
    env.reset(seed=0)
    motion = env.motion
    above = env.setup.robot.gripper.hand_pose(blocks.grasp("red", (0, 0, 0.15)))
    motion.move_hand(above, straight=False)
    goal = Pose.from_translation((0.04, 0.02, 0.03)) @ above @ Pose.from_rotvec((0, 0, 0.3))
    motion.move_hand(goal)
    assert motion.hand().distance_to(goal) < 0.002
    assert motion.hand().angle_to(goal) < 0.01
    with pytest.raises(UnsafeMotion):
        motion.move_hand(Pose.from_translation((0, 0, -0.3)) @ goal)
    motion.wait(0.2)
    assert motion.hand().distance_to(goal) < 0.002

    for width in (0.03, 0.07):
        motion.open(width)
        assert motion.gripper_width() == pytest.approx(width, abs=0.002)
    motion.close()
    assert motion.gripper_width() < 0.005
    assert not env.rig.judge.holding()


def test_picks_are_judged_alike(env, blocks):
    for grasp, cause in (
        (blocks.grasp("red"), None),
        (blocks.grasp("blue"), "wrong object"),
        (blocks.grasp("red", (0.1, 0, 0)), "missed"),
    ):
        env.reset(seed=0)
        observation, reward, terminated, _, info = env.step(grasp_action(grasp))
        assert (info["cause"], reward, terminated) == (cause, float(cause is None), True)
        assert info["details"].get("emulator_success", info["success"]) == info["success"]
        assert observation["joints"] == pytest.approx(env.setup.views[0], abs=0.005)
