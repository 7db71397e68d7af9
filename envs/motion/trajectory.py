"""Paths with times."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...assets.robots import Robot
from ..cell import Limits

_PERIOD = 0.02
_MAX_SAMPLES = 200


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One move, along a line in joint space or, if `straight`, a line of the hand."""

    joints: np.ndarray
    """(n, dof), from where the robot is. Between samples the joints move evenly."""
    times: np.ndarray
    straight: bool
    speed: float
    """The top speed: of the hand if `straight`, else of the joint that moves farthest."""
    acceleration: float

    @property
    def duration(self) -> float:
        return float(self.times[-1])

    def at(self, times: np.ndarray) -> np.ndarray:
        return _resampled(self.joints, self.times, times)


def timed(path: np.ndarray, straight: bool, robot: Robot, limits: Limits, seconds: float = 0.0) -> Trajectory:
    """Evenly spaced waypoints as the quickest rest-to-rest trapezoid within the limits of `seconds` or more."""
    rates = np.maximum(np.abs(np.diff(path, axis=0)).max(axis=0) * (len(path) - 1), 1e-9)
    top_speeds = np.minimum(robot.speeds, limits.joint_speed)
    speed, acceleration, length = (top_speeds / rates).min(), limits.joint_acceleration / rates.max(), rates.max()
    if straight:
        ends = robot.hands(path[[0, -1]])[:, :3, 3]
        length = max(float(np.linalg.norm(ends[1] - ends[0])), 1e-9)
        speed = min(speed, limits.tool_speed / length)
        acceleration = min(acceleration, limits.tool_acceleration / length)
    speed = min(speed, np.sqrt(acceleration))
    slowing = max(1.0, max(seconds, _PERIOD) / (1 / speed + speed / acceleration))
    speed, acceleration = speed / slowing, acceleration / slowing**2

    ramp = speed / acceleration
    duration = 1 / speed + ramp
    times = np.linspace(0, duration, min(int(duration / _PERIOD) + 3, _MAX_SAMPLES))
    rising, falling = np.minimum(times, ramp), np.maximum(times - (duration - ramp), 0)
    progress = acceleration * (rising**2 - falling**2) / 2 + speed * (times - rising)
    joints = _resampled(path, np.linspace(0, 1, len(path)), progress)
    return Trajectory(joints, times, straight, float(speed * length), float(acceleration * length))


def _resampled(values: np.ndarray, knots: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(where, knots, column) for column in values.T])
