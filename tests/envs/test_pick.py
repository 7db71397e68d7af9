import hashlib
import pickle
import subprocess
import sys
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from graspgym.assets.objects import ObjectModel, catalogue
from graspgym.core import shapes
from graspgym.core.errors import InputError
from graspgym.core.frame import Frame
from graspgym.core.grasp import Grasp
from graspgym.core.pose import Pose
from graspgym.envs import Cell, FixedScenes, Placement, Scene, frame_of, grasp_action, look_again, make_env, no_grasp

BLOCKS = catalogue(
    ObjectModel(name, shapes.box(size))
    for name, size in {
        "cube": (0.04,) * 3,
        "bar": (0.02, 0.03, 0.1),
        "slab": (0.05, 0.06, 0.03),
        "crate": (0.1,) * 3,
    }.items()
)
SMALL = Cell().changed({"camera.width": 160, "camera.height": 120})

REPLAY = """
import hashlib, pickle, gymnasium as gym, graspgym.envs
from graspgym.agents import make_agent
env = gym.make("graspgym/Graspa-v0", painted=True).unwrapped
agent = make_agent("oracle", env.setup, truth=env.truth)
for episode in EPISODES:
    observation, _ = env.reset(seed=5, options={"episode": episode})
    env.step(agent.act(observation))
ends = [item.T_cell_object.matrix.tobytes() for item in env.truth().objects]
digest = hashlib.sha256(b"".join([observation["color"].tobytes(), observation["depth"].tobytes(), *ends])).hexdigest()
"""


@cache
def graspa():
    return gym.make("graspgym/Graspa-v0", painted=True).unwrapped


@pytest.mark.parametrize("name", ["Graspa", "Trio", "GraspNet", "Packed", "Pile"])
def test_gymnasium_accepts(name):
    env = gym.make(f"graspgym/{name}-v0", objects=BLOCKS, config=SMALL, render_mode="rgb_array").unwrapped
    env.metadata = env.metadata | {"render_modes": ["rgb_array"]}
    check_env(env)
    assert list(env.task.left_out) == ["crate"]


def test_gymnasium_accepts_the_default_environment():
    check_env(graspa(), skip_render_check=True)


def test_unseeded_resets_go_through_the_seeds_episodes():
    env = graspa()
    frames = [env.reset(seed=0)[0], env.reset()[0], env.reset()[0]]
    assert data_equivalence(frames[2], env.reset(seed=0, options={"episode": 2})[0], exact=True)
    assert data_equivalence(frames[1], [env.reset(seed=0), env.reset()][1][0], exact=True)
    assert [frame["wanted"].argmax() for frame in frames] == [0, 1, 2]
    assert not np.array_equal(frames[0]["depth"], env.reset(seed=1)[0]["depth"])


def test_an_episode_replays_exactly_in_another_process_whatever_came_before():
    here = {"EPISODES": [0, 1, 3]}
    exec(REPLAY, here)
    there = subprocess.run(
        [sys.executable, "-c", f"EPISODES = [3]{REPLAY}print(digest)"], capture_output=True, text=True
    )
    assert there.stdout.strip() == here["digest"], there.stderr


def test_nothing_that_an_agent_gets_reveals_a_true_pose():
    env = graspa()

    def all_but_the_images(seed):
        observation, info = env.reset(seed=seed)
        after, *_, step_info = env.step(look_again())
        given = [{key: seen[key] for key in seen if key not in ("color", "depth")} for seen in (observation, after)]
        for seen in given:
            seen["joints"], seen["gripper_width"] = seen["joints"].round(5), seen["gripper_width"].round(5)
        return hashlib.sha256(pickle.dumps(repr((given, info, step_info, env.setup.cell)))).hexdigest()

    assert len({all_but_the_images(seed) for seed in range(3)}) == 1
    assert env.truth().T_cell_camera.distance_to(env.frame.T_cell_camera) > 1e-4
    pickled = pickle.dumps(env.setup)
    assert not any(name in pickled for name in (b"envs.sim", b"envs.scene", b"envs.tasks", b"Generator"))


def test_looking_again_is_limited():
    env = graspa()
    env.reset(seed=0)
    steps = [env.step(look_again()) for _ in range(3)]
    assert [(step[2], step[4]["trial"], step[4]["cause"]) for step in steps] == [
        (False, False, None),
        (False, False, None),
        (True, True, "time-out"),
    ]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(no_grasp())


def test_two_failures_in_a_row_end_a_table():
    cubes = tuple(Placement("cube", Pose.from_translation((x, 0, 0.02))) for x in (0, 0.15))
    env = make_env(FixedScenes(BLOCKS, [Scene(cubes, (0, 1))], clears=True))
    env.reset(seed=0)
    first = grasp_action(Grasp(Pose.from_rotvec((np.pi, 0, 0), (0, 0, 0.03)), 0.07))
    steps = [env.step(action) for action in (no_grasp(), first, first, first)]
    assert [(step[1], step[2], step[0]["wanted"][0]) for step in steps] == [(0, 0, 2), (1, 0, 1), (0, 0, 1), (0, 1, 1)]
    assert (steps[-1][4]["cleared"], steps[-1][4]["total"]) == (1, 2)
    assert {picture.shape for picture in env.clip(80, 5)} == {(60, 80, 3)}


@pytest.mark.parametrize(
    "action",
    [
        None,
        np.zeros(8),
        {"kind": 0},
        no_grasp() | {"kind": 3},
        no_grasp() | {"kind": 0.5},
        no_grasp() | {"position": [0, np.nan, 0]},
        no_grasp() | {"rotation": [0, 0, 0, 1]},
        no_grasp() | {"opening": "wide"},
        no_grasp() | {"opening": [-0.01]},
    ],
)
def test_a_malformed_action_raises_and_costs_nothing(action):
    env = graspa()
    env.reset(seed=0)
    with pytest.raises(InputError, match="An action"):
        env.step(action)
    assert env.step(no_grasp())[-1]["cause"] == "no grasp"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layout": 3}, "0, 1, 2"),
        ({"look": "real"}, "realistic"),
        ({"backend": "gazebo"}, "real, sim"),
        ({"control": "joint"}, "pick, delta"),
        ({"lay_out": 1}, "lay_out"),
        ({"objects": {"crate": BLOCKS["crate"]}}, "narrower than 80 mm"),
    ],
)
def test_bad_arguments_say_what_would_work(arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make("graspgym/Graspa-v0", painted=True, **arguments)


@pytest.mark.parametrize(
    "changes",
    [{"camera.mount": "wrist"}, {"robot.model": "hsr"}, {"camera.fy": 500, "camera.fx": 640, "camera.cx": 290}],
)
def test_clean_depth_lies_on_the_true_object(changes):
    scene = Scene((Placement("crate", Pose.from_translation((0.05, 0, 0.05))),), (0,))
    env = make_env(FixedScenes(BLOCKS, [scene]), look="clean", config=Cell().changed(changes))
    for observation in (env.reset(seed=0)[0], env.step(look_again())[0]):
        frame = frame_of(observation)
        points = frame.T_cell_camera.apply(frame.intrinsics.back_project(frame.depth)[frame.depth > 0])
        crate = points[(np.abs(points[:, :2]) < 0.15).all(axis=1) & (points[:, 2] > 0.002)] - (0.05, 0, 0.05)
        assert len(crate) > 3000
        np.testing.assert_allclose(np.abs(crate).max(axis=1), 0.05, atol=0.001)


def test_a_photograph_without_depth_gets_the_scenes():
    T_cell_camera, camera = Pose.look_at((0, 0, 0.6), (0, 0, 0)), make_env("trio", config=SMALL).setup.intrinsics
    photograph = Frame(np.full((120, 160, 3), 77, np.uint8), None, camera)
    scene = Scene((Placement("crate", Pose.from_translation((0, 0, 0.05))),), (0,), "pin", T_cell_camera, photograph)
    observation, _ = make_env(FixedScenes(BLOCKS, [scene]), look="clean", config=SMALL).reset(seed=0)
    assert (observation["color"] == 77).all()
    assert observation["depth"][60, 80] == pytest.approx(0.5, abs=1e-3)


def test_isolation_keeps_the_target_where_the_layout_has_it():
    alone = gym.make("graspgym/Graspa-v0", painted=True, isolation=True).unwrapped
    for env in (alone, graspa()):
        env.reset(seed=2, options={"episode": 3})
    (only,), truth = alone.truth().objects, graspa().truth()
    assert only.T_cell_object.distance_to(truth.objects[truth.targets[0]].T_cell_object) < 0.002
