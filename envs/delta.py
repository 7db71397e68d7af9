"""The environment in which one step is a small move of the hand, for reinforcement learning."""

from math import dist, isfinite, tanh
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from ..core.errors import InputError, unknown_name
from ..core.grasp import Grasp
from .backend import SUCCESS_HEIGHT, Outcome, Rig
from .base import CellEnv
from .delta_hand import PERIOD, DeltaHand
from .delta_observations import ImageObserver, StateObserver
from .pick import ShakeTest
from .scene import Task
from .setup import Setup
from .spaces import MAX_FAILURES

OBSERVATIONS, REWARDS = ("image", "state"), ("sparse", "dense")
TESTED_HEIGHT = SUCCESS_HEIGHT + 0.01
"""Once a held object has risen this far, it is held and shaken, and judged as any pick is."""

_START_SPREAD, _START_CLEARANCE = 0.05, 0.03


class DeltaEnv(CellEnv):
    """docs/control.md describes the action, the observations and the rewards."""

    metadata: ClassVar[dict[str, Any]] = {**CellEnv.metadata, "render_fps": round(1 / PERIOD)}

    def __init__(
        self,
        task: Task,
        setup: Setup,
        rig: Rig,
        dry_run: bool = False,
        render_mode: str | None = None,
        observation: str = "image",
        reward: str = "sparse",
        image_size: int | tuple[int, int] = 84,
        max_steps: int = 100,
    ) -> None:
        if rig.simulation is None or dry_run:
            rig.backend.close()
            raise InputError("control='delta' is for learning in simulation: it needs backend='sim' and no dry run.")
        for kind, name, valid in (("observation", observation, OBSERVATIONS), ("reward", reward, REWARDS)):
            if name not in valid:
                raise unknown_name(kind, name, valid)
        if max_steps < 1:
            raise InputError(f"max_steps must be 1 or more; got {max_steps}.")
        super().__init__(task, setup, rig, dry_run, render_mode)
        self._simulation, self._world = rig.simulation, rig.simulation.world
        self.hand = DeltaHand(self._world)
        self._observer = (
            StateObserver(self._world, self.hand)
            if observation == "state"
            else ImageObserver(self._simulation, self.hand, image_size)
        )
        self.observation_space = self._observer.space
        self.action_space = spaces.Box(-1, 1, (5,), np.float32)
        self._dense, self._max_steps = reward == "dense", max_steps
        self._steps, self._cleared, self._total, self._over = 0, 0, 0, True
        self._start_heights: dict[int, float] = {}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.begin_episode(seed, options)
        self._cleared, self._total, self._over = 0, sum(self.wanted.values()), False
        self._begin_pick()
        return self._observe(self._centers(), set())[0], {"total": self._total}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        shares = _checked(action)
        if self._over:
            raise ResetNeeded("The episode is over: call reset.")
        self.hand.step(shares)
        self._steps += 1
        centers, held = self._centers(), self._world.held()
        outcome = None
        if any(centers[index][2] - self._start_heights[index] >= TESTED_HEIGHT for index in held):
            outcome = self._test()
            centers, held = self._centers(), self._world.held()
        observation, progress = self._observe(centers, held)
        success, terminated = outcome is not None and outcome.success, self._over
        truncated = not terminated and self._steps >= self._max_steps
        self._over |= truncated
        # The dense reward is never positive but on success, so nothing is gained by lingering.
        reward = float(success) + ((progress - 1) / self._max_steps if self._dense and not success else 0.0)
        info = {"is_success": success, "cleared": self._cleared, "total": self._total}
        return observation, reward, terminated, truncated, info

    def _begin_pick(self) -> None:
        world = self._world
        tops = [pose.apply(world.models[i].mesh.hull_vertices)[:, 2].max() for i, pose in world.poses().items()]
        rng = np.random.default_rng([self._seed or 0, self._episode, self._cleared, self.failures])
        point = np.append(rng.uniform(-_START_SPREAD, _START_SPREAD, 2), max(0.0, *tops) + _START_CLEARANCE)
        self.hand.start(point, min(map(world.center, self._simulation.stage.targets), key=lambda c: dist(c, point)))
        self._simulation.judge.begin(Grasp(self.motion.hand(), self.hand.width))
        self._steps, self._start_heights = 0, {index: center[2] for index, center in self._centers().items()}

    def _test(self) -> Outcome:
        """The hold and shake of every pick. On a table to be cleared, the hand then starts again."""
        self.motion.close()
        self.rig.judge.holding()
        outcome = ShakeTest().test(self.motion, self.rig.judge)
        self._cleared += outcome.success
        self.failures = 0 if outcome.success else self.failures + 1
        self._over = not self.task.clears or self._cleared == self._total or self.failures == MAX_FAILURES
        if not self._over:
            self.wanted = self.rig.stage.after_pick(self.motion, outcome)
            self._begin_pick()
        return outcome

    def _centers(self) -> dict[int, tuple[float, float, float]]:
        return {i: self._world.client.getBasePositionAndOrientation(body)[0] for i, body in self._world.ids.items()}

    def _observe(self, centers: dict[int, tuple[float, float, float]], held: set[int]) -> tuple[Any, float]:
        """The observation, and how far the pick of the nearest target has come, from 0 to 1."""
        tips = self.hand.place[:3]
        target = min(self._simulation.stage.targets, key=lambda index: (index not in held, dist(centers[index], tips)))
        risen = centers[target][2] - self._start_heights[target]
        progress = 0.4 * (1 - tanh(dist(centers[target], tips) / 0.15))
        if target in held:
            progress = 0.6 + 0.4 * min(max(risen / TESTED_HEIGHT, 0.0), 1.0)
        if self.render_mode == "human":
            self.render()
        return self._observer.observe(self.wanted, centers, target, target in held, risen), progress


def _checked(action: Any) -> list[float]:
    try:
        shares = np.asarray(action, dtype=float).reshape(5).tolist()
    except (TypeError, ValueError):
        raise InputError(f"An action is five numbers: steps in x, y, z, yaw and width. Got {action!r}.") from None
    if not isfinite(sum(shares)):
        raise InputError(f"An action must be finite; got {shares}.")
    return [min(max(share, -1.0), 1.0) for share in shares]
