from dataclasses import replace

import numpy as np
import pytest

from graspgym.core import Pose
from graspgym.envs.scene import Placement, Scene
from graspgym.envs.spaces import grasp_action
from graspgym.hardware.boards import GRASPA


def test_a_table_is_cleared_with_each_object_named_and_put_down_gently(emulated, blocks):
    cell = emulated("ur5")
    env = cell.env(scene=replace(blocks.scene, targets=(0, 1)), clears=True)
    env.reset(seed=0)
    observation, _, over, _, info = env.step(grasp_action(blocks.grasp("blue")))
    assert (info["object"], info["success"], over, observation["wanted"].tolist()) == ("blue", True, False, [1, 0])
    _, _, over, _, info = env.step(grasp_action(blocks.grasp("red")))
    assert (info["object"], info["success"], over) == ("red", True, True)
    (last,) = cell.status().objects.values()
    assert last.distance_to(blocks.placements[0].T_cell_object) < 0.005
    assert last.rotation[2, 2] > 0.999


def test_the_camera_overrules_a_gripper_that_only_claims_to_hold(emulated, blocks, monkeypatch):
    env = emulated("ur5").env()
    env.reset(seed=0)
    monkeypatch.setattr(env.rig.backend.devices.gripper, "holding", lambda: True)
    assert not env.step(grasp_action(blocks.grasp("red", (0, 0, 0.045))))[4]["success"]


def test_on_a_sheet_the_outline_tells_twins_apart(emulated, blocks, monkeypatch):
    monkeypatch.setitem(blocks.objects, "twin", replace(blocks.objects["red"], name="twin"))
    T_cell_board = Pose.from_rotvec((0, 0, 0.4), (0.02, 0, 0)) @ Pose.from_translation(-GRASPA.centre)
    placements = blocks.placements[0], Placement("twin", Pose.from_translation((-0.1, -0.05, 0.04)))
    env = emulated("ur5").env(scene=Scene(placements, (0,), T_cell_board=T_cell_board))
    env.reset(seed=0)
    info = env.step(grasp_action(blocks.grasp("red")))[4]
    assert (info["success"], info["hit"]) == (True, ())
    env.reset(seed=0)
    info = env.step(grasp_action(blocks.grasp("red", (-0.16, 0, 0))))[4]
    assert (info["cause"], info["hit"]) == ("wrong object", ("twin",))
    found = env.rig.stage.T_cell_board
    assert found.distance_to(T_cell_board) < 0.003
    assert np.degrees(found.angle_to(T_cell_board)) == pytest.approx(0, abs=0.4)
