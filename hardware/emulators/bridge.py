"""The server's side of rosbridge's protocol: subscriptions, and actions in the styles of ROS 1 and ROS 2."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field

from websockets.asyncio.server import ServerConnection, broadcast, serve
from websockets.exceptions import ConnectionClosed

from ..drivers.rosbridge import Message
from .plant import Plant
from .serving import Ports


@dataclass(eq=False)
class Goal:
    request: Message
    cancelled: bool = False


Action = Callable[[Goal], Awaitable[str]]
"""Carries a goal out. Returns why it gave up, or nothing if it succeeded."""


@dataclass
class _Client:
    connection: ServerConnection
    topics: set[str] = field(default_factory=set)


class Bridge:
    def __init__(self, plant: Plant, version: int, actions: dict[str, Action]) -> None:
        self._plant, self._version = plant, version
        self._prefix = "/hsrb" if version == 1 else ""
        self._actions = {self._prefix + name: action for name, action in actions.items()}
        self._clients: list[_Client] = []
        self._goals: dict[str, Goal] = {}
        self._one_at_a_time = asyncio.Lock()

    async def serve(self, ports: Ports, port: int) -> None:
        self._ports = ports
        self._server = await serve(self._talk, ports.address, port, compression=None, ping_interval=None)
        if self._version == 1:
            ports.spawn(self._announce_servers())

    def wanted(self, topic: str) -> bool:
        return any(self._prefix + topic in client.topics for client in self._clients)

    def publish(self, topic: str, message: Message) -> None:
        self._publish(self._prefix + topic, message)

    def header(self, seconds: float) -> Message:
        names = ("secs", "nsecs") if self._version == 1 else ("sec", "nanosec")
        return {"stamp": dict(zip(names, divmod(round(seconds * 1e9), 10**9), strict=True)), "frame_id": ""}

    def _publish(self, topic: str, message: Message) -> None:
        listeners = [client.connection for client in self._clients if topic in client.topics]
        self._send(listeners, {"op": "publish", "topic": topic, "msg": message})

    def _send(self, connections: list[ServerConnection], message: Message) -> None:
        if connections and "lost_link" not in self._plant.faults:
            broadcast(connections, json.dumps(message))

    async def _talk(self, connection: ServerConnection) -> None:
        self._clients.append(client := _Client(connection))
        self._ports.transports.add(connection.transport)
        with suppress(ConnectionClosed, ValueError, LookupError, TypeError):
            async for text in connection:
                if "lost_link" not in self._plant.faults:
                    self._handle(client, json.loads(text))
        # As in ROS, the client's goals run on.
        self._clients.remove(client)
        self._ports.transports.discard(connection.transport)

    def _handle(self, client: _Client, message: Message) -> None:
        server, _, channel = message.get("topic", "").rpartition("/")
        match message["op"], self._version:
            case "subscribe", version if ("/msg/" in message["type"]) == (version == 2):
                client.topics.add(message["topic"])
                if channel == "status" and server in self._actions:
                    self._publish(message["topic"], {"status_list": []})
            case "unsubscribe", _:
                client.topics.discard(message["topic"])
            case "publish", 1 if channel == "goal" and server in self._actions:
                self._ports.spawn(self._run_ros1_goal(server, message["msg"]))
            case "publish", 1 if channel == "cancel":
                self._cancel(message["msg"].get("id"))
            case "send_action_goal", 2:
                self._ports.spawn(self._run_ros2_goal(client, message))
            case "cancel_action_goal", 2:
                self._cancel(message["id"])

    def _cancel(self, name: str | None) -> None:
        for goal_id, goal in self._goals.items():
            goal.cancelled |= name in (goal_id, None, "")

    async def _run(self, server: str, goal_id: str, request: Message) -> tuple[str, bool]:
        self._goals[goal_id] = goal = Goal(request)
        try:
            async with self._one_at_a_time if "serial_goals" in self._plant.faults else asyncio.Lock():
                return await self._actions[server](goal), goal.cancelled
        except (LookupError, ValueError) as error:
            return f"invalid goal: {error!r}", False
        finally:
            self._goals.pop(goal_id, None)

    async def _run_ros1_goal(self, server: str, message: Message) -> None:
        failure, cancelled = await self._run(server, message["goal_id"]["id"], message["goal"])
        status = {"goal_id": message["goal_id"], "status": 2 if cancelled else 4 if failure else 3, "text": failure}
        self._publish(f"{server}/result", {"status": status, "result": _result(server, failure)})
        self._publish(f"{server}/status", {"status_list": [status]})

    async def _run_ros2_goal(self, client: _Client, message: Message) -> None:
        server = message["action"]
        failure, cancelled = await self._run(server, message["id"], message["args"])
        answer = {"op": "action_result", "id": message["id"], "action": server, "values": _result(server, failure)}
        self._send([client.connection], answer | {"status": 5 if cancelled else 6 if failure else 4, "result": True})

    async def _announce_servers(self) -> None:
        while True:
            for server in self._actions:
                self._publish(f"{server}/status", {"status_list": []})
            await asyncio.sleep(0.5)


def _result(server: str, failure: str) -> Message:
    if server.endswith("/grasp"):
        return {"stalled": not failure, "effort": 0.0}
    return {"error_code": -4 if failure else 0, "error_string": failure}
