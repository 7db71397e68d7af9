from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from graspgym.agents import make_agent
from graspgym.agents.annotated import AnnotatedPlanner
from graspgym.agents.pipeline import PipelineAgent
from graspgym.agents.superquadric import superquadric_grasps
from graspgym.agents.superquadric_fit import Superquadric
from graspgym.assets.objects import ObjectModel
from graspgym.assets.robots.gripper import ROBOTIQ_2F_85
from graspgym.core import Grasp, Pose, shapes
from graspgym.core.frame import PoseEstimate
from graspgym.envs.make import make_env
from graspgym.envs.scene import FixedScenes, Placement, Scene


def cleared(env, agent, seed=0):
    observation, over = env.reset(seed=seed)[0], False
    while not over:
        observation, _, over, _, info = env.step(agent.act(observation))
    return info["cleared"]


@pytest.mark.parametrize("planner", ["superquadric", "annotated"])
def test_true_poses_clear_the_trio(planner):
    with closing(make_env("trio", painted=True)) as env:
        assert cleared(env, make_agent("oracle", env.setup, planner=planner, truth=env.truth)) == 3


def test_a_box_is_closed_on_across_the_faces_that_fit_and_a_cylinder_all_round():
    def closing_axes(half_sizes, exponents):
        shape = Superquadric(Pose.identity(), np.array(half_sizes), np.array(exponents))
        return np.abs(superquadric_grasps(shape, ROBOTIQ_2F_85)[:, :3, 1])

    assert closing_axes((0.02, 0.06, 0.1), (0.1, 0.1))[:, 0].min() > np.cos(np.radians(12))
    around = closing_axes((0.03, 0.03, 0.1), (0.1, 1))
    assert around[:, 2].max() == 0
    assert len(np.unique(around[:, 0].round(3))) > 10
    assert not len(closing_axes((0.06, 0.06, 0.1), (0.1, 1)))


def test_the_first_of_the_users_grasps_that_is_free_is_executed():
    def at(x, flip=np.pi, opening=0.07):
        return Grasp(Pose.from_rotvec((flip, 0, 0), (x, 0, 0.005)), opening)

    from_below, too_narrow, free, better = at(0, flip=0), at(0, opening=0.02), at(0.02), at(0)
    bar = ObjectModel("bar", shapes.box((0.12, 0.04, 0.05)), mass=0.05, grasps=(from_below, too_narrow, free, better))
    placed = Pose.from_rotvec((0, 0, 0.7), (0.05, 0, 0.025))
    for model, picks in ((bar, 1), (replace(bar, grasps=(from_below,)), 0)):
        with closing(make_env(FixedScenes({"bar": model}, [Scene((Placement("bar", placed),), (0,))]))) as env:
            agent = make_agent("oracle", env.setup, planner="annotated", truth=env.truth)
            assert cleared(env, agent) == picks
            assert not picks or agent.trace.grasp.pose.distance_to(placed @ free.pose) < 0.002


def test_a_pose_that_is_inside_the_table_still_picks():
    class TooFar:
        uses_depth = False

        def estimate(self, frame, wanted):
            sunk = Pose.from_translation((0, 0, -0.025))
            return [PoseEstimate("bar", frame.T_cell_camera.inverse() @ sunk, 1.0)]

    from_above = Grasp(Pose.from_rotvec((np.pi, 0, 0), (0, 0, 0.005)), 0.07)
    bar = ObjectModel("bar", shapes.box((0.12, 0.04, 0.05)), mass=0.05, grasps=(from_above,))
    scene = Scene((Placement("bar", Pose.from_translation((0, 0, 0.025))),), (0,))
    with closing(make_env(FixedScenes({"bar": bar}, [scene]))) as env:
        assert cleared(env, PipelineAgent(env.setup, TooFar(), AnnotatedPlanner(env.setup))) == 1
