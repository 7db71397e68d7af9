"""The cell as one frame shows it, and the plan for a pick in it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...core.frame import Frame
from ...core.grasp import Grasp
from ...core.pose import Pose
from ..setup import Setup
from .collision import APPROACH, Checker, body_of
from .obstacles import observed_obstacles
from .paths import hand_line, joint_path

Fault = Literal["unreachable", "collision"]

LIFT = 0.18
_HALF_TURN = Pose.from_rotvec((0, 0, np.pi))
_MAX_POSTURES = 10
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class PickPlan:
    """Waypoints in joint space."""

    opening: float
    transit: np.ndarray
    approach: np.ndarray
    lift: np.ndarray


class Surroundings:
    """It knows the cell and what the camera saw, never the true objects."""

    def __init__(self, setup: Setup, frame: Frame, joints: np.ndarray, width: float) -> None:
        points, T_cell_camera = observed_obstacles(frame, setup.cell)
        empty = Checker(body_of(setup), width=width)
        self.setup = setup
        self.frame = replace(frame, T_cell_camera=T_cell_camera)
        """With its camera pose levelled on the table."""
        self.T_cell_camera = T_cell_camera
        self.joints = joints
        self.checker = empty.with_points(empty.off_robot(points, joints))

    @property
    def points(self) -> np.ndarray:
        """What stands on the table, in the cell frame."""
        return self.checker.points

    def clearance(self, T_cell_grasps: np.ndarray, openings: np.ndarray) -> np.ndarray:
        """For poses (n, 4, 4), the room in metres that the open hand has on its approach, up to 2 cm."""
        return self.checker.clearance(T_cell_grasps, openings).min(axis=1)

    def check(self, grasp: Grasp) -> Fault | None:
        """Why the environment would refuse the grasp, or None if it would try it."""
        plan = self.plan(grasp)
        return None if isinstance(plan, PickPlan) else plan

    def plan(self, grasp: Grasp, lift: float = LIFT) -> PickPlan | Fault:
        robot = self.setup.robot
        opening = min(grasp.opening, robot.gripper.max_opening)
        if self.clearance(grasp.pose.matrix[None], np.array([opening]))[0] < _ROUNDING:
            return "collision"
        checker = replace(self.checker, width=opening)
        postures = self._postures(hand := robot.gripper.hand_pose(grasp))
        postures = postures[checker.faults(postures) == 0] if len(postures) else postures
        if not len(postures):
            return "unreachable"
        # Half a turn of the hand would turn the load's box too, so the gate checks that, once it is held.
        closed = replace(checker.closed_at(hand), load=None, extra_margin=_ROUNDING)
        ends, fault = [], "unreachable"
        for posture in _varied(postures):
            lines = self._lines(checker, closed, posture, lift)
            if isinstance(lines, str):
                fault = lines
            elif (transit := joint_path(checker, self.joints, lines[0][0], search=False)) is not None:
                return PickPlan(opening, transit, *lines)
            elif len(ends := [*ends, lines]) == 3:
                break
        for lines in ends[:2]:
            if (transit := joint_path(checker, self.joints, lines[0][0])) is not None:
                return PickPlan(opening, transit, *lines)
        return fault

    def _postures(self, T_cell_hand: Pose) -> np.ndarray:
        """The gripper is symmetric, so half a turn gives the same grasp."""
        robot = self.setup.robot
        postures = np.concatenate(
            [robot.inverse(pose, self.joints) for pose in (T_cell_hand, T_cell_hand @ _HALF_TURN)]
        )
        return postures[np.square((postures - self.joints) / robot.speeds).sum(axis=1).argsort(kind="stable")]

    def _lines(
        self, checker: Checker, closed: Checker, posture: np.ndarray, height: float
    ) -> tuple[np.ndarray, np.ndarray] | Fault:
        robot = self.setup.robot
        hand = robot.hand(posture)
        retreat = hand_line(robot, posture, hand @ Pose.from_translation((0, 0, -APPROACH)))
        lift = hand_line(robot, posture, Pose.from_translation((0, 0, height)) @ hand)
        if retreat is None or lift is None:
            return "unreachable"
        if checker.path_fault(retreat) or closed.path_fault(lift) or replace(closed, width=0.0).path_fault(lift):
            return "collision"
        return retreat[::-1], lift


def _varied(postures: np.ndarray) -> np.ndarray:
    """The best few, and then some from all along the list."""
    if len(postures) <= _MAX_POSTURES:
        return postures
    return postures[np.unique(np.geomspace(1, len(postures), _MAX_POSTURES).astype(int)) - 1]
