"""Topics and actions over rosbridge, through roslibpy, with the differences between ROS 1 and ROS 2 in one place."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from ...core.errors import missing_extra
from .interfaces import RobotFault, open_socket

try:
    import roslibpy
    from roslibpy.core import RosTimeoutError
    from roslibpy.ros1 import actionlib
except ImportError as error:
    raise missing_extra("The HSR", "hardware") from error

Message = dict[str, Any]


def seconds_of(message: Message) -> float:
    stamp = message["header"]["stamp"]
    return stamp["secs"] + stamp["nsecs"] / 1e9 if "secs" in stamp else stamp["sec"] + stamp["nanosec"] / 1e9


@dataclass
class SentGoal:
    cancel: Callable[[], None]
    succeeded: bool | None = None
    """None until the result has come."""
    explanation: str = ""
    ended: float = 0.0

    def finish(self, succeeded: bool, explanation: str) -> None:
        self.explanation, self.ended, self.succeeded = explanation, time.monotonic(), succeeded


class RosLink:
    """One connection, which is never remade: roslibpy would send what it had queued, however late."""

    def __init__(self, address: str, port: int, version: int, namespace: str, timeout: float) -> None:
        self._version, self._namespace = version, namespace
        hint = "Check the address and the network, and start rosbridge_server's WebSocket on the robot."
        open_socket(address, port, timeout, "the HSR's rosbridge", hint).close()
        self._ros: Any = roslibpy.Ros(address, port)
        self._ros.factory.maxRetries = 0
        self._actions: dict[str, Any] = {}
        try:
            self._ros.run(timeout + 3)
        except RosTimeoutError as error:
            raise RobotFault(f"What listens at {address}:{port} does not answer as rosbridge. {hint}") from error

    def duration(self, seconds: float) -> Message:
        names = ("secs", "nsecs") if self._version == 1 else ("sec", "nanosec")
        return dict(zip(names, divmod(round(seconds * 1e9), 10**9), strict=True))

    def subscribe(self, name: str, kind: str, receive: Callable[[Message], None]) -> roslibpy.Topic:
        """Only the newest message waits at the bridge, so a slow link loses messages and gains no delay."""
        topic = roslibpy.Topic(
            self._ros, self._namespace + name, self._type(kind, "msg"), queue_length=1, reconnect_on_close=False
        )
        topic.subscribe(receive)
        return topic

    @contextmanager
    def listening(self, name: str, kind: str, receive: Callable[[Message], None]) -> Iterator[None]:
        topic = self.subscribe(name, kind, receive)
        try:
            yield
        finally:
            topic.unsubscribe()

    def add_action(self, name: str, kind: str) -> None:
        if name in self._actions:
            return
        path = self._namespace + name
        if self._version == 2:
            self._actions[name] = roslibpy.ActionClient(self._ros, path, self._type(kind, "action"))
            return
        try:
            self._actions[name] = actionlib.ActionClient(self._ros, path, kind + "Action", omit_feedback=True)
        except RosTimeoutError as error:
            raise RobotFault(f"The HSR has no action server at {path}. Are its controllers running?") from error

    def send_goal(self, name: str, goal: Message) -> SentGoal:
        send = _send_ros1_goal if self._version == 1 else _send_ros2_goal
        return send(self._actions[name], goal)

    def close(self) -> None:
        # Never `terminate`: Twisted's reactor can't start again.
        with suppress(RosTimeoutError):
            self._ros.close(timeout=1)

    def _type(self, kind: str, folder: str) -> str:
        return kind if self._version == 1 else kind.replace("/", f"/{folder}/")


def _send_ros1_goal(client: actionlib.ActionClient, message: Message) -> SentGoal:
    goal = actionlib.Goal(client, roslibpy.Message(message))
    sent = SentGoal(goal.cancel)

    def finish(_: object) -> None:
        # The verdict comes on the status topic, before or after the result.
        if goal.is_finished and goal.status and goal.result is not None:
            explanation = goal.result.get("error_string") or goal.status.get("text", "")
            sent.finish(goal.status["status"] == actionlib.GoalStatus.SUCCEEDED, str(explanation))
            client.goals.pop(goal.goal_id, None)

    goal.on("status", finish)
    goal.send(finish)
    return sent


def _send_ros2_goal(client: roslibpy.ActionClient, message: Message) -> SentGoal:
    sent = SentGoal(lambda: client.cancel_goal(goal_id))

    def finish(result: Any) -> None:
        values = result["values"]
        explanation = values.get("error_string", "") if isinstance(values, dict) else str(values)
        sent.finish(result["status"] == roslibpy.GoalStatus.SUCCEEDED, explanation)

    goal_id = client.send_goal(roslibpy.Goal(message), finish, lambda _: None, finish)
    return sent
