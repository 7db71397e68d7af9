"""The agent that joins a translator, an estimator and a planner."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from time import perf_counter
from typing import TypeVar

import numpy as np

from ..core.errors import InputError, unknown_name
from ..core.frame import PoseEstimate
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.motion.surroundings import Surroundings
from ..envs.scene import Placement
from ..envs.setup import Setup
from ..envs.spaces import Action, Observation, frame_of, grasp_action, look_again, no_grasp, wanted_of
from ..perception.stages import Estimator, Translator
from .ranked import RankedPlanner
from .stages import Planner, Trace, first_feasible

CONFIDENT = 0.5
_Result = TypeVar("_Result")


class PipelineAgent:
    """It looks again while it has no grasp on a confident pose, and in the end tries its best guess."""

    def __init__(
        self, setup: Setup, estimator: Estimator, planner: Planner, translator: Translator | None = None
    ) -> None:
        self.setup, self.estimator, self.planner, self.translator = setup, estimator, planner, translator
        self.trace = Trace()
        self._last_grasp: Grasp | None = None

    def act(self, observation: Observation) -> Action:
        self.trace = trace = Trace()
        wanted = wanted_of(observation, self.setup.objects)
        surroundings = self._timed("plan", lambda: self.setup.surroundings(observation))
        trace.estimates = self._estimate(observation, surroundings, wanted)
        if isinstance(self.planner, RankedPlanner):
            self.planner.avoid = self._last_grasp if observation["failures"] else None

        asked = [estimate for estimate in trace.estimates if estimate.name in wanted]
        confident = [estimate for estimate in asked if estimate.score >= CONFIDENT]
        guesses = [] if observation["looks_left"] else [[guess] for guess in asked[len(confident) :][:5]]
        trace.cause = "not detected"
        for estimates in filter(None, [confident, *guesses]):
            if (
                grasp := self._timed("plan", lambda estimates=estimates: self._plan(estimates, surroundings))
            ) is not None:
                self._last_grasp = grasp
                return grasp_action(grasp)
        if observation["looks_left"]:
            return look_again()
        self._last_grasp = None
        return no_grasp()

    def camera_pose(self, surroundings: Surroundings) -> Pose:
        return surroundings.T_cell_camera

    def _estimate(self, observation: Observation, seen: Surroundings, wanted: dict[str, int]) -> list[PoseEstimate]:
        frame, translator = replace(frame_of(observation), T_cell_camera=seen.T_cell_camera), self.translator
        if translator is not None:
            frame = self._timed("translate", lambda: translator.translate(frame))
        estimates = self._timed("estimate", lambda: list(self.estimator.estimate(frame, wanted)))
        for estimate in estimates:
            self._check(estimate)
        return sorted(estimates, key=lambda estimate: -estimate.score)

    def _check(self, estimate: PoseEstimate) -> None:
        if not isinstance(estimate, PoseEstimate) or not isinstance(estimate.T_camera_object, Pose):
            raise InputError(f"An estimator returns PoseEstimate(name, Pose(matrix), score) items; got {estimate!r}.")
        if estimate.name not in self.setup.objects:
            raise unknown_name("object", estimate.name, self.setup.objects)
        if not np.isfinite(estimate.T_camera_object.matrix).all():
            raise InputError(f"The estimator gave {estimate.name} a pose that is not finite.")

    def _plan(self, estimates: Sequence[PoseEstimate], surroundings: Surroundings) -> Grasp | None:
        T_cell_camera, trace = self.camera_pose(surroundings), self.trace
        targets = [Placement(estimate.name, T_cell_camera @ estimate.T_camera_object) for estimate in estimates]
        trace.grasp, cause = first_feasible(self.planner.plan(targets, surroundings), surroundings)
        if trace.grasp is not None:
            trace.used, trace.cause = estimates[self._nearest(targets, trace.grasp)], None
        elif trace.used is None:
            trace.used, trace.cause = estimates[0], cause
        return trace.grasp

    def _nearest(self, targets: Sequence[Placement], grasp: Grasp) -> int:
        """Which target a grasp is on: the one whose surface is nearest to the line between its pads."""

        def distance(target: Placement) -> float:
            vertices = self.setup.objects[target.name].simplified(4000).vertices
            offsets = np.abs((grasp.pose.inverse() @ target.T_cell_object).apply(vertices))
            return float(np.linalg.norm(np.maximum(offsets - (0, grasp.opening / 2 - 0.004, 0), 0), axis=1).min())

        return int(np.argmin([distance(target) for target in targets])) if len(targets) > 1 else 0

    def _timed(self, stage: str, work: Callable[[], _Result]) -> _Result:
        start = perf_counter()
        result = work()
        self.trace.seconds[stage] = self.trace.seconds.get(stage, 0.0) + perf_counter() - start
        return result
