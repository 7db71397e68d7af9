"""The HSR's gripper: one motor, and a spring in each finger."""

import numpy as np

from .hsr_session import SHORTEST_MOVE, TRAJECTORY_ACTION, HsrSession
from .interfaces import RobotFault

HAND, GRASP = "/gripper_controller/follow_joint_trajectory", "/gripper_controller/grasp"
MOTOR, SPRINGS = "hand_motor_joint", ("hand_l_spring_proximal_joint", "hand_r_spring_proximal_joint")
FINGER_LENGTH, FINGER_GAP = 0.07, 0.0044

_THINNEST_OBJECT = 0.006
_BENT_SPRINGS = 0.05


class HsrHand:
    def __init__(self, session: HsrSession) -> None:
        self._session = session

    def width(self) -> float:
        positions = self._session.positions()
        angles = [positions[MOTOR] + positions[spring] for spring in SPRINGS]
        return max(0.0, FINGER_GAP + FINGER_LENGTH * float(np.sin(angles).sum()))

    def check(self) -> str:
        self._session.link.add_action(HAND, TRAJECTORY_ACTION)
        self._session.link.add_action(GRASP, "tmc_control_msgs/GripperApplyEffort")
        return f"{self.width() * 1000:.0f} mm open"

    def holding(self) -> bool:
        """The action reports a stall on empty air too. But only an object bends the springs with the hand open."""
        positions = self._session.positions()
        return self.width() > _THINNEST_OBJECT and sum(positions[spring] for spring in SPRINGS) > _BENT_SPRINGS

    def enable(self) -> None:
        self.check()

    def move(self, width: float, force: float) -> None:
        if width > 0:
            angle = motor_angle(width)
            seconds = max(1.5 * abs(angle - self._session.positions()[MOTOR]), SHORTEST_MOVE)
            self._session.run({HAND: self._session.trajectory({MOTOR: angle}, seconds)}, seconds, _gave_up)
        else:
            self._session.run({GRASP: {"effort": max(-FINGER_LENGTH * force, -0.99)}}, 2, _gave_up)

    def close(self) -> None:
        self._session.close()


def _gave_up(reason: str) -> RobotFault:
    return RobotFault(f"The HSR's hand gave up ({reason}). The gripper's motor may have a fault.")


def motor_angle(width: float) -> float:
    """With the springs at rest."""
    return float(np.arcsin(np.clip((width - FINGER_GAP) / (2 * FINGER_LENGTH), -1, np.sin(1.2))))
