"""The connection that the HSR's arm, hand and head camera share, and the robot's latest state."""

import time
from collections.abc import Callable, Mapping
from functools import partial

from .interfaces import STALL_TIMEOUT, RobotFault, wait_for
from .rosbridge import Message, RosLink, SentGoal, seconds_of

JOINT_STATES, BASE_STATE, STOP_BUTTON = "/joint_states", "/omni_base_controller/state", "/runstop_button"
WRENCH = "/wrist_wrench/compensated"
TRAJECTORY_ACTION = "control_msgs/FollowJointTrajectory"
SHORTEST_MOVE = 0.2

_TOPICS = {
    JOINT_STATES: "sensor_msgs/JointState",
    BASE_STATE: "control_msgs/JointTrajectoryControllerState",
    WRENCH: "geometry_msgs/WrenchStamped",
    STOP_BUTTON: "std_msgs/Bool",
}
_LOST_LINK = "Lost the link to the HSR: its joint states have stopped. Check the network and rosbridge."


class HsrSession:
    def __init__(self, connect: Callable[[], RosLink], link_timeout: float) -> None:
        self._connect, self._link_timeout = connect, link_timeout
        self._link: RosLink | None = None
        self._latest: dict[str, tuple[Message, float]] = {}
        self._goals: list[SentGoal] = []

    @property
    def link(self) -> RosLink:
        if self._link is None:
            link, self._latest = self._connect(), {}
            self._link = link
            for name, kind in _TOPICS.items():
                link.subscribe(name, kind, partial(_remember, self._latest, name))
            failure = f"The HSR is silent on {JOINT_STATES}, {BASE_STATE} or {WRENCH}. Check `ros` and `namespace`."
            wait_for(lambda: self._latest.keys() >= {JOINT_STATES, BASE_STATE, WRENCH}, self._link_timeout + 3, failure)
        return self._link

    def positions(self) -> dict[str, float]:
        joints, base = self._message(JOINT_STATES), self._message(BASE_STATE)
        # ROS 2 renamed `actual` to `feedback`, and for some releases sends both.
        places = base.get("actual", {}).get("positions") or base["feedback"]["positions"]
        return dict(zip([*joints["name"], *base["joint_names"]], [*joints["position"], *places], strict=True))

    def force(self) -> list[float]:
        return [self._message(WRENCH)["wrench"]["force"][axis] for axis in "xyz"]

    def now(self) -> float:
        return seconds_of(self._message(JOINT_STATES))

    def check(self) -> None:
        self.positions()
        if STOP_BUTTON in self._latest and self._latest[STOP_BUTTON][0]["data"]:
            raise RobotFault("The HSR is in an emergency stop. Release the button, and let its controllers start.")

    def wait(self, seconds: float) -> None:
        end = self.now() + seconds
        wait_for(lambda: self.check() or self.now() >= end, 3 * seconds + STALL_TIMEOUT, "The HSR's clock is stuck.")

    def run(
        self,
        goals: Mapping[str, Message],
        seconds: float,
        on_failure: Callable[[str], RobotFault],
        watch: Callable[[], None] = lambda: None,
    ) -> list[SentGoal]:
        """Send the goals together, and return once all have succeeded and a later state has come."""
        self.check()
        self._goals = sent = [self.link.send_goal(name, goal) for name, goal in goals.items()]

        def finished() -> bool:
            self.check()
            watch()
            if failed := next((goal for goal in sent if goal.succeeded is False), None):
                self._await_state()
                raise on_failure(failed.explanation or "no reason given")
            return all(goal.succeeded for goal in sent)

        wait_for(finished, 3 * seconds + STALL_TIMEOUT, "The HSR does not finish a goal. Are its controllers running?")
        self._await_state()
        return sent

    def trajectory(self, targets: Mapping[str, float], seconds: float) -> Message:
        """From rest to rest. Every controller then draws the same cubic, so the joints keep to one straight line."""
        point = {
            "positions": list(targets.values()),
            "velocities": [0.0] * len(targets),
            "time_from_start": self.link.duration(seconds),
        }
        return {"trajectory": {"joint_names": list(targets), "points": [point]}}

    def close(self) -> None:
        """Cancel what is running, and disconnect. A hand that has closed keeps its grip."""
        link, self._link = self._link, None
        for goal in self._goals:
            if goal.succeeded is None:
                goal.cancel()
        self._goals = []
        if link:
            link.close()

    def _await_state(self) -> None:
        since = time.monotonic()

        def renewed() -> bool:
            self.check()
            return min(self._latest[JOINT_STATES][1], self._latest[BASE_STATE][1]) > since

        wait_for(renewed, self._link_timeout + 1, _LOST_LINK)

    def _message(self, name: str) -> Message:
        def recent() -> bool:
            return time.monotonic() - self._latest[name][1] < self._link_timeout

        _ = self.link
        # Perception may have kept roslibpy's thread from running, so it gets a moment to catch up.
        wait_for(recent, 0.25, _LOST_LINK)
        return self._latest[name][0]


def _remember(latest: dict[str, tuple[Message, float]], name: str, message: Message) -> None:
    latest[name] = message, time.monotonic()
