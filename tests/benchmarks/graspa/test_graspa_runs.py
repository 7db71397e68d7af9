import json
from contextlib import closing

import numpy as np
import pytest

from graspgym.agents import make_agent
from graspgym.benchmarks import run_suite
from graspgym.benchmarks.graspa.folder import score_folder
from graspgym.benchmarks.graspa.run import score_run
from graspgym.benchmarks.graspa.sighting import find_hand, sight_hand
from graspgym.benchmarks.terminal import print_run
from graspgym.core import Pose
from graspgym.envs import Cell
from graspgym.envs.graspa_protocol import GraspaProtocol, waypoints
from graspgym.envs.make import make_env


def test_a_run_is_scored_from_the_files_that_it_writes(tmp_path, capsys):
    run = run_suite("graspa", protocol="graspa", agent="oracle", painted=True, trials=2, workers=0, out=tmp_path)
    scores = run.summary["graspa"]
    assert scores == json.loads(json.dumps(score_folder(tmp_path / "graspa")))
    layout = scores["layouts"]["0"]
    banana, untried = layout["objects"]["YcbBanana"], layout["objects"]["YcbFoamBrick"]
    assert (layout["mode"], banana["success"], banana["stability"], banana["obstacle_avoidance"]) == (
        "clutter",
        1,
        1,
        1,
    )
    assert 0.02 < banana["quality"] < 1
    assert (banana["composite"], untried["composite"]) == pytest.approx((2 + banana["quality"], 0))
    assert f"GRASPA layout 0 in clutter:\n  {layout['score']:.3f} of 3" in run.report.read_text()
    print_run(run)
    assert f"{layout['score']:.4f} of 3" in capsys.readouterr().out


def test_a_short_reach_and_a_bad_calibration_lower_their_scores(tmp_path):
    cell = Cell().changed({"limits.workspace_max": (1, -0.13, 1.1), "camera.calibration_error": 0.2})
    with closing(make_env("graspa", config=cell, painted=True)) as env:
        scores = score_run(env, [], tmp_path, layout=0, isolation=True, seed=0)
    assert scores["regions"]["2"]["reachability"] > 0 == scores["regions"]["6"]["reachability"]
    assert all(region["calibration"] == 0 for region in scores["regions"].values())
    assert scores["layouts"]["0"]["score"] is None


def test_an_object_lost_on_the_way_lowers_stability_but_was_a_success():
    class Fumbling(GraspaProtocol):
        def _turn(self, motion, T_cell_hand):
            turns.append(T_cell_hand)
            if len(turns) == 3:
                motion.open()
            return super()._turn(motion, T_cell_hand)

    turns = []
    with closing(make_env("graspa", isolation=True, painted=True, protocol=Fumbling(hold_seconds=0.5))) as env:
        observation, _ = env.reset(seed=0)
        info = env.step(make_agent("oracle", env.setup, truth=env.truth).act(observation))[-1]
    assert (info["success"], info["details"]["stability"]) == (True, 3 / 5)


def test_the_waypoints_twist_and_tilt_about_the_pads():
    level = Pose.from_rotvec((0, np.pi / 2, 0), (0, 0, 0.2))
    poses = waypoints(level, reach=0.15)
    assert np.degrees([level.angle_to(pose) for pose in poses]) == pytest.approx([0, 45, 0, 45, 30])
    assert np.array([pose.apply((0, 0, 0.15)) for pose in poses]) == pytest.approx(np.tile((0.15, 0, 0.2), (5, 1)))
    assert [pose.rotation[2, 2] for pose in poses] == pytest.approx([0, 0, 0, 0, -0.5])


def test_depth_finds_the_hand_where_a_marker_would_and_not_where_it_is_absent():
    with closing(make_env("graspa", config=Cell().changed({"camera.calibration_error": 0.02}), painted=True)) as env:
        env.reset(seed=0)
        without_hand, width = env.frame, env.motion.gripper_width()
        env.motion.move_hand(Pose.from_rotvec((np.pi, 0, 0), (0, 0, 0.38)) @ Pose.from_rotvec((0, 0, 1.5)), False)
        expected, marked = env.motion.hand(), sight_hand(env)
        found = find_hand(env.rig.backend.capture(), env.setup, expected, width)
        assert found.distance_to(marked) < 0.004 < 0.01 < expected.distance_to(marked)
        assert find_hand(without_hand, env.setup, expected, width) is None
