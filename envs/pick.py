"""The environment in which one step is one pick."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from gymnasium.error import ResetNeeded

from ..core.grasp import Grasp
from ..core.pose import Pose
from .backend import Judge, Outcome, PickProtocol, Rig
from .base import CellEnv
from .motion.gate import UnsafeMotion
from .motion.motion import Motion
from .motion.surroundings import LIFT
from .scene import Task
from .setup import Setup
from .spaces import MAX_FAILURES, MAX_LOOKS, Action, Kind, Observation, action_space, observation_space, read_action


@dataclass(frozen=True)
class ShakeTest:
    """Hold for a second, while the hand jerks up and back, then sideways and back, as hard as the limits allow."""

    lift: float = LIFT
    seconds: float = 1.0
    amplitude: float = 0.02

    def test(self, motion: Motion, judge: Judge) -> Outcome:
        rest, elapsed = motion.hand(), 0.0
        for axis in ((0, 0, 1), (1, 0, 0)):
            for side in (1, -1):
                # If one side is blocked or out of reach, the other serves.
                with suppress(UnsafeMotion):
                    shift = [side * self.amplitude * part for part in axis]
                    elapsed += motion.move_hand(Pose.from_translation(shift) @ rest) + motion.move_hand(rest)
                    break
        motion.wait(max(self.seconds - elapsed, 0.1))
        return judge.verdict(motion)


class PickEnv(CellEnv):
    """docs/environments.md describes the action, the observation and `info`."""

    def __init__(
        self,
        task: Task,
        setup: Setup,
        rig: Rig,
        dry_run: bool = False,
        render_mode: str | None = None,
        protocol: PickProtocol | None = None,
    ) -> None:
        super().__init__(task, setup, rig, dry_run, render_mode)
        self.protocol = protocol or ShakeTest()
        self.observation_space, self.action_space = observation_space(setup), action_space(setup)
        self._total, self._cleared, self._over = 0, 0, True
        self.seconds: dict[str, float] = {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        self.seconds = {}
        self.begin_episode(seed, options)
        self._total, self._cleared, self._over = sum(self.wanted.values()), 0, False
        self.go_to_view()
        return self._look(), {"total": self._total}

    def step(self, action: Action) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        choice = read_action(action)
        if self._over:
            raise ResetNeeded("The episode is over: call reset.")
        with self.motion.gate.guard():
            return self._step(choice)

    def _step(self, choice: Grasp | Kind) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self.seconds, asked = {}, list(self.wanted)
        if choice is Kind.LOOK_AGAIN and self.looks_left:
            self.looks_left -= 1
            # If the way to another viewpoint is blocked, a new frame from this one must do.
            with suppress(UnsafeMotion):
                self.go_to_view(MAX_LOOKS - self.looks_left)
            return self._look(), 0.0, False, False, self._info(Outcome(False), trial=False)
        if isinstance(choice, Grasp):
            outcome = self._pick(choice)
        else:
            outcome = Outcome(False, "no grasp" if choice is Kind.NO_GRASP else "time-out")
        if len(asked) == 1:
            outcome = replace(outcome, object=asked[0])
        return self._after(outcome), float(outcome.success), self._over, False, self._info(outcome, trial=True)

    def _pick(self, grasp: Grasp) -> Outcome:
        judge, motion = self.rig.judge, self.motion
        assert self.frame is not None
        try:
            with self._timed("plan"):
                plan = motion.plan_pick(grasp, self.protocol.lift)
            if motion.gate.dry_run:
                return Outcome(False, "dry run")
        except UnsafeMotion as refusal:
            return Outcome(False, refusal.cause, details={"refused": True})
        with self._timed("motion"):
            judge.begin(grasp, self.frame)
            try:
                motion.perform(plan, judge.holding)
                outcome = self.protocol.test(motion, judge)
            except UnsafeMotion as refusal:
                outcome = Outcome(False, refusal.cause, details={"message": str(refusal)})
            self.wanted = self.rig.stage.after_pick(motion, outcome)
        return outcome

    def _after(self, outcome: Outcome) -> Observation:
        self._cleared += outcome.success
        self.failures, self.looks_left = 0 if outcome.success else self.failures + 1, MAX_LOOKS
        self._over = not self.task.clears or not self.wanted or self.failures == MAX_FAILURES
        self.go_to_view()
        assert self.frame is not None
        # Nobody acts on the last observation, so it repeats the last frame.
        return self.observation_of(self.frame) if self._over else self._look()

    def _look(self) -> Observation:
        with self._timed("capture"):
            observation = self.observe()
        if self.render_mode == "human":
            self.render()
        return observation

    def _info(self, outcome: Outcome, trial: bool) -> dict[str, Any]:
        return {
            "trial": trial,
            "success": outcome.success,
            "is_success": outcome.success,
            "cause": outcome.cause,
            "object": outcome.object,
            "hit": outcome.hit,
            "details": dict(outcome.details),
            "cleared": self._cleared,
            "total": self._total,
        }

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] = perf_counter() - start
