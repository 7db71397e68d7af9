"""The HSR's base, arm and head, as one `Arm`."""

import numpy as np

from ...core.pose import Pose
from ...envs.motion.trajectory import Trajectory
from .hsr_session import SHORTEST_MOVE, TRAJECTORY_ACTION, HsrSession
from .interfaces import Collision, Guards, RobotFault, check_force, wait_for
from .pieces import straight_pieces
from .rosbridge import SentGoal

CONTROLLERS = {
    "/omni_base_controller/follow_joint_trajectory": ("odom_x", "odom_y", "odom_t"),
    "/arm_trajectory_controller/follow_joint_trajectory": tuple(
        f"{name}_joint" for name in ("arm_lift", "arm_flex", "arm_roll", "wrist_flex", "wrist_roll")
    ),
    "/head_trajectory_controller/follow_joint_trajectory": ("head_pan_joint", "head_tilt_joint"),
}
JOINTS = tuple(name for names in CONTROLLERS.values() for name in names)
ARRIVAL_TOLERANCE = 0.02


class HsrArm:
    """Odometry starts anywhere, so the base reads zero until `mark_parked`, and is counted from there after.

    ROS has no watchdog: a goal runs on when its sender dies. So none lasts longer than `watchdog` seconds.
    """

    def __init__(self, session: HsrSession, guards: Guards) -> None:
        self._session, self._guards = session, guards
        self._odometry_when_parked: np.ndarray | None = None
        self._in_control = False

    def joints(self) -> np.ndarray:
        joints = self._reported()
        origin = joints[:3] if self._odometry_when_parked is None else self._odometry_when_parked
        return np.concatenate([_rebased(joints[:3], origin, np.zeros(3)), joints[3:]])

    def check(self) -> str:
        self._session.check()
        for name in CONTROLLERS:
            self._session.link.add_action(name, TRAJECTORY_ACTION)
        return "joint states arrive, no emergency stop"

    def enable(self) -> None:
        self.check()
        # Standing still for a moment shows whether the controllers run at once. In turn, they would leave the path.
        ends = [goal.ended for goal in self._run_leg(self.joints(), 0.5, self._session.force())]
        if max(ends) - min(ends) > 0.75:
            raise RobotFault("rosbridge runs goals one at a time. Start it with send_action_goals_in_new_thread:=true.")
        self._in_control = True

    def mark_parked(self) -> None:
        self._session.wait(0.1)
        self._odometry_when_parked = self._reported()[:3]

    def follow(self, trajectory: Trajectory) -> None:
        if not self._in_control:
            raise RobotFault("The HSR is not enabled.")
        force = self._session.force()
        for start, end, seconds_at_top_speed in straight_pieces(trajectory):
            # A cubic from rest to rest peaks at one and a half times its mean speed.
            seconds = max(1.5 * seconds_at_top_speed, SHORTEST_MOVE)
            legs = int(np.ceil(seconds / self._guards.watchdog))
            for target in np.linspace(start, end, legs + 1)[1:]:
                self._run_leg(target, seconds / legs, force)

    def wait(self, seconds: float) -> None:
        self._session.wait(seconds)

    def stop(self) -> None:
        self._in_control = False
        self._session.close()

    close = stop

    def _run_leg(self, end: np.ndarray, seconds: float, first_force: list[float]) -> list[SentGoal]:
        assert self._odometry_when_parked is not None
        positions = np.concatenate([_rebased(end[:3], np.zeros(3), self._odometry_when_parked), end[3:]])
        targets = dict(zip(JOINTS, positions.tolist(), strict=True))
        goals = {
            name: self._session.trajectory({joint: targets[joint] for joint in joints}, seconds)
            for name, joints in CONTROLLERS.items()
        }
        sent = self._session.run(
            goals,
            seconds,
            _gave_up,
            lambda: check_force(self._session.force(), first_force, self._guards.contact_force),
        )
        failure = "The HSR reported a move as done, but stands short of its end. Is it blocked?"
        wait_for(lambda: np.abs(self.joints() - end).max() < ARRIVAL_TOLERANCE, 2, failure)
        return sent

    def _reported(self) -> np.ndarray:
        positions = self._session.positions()
        return np.array([positions[name] for name in JOINTS])


def _gave_up(reason: str) -> RobotFault:
    return Collision(f"The HSR gave up a move ({reason}). It may have met something and made a protective stop.")


def _rebased(place: np.ndarray, old_origin: np.ndarray, new_origin: np.ndarray) -> np.ndarray:
    """The base's x, y and heading in the frame in which `old_origin` reads `new_origin`."""
    shift = Pose.from_rotvec((0, 0, new_origin[2] - old_origin[2])).rotate([*(place - old_origin)[:2], 0])
    turn = (place[2] - old_origin[2] + np.pi) % (2 * np.pi) - np.pi
    return new_origin + np.array([*shift[:2], turn])
