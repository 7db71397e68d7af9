"""A UR controller as ur_rtde sees it: RTDE, the dashboard, the script port, and the effect of ur_rtde's own script."""

import asyncio
import re
import struct
import time
from contextlib import suppress
from functools import cache
from typing import Any

import cv2
import numpy as np
from scipy.interpolate import make_interp_spline

from ...core.pose import Pose
from ..drivers.ur import DASHBOARD_PORT, RTDE_PORT
from .plant import Move, Plant
from .serving import Ports

SCRIPT_PORT = 30003
VERSIONS = {"ur5": (3, 15, 8, 106339), "ur5e": (5, 11, 1, 108318)}

_STOPPED, _PLAYING = 1, 2
_READY, _DONE = 1, 2
_MOVE_J, _MOVE_L_FK, _SET_PAYLOAD, _SET_TCP, _STOP_J, _SET_WATCHDOG, _STOP_SCRIPT = 1, 4, 17, 29, 34, 35, 255
_FIELD_TYPES = {
    r"timestamp|(in|out)put_double_register_\d+": "DOUBLE",
    r"actual_q|actual_TCP_(pose|force)|external_force_torque": "VECTOR6D",
    r"runtime_state|(robot|safety)_status_bits": "UINT32",
    r"robot_mode|(in|out)put_int_register_\d+": "INT32",
}
_LAYOUTS = {"DOUBLE": "d", "VECTOR6D": "6d", "UINT32": "I", "INT32": "i"}


class UrController:
    def __init__(self, plant: Plant) -> None:
        self._plant, self._version = plant, VERSIONS[plant.robot.name]
        self._inputs: dict[str, Any] = {}
        self._subscribers: dict[asyncio.StreamWriter, list[str]] = {}
        self._playing, self._handshake = False, 0
        self._move: Move | None = None
        self._operations = self._packets = 0
        self._watchdog, self._last_input = np.inf, 0.0

    async def serve(self, ports: Ports) -> None:
        await ports.listen(RTDE_PORT, self._talk_rtde)
        await ports.listen(DASHBOARD_PORT, self._talk_dashboard)
        await ports.listen(SCRIPT_PORT, self._read_scripts)
        ports.repeat(self._cycle)

    def _cycle(self) -> None:
        if self._playing and (time.monotonic() - self._last_input > self._watchdog or self._has("emergency_stop")):
            self._end_program()
        self._run_script()
        if not self._has("lost_link"):
            self._publish()

    def _has(self, fault: str) -> bool:
        return fault in self._plant.faults

    def _end_program(self) -> None:
        self._playing, self._watchdog = False, np.inf
        self._plant.brake()

    def _run_script(self) -> None:
        """ur_rtde's script runs a command once, then shows `_DONE` until the command is cleared."""
        command = self._inputs.get("input_int_register_0", 0)
        if not self._playing or self._has("protective_stop"):
            return
        if command == 0:
            self._handshake = _READY
        elif self._handshake == _READY:
            self._handshake = 0
            self._execute(command, [self._inputs.get(f"input_double_register_{i}", 0.0) for i in range(8)])
        blocking = command in (_MOVE_J, _MOVE_L_FK, _STOP_J) and not self._inputs.get("input_int_register_1")
        if command and not (blocking and self._moving):
            self._handshake = _DONE

    def _execute(self, command: int, values: list[float]) -> None:
        plant = self._plant
        if command in (_MOVE_J, _MOVE_L_FK) and not self._has("ignored_move"):
            self._operations += 1
            ends = np.array([plant.commanded, values[:6]])
            path, length = (ends, np.ptp(ends, axis=0).max()) if command == _MOVE_J else self._line(ends)
            if path is None:
                plant.inject("protective_stop")
                return
            self._move = _trapezoid(path, max(length, 1e-9), *values[6:])
            plant.start(self._move)
        elif command == _STOP_J:
            plant.brake()
        elif command == _SET_TCP:
            plant.settings["tcp"] = values[:6]
        elif command == _SET_PAYLOAD:
            plant.settings["payload"] = values[:4]
        elif command == _SET_WATCHDOG:
            self._watchdog = 1 / values[0]
        elif command == _STOP_SCRIPT:
            self._end_program()

    def _line(self, ends: np.ndarray) -> tuple[np.ndarray | None, float]:
        """The joints along a line of the hand, if it can be followed, and its length."""
        robot = self._plant.robot
        first, last = robot.hand(ends[0]), robot.hand(ends[1])
        step = first.inverse() @ last
        shares = np.linspace(0, 1, 12)[1:]
        poses = [(first @ Pose.from_rotvec(step.as_rotvec() * s, step.translation * s)).matrix for s in shares]
        path = robot.follow(np.array(poses), ends[0])
        return None if path is None else np.vstack([ends[0], path]), first.distance_to(last)

    @property
    def _moving(self) -> bool:
        return self._move is not None and not self._move.ended

    def _publish(self) -> None:
        self._packets += 1
        stopped = self._has("protective_stop") << 2 | self._has("emergency_stop") << 7
        outputs = {
            # The clock ticks on while the world is busy drawing, as a real controller's would.
            "timestamp": self._plant.time + self._packets * 1e-6,
            "output_int_register_2": (self._operations % 128) << 24 | self._moving << 15,
            "output_int_register_0": self._handshake,
            "actual_q": self._plant.joints,
            "actual_TCP_pose": self._tcp_pose(),
            "actual_TCP_force": [3.0, -2.0, self._plant.force, 0, 0, 0],
            "robot_mode": 3 if self._has("emergency_stop") else 7,
            "robot_status_bits": 1 | self._playing << 1,
            "safety_status_bits": stopped or 1,
            "runtime_state": _PLAYING if self._playing else _STOPPED,
        }
        for writer, names in self._subscribers.items():
            values = [value for name in names for value in np.atleast_1d(outputs.get(name, 0)).tolist()]
            _send(writer, b"U", struct.pack(">B" + _layout(names), 1, *values))

    def _tcp_pose(self) -> list[float]:
        robot, tcp = self._plant.robot, self._plant.settings.get("tcp", [0] * 6)
        pose = robot.T_cell_base.inverse() @ robot.flange(self._plant.joints) @ Pose.from_rotvec(tcp[3:], tcp[:3])
        return [*pose.translation, *cv2.Rodrigues(pose.rotation)[0].ravel().tolist()]

    async def _talk_rtde(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        outputs: list[str] = []
        recipes: list[list[str]] = []
        try:
            while True:
                size, kind = struct.unpack(">Hc", await reader.readexactly(3))
                body = await reader.readexactly(size - 3)
                if self._has("lost_link"):
                    continue
                if kind == b"U":
                    self._take_inputs(recipes[body[0] - 1], body[1:])
                elif kind == b"v":
                    _send(writer, kind, struct.pack(">4I", *self._version))
                elif kind == b"O":
                    outputs = _names(body[8:])
                    _send(writer, kind, b"\x01" + ",".join(map(_type_of, outputs)).encode())
                elif kind == b"I":
                    recipes.append(_names(body))
                    types = ["IN_USE" if self._has("registers_in_use") else _type_of(name) for name in recipes[-1]]
                    _send(writer, kind, bytes([len(recipes)]) + ",".join(types).encode())
                else:
                    _send(writer, kind, b"\x01")
                    self._subscribers.pop(writer, None)
                    if kind == b"S":
                        self._subscribers[writer] = outputs
        finally:
            self._subscribers.pop(writer, None)

    def _take_inputs(self, names: list[str], data: bytes) -> None:
        self._last_input = time.monotonic()
        before = self._handshake
        with suppress(struct.error):
            self._inputs.update(zip(names, struct.unpack(">" + _layout(names), data), strict=False))
        self._run_script()
        if self._handshake != before:
            self._publish()

    async def _talk_dashboard(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.write(b"Connected: Universal Robots Dashboard Server\n")
        async for line in reader:
            if not self._has("lost_link"):
                writer.write(self._answer(line.decode(errors="replace").strip()).encode() + b"\n")

    def _answer(self, request: str) -> str:
        match request:
            case "PolyscopeVersion":
                return f"URSoftware {'.'.join(map(str, self._version))} (Jan 01 2022)"
            case "get serial number":
                return "20225500001"
            case "is in remote control":
                return "false" if self._has("local_control") else "true"
            case "stop":
                self._end_program()
                return "Stopped"
        return f"could not understand: '{request}'"

    async def _read_scripts(self, reader: asyncio.StreamReader, _: asyncio.StreamWriter) -> None:
        async for line in reader:
            refusing = self._plant.faults & {"lost_link", "local_control", "protective_stop", "emergency_stop"}
            if line.rstrip() == b"end" and not refusing:
                self._end_program()
                self._playing, self._handshake = True, _READY


def _trapezoid(waypoints: np.ndarray, length: float, speed: float, acceleration: float) -> Move:
    """Speed up, cruise and slow down along evenly spaced waypoints."""
    ramp = min(speed / acceleration, np.sqrt(length / acceleration))
    duration = length / (acceleration * ramp) + ramp
    along = make_interp_spline(np.linspace(0, length, len(waypoints)), waypoints, k=1)

    def path(times: np.ndarray) -> np.ndarray:
        rising, falling = np.minimum(times, ramp), np.maximum(times - duration + ramp, 0)
        return along(acceleration * ((rising**2 - falling**2) / 2 + ramp * (times - rising)))

    return Move(list(range(6)), path, duration)


def _send(writer: asyncio.StreamWriter, kind: bytes, body: bytes) -> None:
    writer.write(struct.pack(">Hc", len(body) + 3, kind) + body)


def _names(body: bytes) -> list[str]:
    return body.decode(errors="replace").strip(",").split(",")


@cache
def _type_of(name: str) -> str:
    return next((kind for pattern, kind in _FIELD_TYPES.items() if re.fullmatch(pattern, name)), "NOT_FOUND")


def _layout(names: list[str]) -> str:
    return "".join(_LAYOUTS.get(_type_of(name), "i") for name in names)
