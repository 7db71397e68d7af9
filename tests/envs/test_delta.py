from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import graspgym.envs  # noqa: F401
from graspgym.assets.builtin import builtin_objects
from graspgym.core import InputError
from graspgym.envs import Cell
from graspgym.envs.delta_hand import PERIOD
from graspgym.envs.delta_scripted import scripted_action

BRICK = {"objects": builtin_objects(["foam_brick"], painted=True), "control": "delta"}


def make(name="Graspa", **options):
    return closing(gym.make(f"graspgym/{name}-v0", **BRICK | {"observation": "state"} | options).unwrapped)


def roll_out(env, policy, seed=0):
    observation, _ = env.reset(seed=seed)
    rewards, over = [], False
    while not over:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        rewards, over = [*rewards, reward], terminated or truncated
    return rewards, terminated, info


@pytest.mark.filterwarnings("ignore:.*WARN")
@pytest.mark.parametrize(
    ("name", "observation"),
    [
        ("Graspa", "image"),
        ("Graspa", "state"),
        ("Trio", "state"),
        ("GraspNet", "state"),
        ("Packed", "image"),
        ("Pile", "state"),
    ],
)
def test_gymnasiums_checker_passes(name, observation):
    with make(name, observation=observation, image_size=(48, 32)) as env:
        check_env(env, skip_render_check=True, skip_close_check=True)


@pytest.mark.parametrize("robot", ["ur5", "hsr"])
def test_a_scripted_pick_earns_the_sparse_reward_once(robot):
    with make(robot=robot) as env:
        rewards, terminated, info = roll_out(env, scripted_action)
        assert (sum(rewards), rewards[-1], terminated, info["is_success"]) == (1, 1, True, True)
        assert env.rig.simulation.world.center(0)[2] > 0.1


def test_a_table_is_cleared_object_by_object():
    with make("Trio", objects=None, painted=True) as env:
        rewards, terminated, info = roll_out(env, scripted_action)
        assert (sum(rewards), terminated, info["cleared"]) == (3, True, 3)


def test_a_grip_too_weak_for_the_shake_or_fingers_left_open_earn_nothing():
    with make(config=Cell().changed({"gripper.force": 0.1})) as env:
        assert sum(roll_out(env, scripted_action)[0]) == 0
    with make(reward="dense") as env:
        open_rewards, terminated, _ = roll_out(env, lambda state: np.append(scripted_action(state)[:4], 1))
        still_rewards = roll_out(env, lambda state: np.zeros(5))[0]
    assert (len(open_rewards), terminated) == (100, False)
    assert sum(still_rewards) < sum(open_rewards) < 0


def test_the_simulated_hand_keeps_to_the_cells_limits(rng):
    limits = {"limits.tool_speed": 0.2, "limits.joint_speed": 1.0, "limits.workspace_max": (0.1, 1, 1)}
    with make(config=Cell().changed(limits), max_steps=400) as env:
        env.reset(seed=0)
        joints = [env.motion.joints()]
        for action in [(9, 0, 0, 0, 0), (-1, 0, -1, 0, -1), *rng.uniform(-1, 1, (6, 5))]:
            for _ in range(40):
                env.step(action)
                joints.append(env.motion.joints())
        hands = env.setup.robot.hands(joints)[:, :3, 3]
        tips = hands[:, 2] - env.setup.robot.gripper.reach(0.0) - env.setup.robot.gripper.pad_length / 2
    speeds = np.linalg.norm(np.diff(hands, axis=0), axis=1) / PERIOD
    assert speeds[0] <= 2.5 * PERIOD * 1.01
    assert 0.19 < speeds.max() < 0.2 * 1.1
    assert np.abs(np.diff(joints, axis=0)).max() < 1.1 * PERIOD
    assert 0.03 < hands[:, 0].max() <= 0.1
    assert 0 < tips.min() < 0.005


def test_pressing_on_an_object_stops_the_hand_and_does_not_crush_it():
    with make() as env:
        state, _ = env.reset(seed=0)
        world = env.rig.simulation.world
        start = world.center(0)
        for step in range(99):
            state = env.step([3 * state[18], 3 * state[19], -1 if step > 40 else 0, 0, -1])[0]
        assert np.linalg.norm(world.center(0) - start) < 0.03
        assert env.hand.place[2] > start[2]


def test_vector_environments_render_and_reset_themselves():
    with closing(gym.make_vec("graspgym/Graspa-v0", 2, **BRICK, max_steps=3, render_mode="rgb_array")) as envs:
        first, _ = envs.reset(seed=0)
        assert first["color"].shape == (2, 84, 84, 3)
        assert not np.array_equal(*first["depth"])
        assert [envs.step(envs.action_space.sample())[3].all() for _ in range(4)] == [False, False, True, False]
        assert envs.render()[0].shape == (480, 640, 3)


@pytest.mark.filterwarnings("ignore:.*non-interactive")
def test_human_rendering_shows_each_step(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    from matplotlib import pyplot

    with make(render_mode="human") as env:
        env.reset(seed=0)
        (picture,) = pyplot.figure("graspgym").axes[0].images
        before = np.array(picture.get_array())
        env.step([1, 0, 0, 0, 0])
        assert (picture.get_array() != before).any()


@pytest.mark.parametrize("action", [[0, 0, 0], [0, np.nan, 0, 0, 0], "up", None])
def test_a_malformed_action_is_refused(action):
    with make() as env, pytest.raises(InputError, match="An action"):
        env.step(action)


@pytest.mark.parametrize(
    "options", [{"observation": "pixels"}, {"reward": "shaped"}, {"max_steps": 0}, {"imagesize": 9}]
)
def test_a_bad_argument_is_named(options):
    with pytest.raises((InputError, TypeError), match=next(iter(options))):
        make(**options)
