"""Low-level control beside panda-gym's pick-and-place: one object, random actions, resets included."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from ...envs.delta_hand import PERIOD
from ...envs.delta_scripted import scripted_action
from .cases import Comparison, Timing, time_call

SIDE = 84


def comparisons(quick: bool) -> Iterator[Comparison]:
    steps = 500 if quick else 3000
    for observation, count, target in (("state", steps, 2.0), ("image", steps // 5, 10.0)):
        label = "state" if observation == "state" else f"{SIDE}×{SIDE} images"
        peer = _panda(observation == "image", count if observation == "state" else count // 10)
        yield Comparison(f"delta step, {label}, 1 object", _ours(observation, count, isolation=True), (peer,), target)
        yield Comparison(f"delta step, {label}, 5 objects", _ours(observation, count, isolation=False), (peer,))
        if observation == "state":
            picking = _ours(observation, count, isolation=True, policy=scripted_action)
            yield Comparison("delta step, state, 1 object, picking, with its 1 s shakes", picking, (peer,))


def _ours(observation: str, steps: int, isolation: bool, policy: Callable[[Any], Any] | None = None) -> Timing:
    options = {"observation": observation, "image_size": SIDE, "isolation": isolation}
    with closing(gym.make("graspgym/Graspa-v0", control="delta", **options)) as env:
        return Timing("graspgym", _seconds_per_step(env, steps, policy), f"{1000 * PERIOD:.0f} ms simulated")


def _panda(images: bool, steps: int) -> Timing:
    import panda_gym  # noqa: F401  # pyright: ignore[reportMissingImports]

    options = {"render_mode": "rgb_array", "renderer": "Tiny", "render_width": SIDE, "render_height": SIDE}
    with warnings.catch_warnings(action="ignore"), closing(gym.make("PandaPickAndPlace-v3", **options)) as env:
        period = env.get_wrapper_attr("sim").dt
        seen = gym.wrappers.AddRenderObservation(env) if images else env
        return Timing("panda-gym", _seconds_per_step(seen, steps), f"{1000 * period:.0f} ms simulated")


def _seconds_per_step(env: gym.Env, steps: int, policy: Callable[[Any], Any] | None = None) -> float:
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, *(env.action_space.shape or ()))).astype(np.float32)

    def roll_out() -> None:
        observation, _ = env.reset(seed=0)
        for action in actions:
            observation, _, terminated, truncated, _ = env.step(action if policy is None else policy(observation))
            if terminated or truncated:
                observation, _ = env.reset()

    return time_call(roll_out, repeats=3) / steps
