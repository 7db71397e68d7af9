"""GRASPA's test of a grasp: lift, hold, then turn the hand through its stability trajectory."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.pose import Pose
from .backend import Judge, Outcome
from .motion.gate import UnsafeMotion
from .motion.motion import Motion

_TWISTS = np.radians([45, 0, -45])
_TILT = np.radians(30)


@dataclass(frozen=True)
class GraspaProtocol:
    """Success (S4) is settled by the hold. Stability (S5) is the share of five waypoints reached with the object."""

    lift: float = 0.15
    hold_seconds: float = 5.0
    turn_seconds: float = 2.0

    def test(self, motion: Motion, judge: Judge) -> Outcome:
        motion.wait(self.hold_seconds)
        outcome = judge.verdict(motion)
        stability = self._stability(motion, judge) if outcome.success else 0.0
        return replace(outcome, details={**outcome.details, "stability": stability})

    def _stability(self, motion: Motion, judge: Judge) -> float:
        lifted = motion.hand()
        poses = waypoints(lifted, motion.setup.robot.gripper.reach(motion.gripper_width()))
        reached = 1
        for pose in poses[1:]:
            moved = self._turn(motion, pose)
            if not judge.holding():
                break
            reached += moved
        self._turn(motion, lifted)
        return reached / len(poses)

    def _turn(self, motion: Motion, T_cell_hand: Pose) -> bool:
        """A waypoint that the arm can't safely reach earns nothing, and the rest are still tried."""
        try:
            motion.move_hand(T_cell_hand, seconds=self.turn_seconds)
        except UnsafeMotion:
            return False
        return True


def waypoints(lifted: Pose, reach: float) -> list[Pose]:
    """The lifted hand, three twists about its approach axis, and a tilt towards the table about the pads."""
    pads = Pose.from_translation((0, 0, reach))
    tilts = [lifted @ pads @ Pose.from_rotvec((0, angle, 0)) @ pads.inverse() for angle in (_TILT, -_TILT)]
    downwards = min(tilts, key=lambda pose: pose.rotation[2, 2])
    return [lifted, *(lifted @ Pose.from_rotvec((0, 0, angle)) for angle in _TWISTS), downwards]
