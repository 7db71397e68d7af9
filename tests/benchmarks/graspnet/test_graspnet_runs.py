import json

import gymnasium as gym
import numpy as np
import pytest

import graspgym.envs  # noqa: F401
from graspgym.agents import make_agent
from graspgym.benchmarks.cli import main


def test_a_published_scene_is_seen_by_its_own_camera_and_cleared(published):
    env = gym.make("graspgym/GraspNet-v0", folder=published.root, look="clean").unwrapped
    observation, info = env.reset(seed=0)
    assert (observation["depth"].shape, observation["intrinsics"][0, 0], info["total"]) == ((720, 1280), 631.55, 2)
    can = env.truth().objects[0].T_cell_object
    seen = env.truth().T_cell_camera.inverse() @ can
    assert min(seen.distance_to(camera.inverse() @ published.objects[2]) for camera in published.cameras) < 0.002
    agent, over = make_agent("antipodal", env.setup), False
    while not over:
        observation, _, over, _, info = env.step(agent.act(observation))
    assert info["cleared"] == 2
    env.close()


def replayed(published, tmp_path, *views):
    folder = tmp_path / "dump/scene_0100/kinect"
    folder.mkdir(parents=True)
    for view, rows in enumerate(views):
        np.save(folder / f"{view:04}.npy", rows)
    with pytest.raises(SystemExit) as end:
        main(["replay", str(published.root), str(tmp_path / "dump"), "--out", str(tmp_path / "run"), "--workers", "0"])
    return end.value.code


def test_predictions_are_picked_beside_their_ap_and_an_empty_file_is_a_failed_trial(published, tmp_path):
    finger_inside = published.from_above(2, (0, 0, 0.04), width=0.03, score=0.9)
    good = published.from_above(58, (0, 0, 0.02), score=0.5)
    assert not replayed(published, tmp_path, [good, finger_inside], np.zeros((0, 17)))
    picked, empty = map(json.loads, (tmp_path / "run/trials.jsonl").read_text().splitlines())
    assert (picked["success"], picked["object"]) == (True, "graspnet_058")
    assert picked["needed_friction"] < 0.01
    assert (empty["success"], empty["cause"]) == (False, "no grasp")
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["success_rate"] == 0.5
    assert summary["graspnet"]["ap"] == pytest.approx(np.sum(1 / np.arange(2, 51)) / 50 / 2, abs=1e-5)
    assert "seen, kinect" in (tmp_path / "run/report.html").read_text()


def test_a_prediction_for_a_view_that_the_dataset_lacks_names_the_file(published, tmp_path, capsys):
    assert replayed(published, tmp_path, [], [], []) == 1
    assert "0002.xml" in capsys.readouterr().err.replace("\n", "")
