"""The one place through which every motion passes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from ...core.errors import GraspGymError
from ...core.frame import Frame
from ..backend import Backend, Cause
from ..setup import Setup
from . import geometry
from .collision import Checker, body_of
from .surroundings import Surroundings
from .trajectory import Trajectory

START_TOLERANCE = 0.03
_SPEED_TOLERANCE = 1.05
_FAULTS = {
    geometry.OUTSIDE_WORKSPACE: "leave the workspace box",
    geometry.HITS_FIXTURE: "hit the table or an obstacle",
    geometry.HITS_ITSELF: "make the robot hit itself",
    geometry.HITS_CLOUD: "hit something that the camera saw",
    geometry.LOAD_HITS: "hit something with what the hand holds",
}


class UnsafeMotion(GraspGymError):
    """A motion was refused or given up, and the robot is at rest. It costs the trial only."""

    def __init__(self, cause: Cause, message: str = "") -> None:
        super().__init__(message or f"The motion was refused: {cause}.")
        self.cause: Cause = cause


class Halted(GraspGymError):
    """The robot was stopped by a fault, and stays so until `SafetyGate.resume`."""


class SafetyGate:
    """Checks each motion against the limits, the cell and the last frame, and stops the robot on any fault."""

    def __init__(self, backend: Backend, setup: Setup, dry_run: bool = False) -> None:
        self._backend, self._setup, self.dry_run = backend, setup, dry_run
        self._checker = Checker(body_of(setup))
        self._top_speeds = np.minimum(setup.robot.speeds, setup.cell.limits.joint_speed) * _SPEED_TOLERANCE
        self._fault: BaseException | None = None
        self._touching: Checker | None = None
        """Since the fingers last closed: what they hold, if they still do, and what else there is."""
        self.surroundings: Surroundings | None = None

    def joints(self) -> np.ndarray:
        with self.guard():
            return self._backend.joints()

    def gripper_width(self) -> float:
        with self.guard():
            return self._backend.gripper_width()

    def observe(self) -> Frame:
        """Capture a frame. Motions are checked against it from now on."""
        with self.guard():
            frame = self._backend.capture()
        self.surroundings = Surroundings(self._setup, frame, self.joints(), self.gripper_width())
        self._checker, load = self.surroundings.checker, self._touching and self._touching.load
        self._touching = load and self._checker.carrying(load, self._setup.robot.hand(self.joints()))
        return frame

    def forget(self) -> None:
        """The table has been set anew, so the last frame no longer holds."""
        self._checker, self.surroundings = Checker(self._checker.body), None
        self._touching = None

    def checker(self, straight: bool = False) -> Checker:
        """What a motion that starts now is checked with. Open fingers may back straight away from what they held."""
        checker = self._touching if self._touching and (self._touching.load or straight) else self._checker
        return replace(checker, width=round(self.gripper_width(), 4))

    def follow(self, trajectory: Trajectory) -> None:
        self._allow_motion()
        self._check_limits(trajectory)
        if fault := self.checker(trajectory.straight).path_fault(trajectory.joints):
            raise UnsafeMotion("collision", f"The motion was refused: it would {_FAULTS[fault]}.")
        with self.guard():
            self._backend.follow(trajectory)

    def grip(self, width: float, closing: bool) -> None:
        """Move the fingers. `closing` says that they are meant to take hold of something."""
        self._allow_motion()
        width = min(max(width, 0.0), self._setup.robot.gripper.max_opening)
        if fault := replace(self._checker, width=width, others=np.empty((0, 3))).faults(self.joints())[0]:
            raise UnsafeMotion("collision", f"Moving the fingers was refused: it would {_FAULTS[fault]}.")
        if closing and not (self._touching and self._touching.load):
            self._touching = self.checker().closed_at(self._setup.robot.hand(self.joints()))
        with self.guard():
            self._backend.grip(width, self._setup.grip_force)
        if self._touching and not closing:
            self._touching = replace(self._touching, load=None)

    def wait(self, seconds: float) -> None:
        with self.guard():
            self._backend.wait(seconds)

    def resume(self) -> None:
        """Allow motion again. Call it only on the operator's word."""
        self._fault = None

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Whatever goes wrong inside, Ctrl-C included, stops the robot and halts the gate."""
        try:
            yield
        except UnsafeMotion:
            raise
        except BaseException as fault:
            if self._fault is None:
                self._fault = fault
                with suppress(Exception):
                    self._backend.stop()
            raise

    def _allow_motion(self) -> None:
        if self._fault is not None:
            raise Halted(f"The robot was stopped by {self._fault!r}, and stays so until the operator resumes.")
        if self.dry_run:
            raise UnsafeMotion("dry run", "Nothing moves in a dry run.")

    def _check_limits(self, trajectory: Trajectory) -> None:
        robot, joints, periods = self._setup.robot, trajectory.joints, np.diff(trajectory.times)
        if not robot.within_limits(joints, slack=0.005):
            raise UnsafeMotion("unreachable", "The motion was refused: it would pass a joint's limit.")
        if np.abs(joints[0] - self.joints()).max() > START_TOLERANCE:
            raise UnsafeMotion("collision", "The motion was refused: the robot is not where it starts.")
        too_fast = not (np.abs(np.diff(joints, axis=0)) <= periods[:, None] * self._top_speeds).all()
        if trajectory.straight:
            travel = np.linalg.norm(np.diff(robot.hands(joints)[:, :3, 3], axis=0), axis=1)
            too_fast |= (travel > periods * self._setup.cell.limits.tool_speed * _SPEED_TOLERANCE).any()
        if too_fast:
            raise UnsafeMotion("unreachable", "The motion was refused: it would be faster than the cell's limits.")
