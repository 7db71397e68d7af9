from functools import cache

import numpy as np
import pytest

from graspgym.agents import make_agent
from graspgym.agents.candidates import candidates
from graspgym.agents.oracle import TrueEstimator
from graspgym.assets.objects import ObjectModel, catalogue
from graspgym.assets.robots import make_robot
from graspgym.core import shapes
from graspgym.core.errors import InputError
from graspgym.core.frame import PoseEstimate
from graspgym.core.pose import Pose
from graspgym.envs import Cell, make_env
from graspgym.envs.spaces import Kind

SHAPES = catalogue(
    [
        ObjectModel("bar", shapes.box((0.03, 0.04, 0.12), (200, 40, 40)).transformed(Pose.from_translation((1, 2, 3)))),
        ObjectModel("can", shapes.cylinder(0.03, 0.08, (40, 40, 200))),
    ]
)
BIN = [
    {"size": size, "position": (side * x, side * y, 0.04)}
    for size, x, y in (((0.7, 0.01, 0.08), 0, 0.26), ((0.01, 0.5, 0.08), 0.35, 0))
    for side in (-1, 1)
]


@cache
def graspa():
    return make_env("graspa", painted=True)


def play(env, agent, episodes, seed=0):
    results = []
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed, options={"episode": episode})
        over = False
        while not over:
            observation, _, over, _, info = env.step(agent.act(observation))
            results += [info["cause"]] if info["trial"] else []
    return results


class Altered:
    def __init__(self, env, shift=0.0, score=1.0):
        self._true, self._shift, self._score = TrueEstimator(env.truth), Pose.from_translation((shift, 0, 0)), score

    def estimate(self, frame, wanted):
        estimates = self._true.estimate(frame, wanted)
        return [PoseEstimate(found.name, self._shift @ found.T_camera_object, self._score) for found in estimates]


@pytest.mark.parametrize("name", ["oracle", "geometric"])
def test_layout_0_is_picked(name):
    env = graspa()
    assert play(env, make_agent(name, env.setup, truth=env.truth), 5) == [None] * 5


@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("pile", {}),
        ("packed", {"robot.model": "hsr"}),
        ("trio", {"camera.mount": "wrist"}),
        ("pile", {"obstacles": BIN}),
    ],
)
def test_the_oracle_clears_a_table_of_own_objects(task, changes):
    env = make_env(task, objects=SHAPES, config=Cell().changed(changes))
    assert play(env, make_agent("oracle", env.setup, truth=env.truth), 1).count(None) == len(env.scene.objects)


def test_a_pose_far_off_fails():
    env = graspa()
    assert None not in play(env, make_agent("geometric", env.setup, estimator=Altered(env, shift=0.12)), 3)


def test_an_unsure_agent_looks_again_and_then_tries_its_best_guess():
    env = graspa()
    agent, kinds = make_agent("geometric", env.setup, estimator=Altered(env, score=0.2)), []
    observation, _ = env.reset(seed=0)
    for _ in range(3):
        kinds.append((action := agent.act(observation))["kind"])
        observation, reward, *_ = env.step(action)
    assert kinds == [Kind.LOOK_AGAIN, Kind.LOOK_AGAIN, Kind.GRASP]
    assert (reward, agent.trace.used.name) == (1, "011_banana")


@pytest.mark.parametrize(("stage", "cause"), [("estimator", "not detected"), ("planner", "no grasp")])
def test_the_trace_names_the_stage_that_gave_nothing(stage, cause):
    class Empty:
        def estimate(self, *_):
            return []

        plan = estimate

    env = graspa()
    agent = make_agent("geometric", env.setup, **{"estimator": Altered(env), stage: Empty()})
    assert play(env, agent, 1) == ["no grasp"]
    assert agent.trace.cause == cause


def test_centroid_picks_a_lone_object_but_cannot_choose():
    alone = make_env("graspa", painted=True, isolation=True)
    assert play(alone, make_agent("centroid", alone.setup), 5).count(None) >= 3
    assert play(graspa(), make_agent("centroid", graspa().setup), 5).count("wrong object") >= 3


def test_grasps_on_a_box_close_across_its_narrow_sides():
    found = candidates(SHAPES["bar"], make_robot("ur5").gripper)
    firm = found[found.quality > 0.9]
    across = np.abs(firm.poses[:, :3, 1])
    assert len(firm.poses) > 500
    assert set(across.argmax(axis=1)) == {0, 1}
    square = across.max(axis=1) > 0.9999
    np.testing.assert_allclose(firm.widths[square], across[square] @ (0.03, 0.04, 0.12), atol=0.002)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("geometrik", {}, "Did you mean 'geometric'"),
        ("oracle", {}, "needs the truth"),
        ("centroid", {"estimator": "geometric"}, "has no estimator"),
        ("geometric", {"planner": "best"}, "ranked, annotated, superquadric"),
    ],
)
def test_a_bad_choice_says_what_would_work(name, arguments, message):
    with pytest.raises(InputError, match=message):
        make_agent(name, graspa().setup, **arguments)
