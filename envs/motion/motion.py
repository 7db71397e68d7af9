"""The robot's skills: moving, gripping, picking up and putting down. All of them go through the safety gate."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from ...core.frame import Frame
from ...core.grasp import Grasp
from ...core.pose import Pose
from ..setup import Setup
from .collision import APPROACH
from .gate import SafetyGate, UnsafeMotion
from .paths import hand_line, joint_path
from .surroundings import LIFT, PickPlan
from .trajectory import timed

_ARRIVED = 2e-3
_RELEASE_HEIGHT = 0.003
_CARRY_CLEARANCE = 0.03


class Motion:
    """Its methods raise `UnsafeMotion` where there is no safe way."""

    def __init__(self, gate: SafetyGate, setup: Setup) -> None:
        self.gate, self.setup = gate, setup
        self._last_pick: PickPlan | None = None

    def observe(self) -> Frame:
        return self.gate.observe()

    def joints(self) -> np.ndarray:
        return self.gate.joints()

    def gripper_width(self) -> float:
        return self.gate.gripper_width()

    def hand(self) -> Pose:
        return self.setup.robot.hand(self.joints())

    def open(self, width: float | None = None) -> None:
        self.gate.grip(self.setup.robot.gripper.max_opening if width is None else width, closing=False)

    def close(self) -> None:
        self.gate.grip(0.0, closing=True)

    def wait(self, seconds: float) -> None:
        self.gate.wait(seconds)

    def move_joints(self, goal: np.ndarray) -> None:
        """By a line in joint space, or around what blocks it."""
        start = self.joints()
        if np.abs(goal - start).max() < _ARRIVED:
            return
        path = joint_path(self.gate.checker(), start, goal)
        if path is None:
            raise UnsafeMotion("collision", f"There is no clear path to the joints {np.round(goal, 3).tolist()}.")
        self._follow_legs(path)

    def move_hand(self, T_cell_hand: Pose, straight: bool = True, seconds: float | None = None) -> float:
        """Returns the time taken by a straight move, which lasts at least `seconds`."""
        if straight:
            return self._follow(self._line(self.joints(), T_cell_hand), True, seconds or 0.0)
        postures = self.setup.robot.inverse(T_cell_hand, self.joints())
        clear = postures[self.gate.checker().faults(postures) == 0] if len(postures) else postures
        if not len(clear):
            raise UnsafeMotion("unreachable", "No clear posture puts the hand there.")
        self.move_joints(clear[0])
        return 0.0

    def plan_pick(self, grasp: Grasp, lift: float = LIFT) -> PickPlan:
        """In the last frame that was observed."""
        if self.gate.surroundings is None:
            raise UnsafeMotion("collision", "Nothing is picked before the table has been observed.")
        self.gate.surroundings.joints = self.joints()
        plan = self.gate.surroundings.plan(grasp, lift)
        if not isinstance(plan, PickPlan):
            raise UnsafeMotion(plan)
        return plan

    def perform(self, plan: PickPlan, on_closed: Callable[[], object] = lambda: None) -> None:
        """Open, approach, close and lift."""
        self.open(plan.opening)
        self._follow_legs(plan.transit)
        self._follow(plan.approach, True)
        self._last_pick = plan
        self.close()
        on_closed()
        self._follow(plan.lift, True)

    def pick(self, grasp: Grasp, lift: float = LIFT) -> None:
        self.perform(self.plan_pick(grasp, lift))

    def put_down(self, T_cell_hand: Pose | None = None) -> None:
        """Lower what is held until the hand is at the pose, by default where it picked; let go and back away."""
        if self._last_pick is None:
            raise UnsafeMotion("unreachable", "Nothing has been picked up.")
        picked = self.setup.robot.hand(self._last_pick.lift[0])
        if T_cell_hand is None:
            self.move_hand(self.setup.robot.hand(self._last_pick.lift[-1]))
        else:
            self._carry(T_cell_hand, picked.translation[2])
        place = Pose.from_translation((0, 0, _RELEASE_HEIGHT)) @ (T_cell_hand or picked)
        self.move_hand(place, seconds=1.0)
        self.open(self._last_pick.opening)
        self.move_hand(place @ Pose.from_translation((0, 0, -APPROACH)))

    def _carry(self, T_cell_goal: Pose, picked_height: float) -> None:
        """Up and across, with the underside of what is held above everything that the camera saw."""
        tallest = self.gate.checker().points[:, 2].max(initial=0)
        height = max(picked_height + tallest, T_cell_goal.translation[2], self.hand().translation[2] - _CARRY_CLEARANCE)
        for pose in (self.hand(), T_cell_goal):
            self.move_hand(Pose.from_parts(pose.rotation, (*pose.translation[:2], height + _CARRY_CLEARANCE)))

    def _line(self, start: np.ndarray, T_cell_hand: Pose) -> np.ndarray:
        path = hand_line(self.setup.robot, start, T_cell_hand)
        if path is None:
            raise UnsafeMotion("unreachable", "The hand can't move there in a straight line.")
        return path

    def _follow_legs(self, path: np.ndarray) -> None:
        for leg in pairwise(path):
            self._follow(np.array(leg), False)

    def _follow(self, path: np.ndarray, straight: bool, seconds: float = 0.0) -> float:
        trajectory = timed(path, straight, self.setup.robot, self.setup.cell.limits, seconds)
        self.gate.follow(trajectory)
        return trajectory.duration
