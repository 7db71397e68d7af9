"""Estimators that estimate nothing: true poses with a known error, and poses read from a file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..agents.oracle import TrueEstimator
from ..core.frame import Frame, PoseEstimate
from ..core.pose import Pose


class DisplacedEstimator:
    """True poses, each moved and turned about its object's centre by exactly the given amounts.

    The directions are random, and depend on `seed` alone, so every size of error meets the same ones.
    """

    def __init__(self, env: Any, millimetres: float, degrees: float, seed: Sequence[int]) -> None:
        self._true, self._objects = TrueEstimator(env.truth), env.setup.objects
        self._sizes = np.array([[millimetres / 1000], [np.radians(degrees)]])
        self._rng = np.random.default_rng([*seed, 1])

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        return [self._displaced(true) for true in self._true.estimate(frame, wanted)]

    def _displaced(self, true: PoseEstimate) -> PoseEstimate:
        directions = self._rng.normal(size=(2, 3))
        shift, turn = self._sizes * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        center = self._objects[true.name].mesh.center
        error = Pose.from_rotvec(turn, center + shift) @ Pose.from_translation(-center)
        return replace(true, T_camera_object=true.T_camera_object @ error)


class GivenEstimator:
    """One pose, or none, for the first frame. The agent acts on it whatever its score was."""

    def __init__(self, given: PoseEstimate | None) -> None:
        self._given = given
        self._T_cell_first: Pose | None = None

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        if self._given is None or frame.T_cell_camera is None:
            return []
        # A camera on the robot moves when the agent looks again, and the object does not.
        self._T_cell_first = self._T_cell_first or frame.T_cell_camera
        T_camera_first = frame.T_cell_camera.inverse() @ self._T_cell_first
        return [PoseEstimate(self._given.name, T_camera_first @ self._given.T_camera_object)]
