"""A UR5 or UR5e through ur_rtde, which runs in `rtde_worker`'s process."""

import json
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from ...assets.robots import Robot
from ...core.errors import missing_extra
from ...core.pose import Pose
from ...envs.motion.trajectory import Trajectory
from . import rtde_worker
from .interfaces import POLL_PERIOD, STALL_TIMEOUT, Collision, Guards, RobotFault, check_force, open_socket
from .pieces import straight_pieces

RTDE_PORT, DASHBOARD_PORT = 30004, 29999
ARRIVAL_TOLERANCE = 0.002

_CONNECT_TIMEOUT = 20.0
_SHORTEST_RAMP = 0.1
_MODEL_TOLERANCE = 0.015
_ROBOT_RUNNING, _PROGRAM_PLAYING = 7, 2
_PROTECTIVE_STOP = 0b100
_SAFETY_STOPS = {
    0b11100000: "is in an emergency stop. Release the button, then power the arm on at the pendant",
    _PROTECTIVE_STOP: "made a protective stop: it met something, or its payload is wrong. Unlock it at the pendant",
    0b10000: "made a safeguard stop: a door or light curtain is open",
    0b11100001000: "reports a safety fault. See the pendant's log",
}


@dataclass(frozen=True)
class Tool:
    T_flange_tcp: Pose
    mass: float
    centre_of_mass: tuple[float, float, float]


class UrArm:
    def __init__(self, address: str, robot: Robot, tool: Tool, guards: Guards) -> None:
        if find_spec("rtde_control") is None:
            raise missing_extra("A UR arm", "hardware")
        self._address, self._robot, self._tool = address, robot, tool
        self._guards = guards
        self._worker: _Worker | None = None
        self._in_control = False

    def joints(self) -> np.ndarray:
        return np.array((self._state() if self._in_control else self._call("state"))["joints"])

    def check(self) -> str:
        self._state()
        version, remote = self._call("describe")
        if not remote:
            raise RobotFault("The UR is in local control. Switch to Remote Control at the pendant's top right.")
        return f"PolyScope {version}, powered, no safety stop"

    def enable(self) -> None:
        self.check()
        tcp = self._tool.T_flange_tcp
        tool = [*tcp.translation, *tcp.as_rotvec()], self._tool.mass, self._tool.centre_of_mass
        if not self._call("take_control", *tool, self._guards.watchdog, timeout=_CONNECT_TIMEOUT):
            self._state()
            raise RobotFault("The UR did not accept the tool offset and payload. See the pendant's log.")
        self._check_model()
        self._in_control = True

    def follow(self, trajectory: Trajectory) -> None:
        if not self._in_control:
            raise RobotFault("The UR is not enabled.")
        ramp = max(trajectory.speed / trajectory.acceleration, _SHORTEST_RAMP)
        first, last = (self._robot.flange(joints) for joints in trajectory.joints[[0, -1]])
        # The controller's line is that of the tool's centre, which is the hand's only while the hand does not turn.
        if trajectory.straight and first.angle_to(last) < 0.02 and first.distance_to(last) > 0.005:
            self._move("moveL_FK", trajectory.joints[-1], trajectory.speed, ramp)
            return
        for start, end, seconds in straight_pieces(trajectory):
            self._move("moveJ", end, float(np.abs(end - start).max() / seconds), ramp)

    def _move(self, kind: str, target: np.ndarray, speed: float, ramp: float) -> None:
        before = self._state()
        if not self._call("move", kind, target.tolist(), speed, speed / ramp):
            self._state()
            raise RobotFault("The UR refused a move. See the pendant's log.")

        def arrived(state: dict[str, Any]) -> bool:
            check_force(state["force"], before["force"], self._guards.contact_force)
            # ur_rtde can report a move that never ran, so only the controller's own count and the joints are believed.
            finished = state["operation"] != before["operation"] and not state["operating"]
            return finished and np.abs(target - state["joints"]).max() < ARRIVAL_TOLERANCE

        self._watch(arrived, "joints")

    def wait(self, seconds: float) -> None:
        end = self._state()["time"] + seconds
        self._watch(lambda state: state["time"] >= end, "time")

    def stop(self) -> None:
        worker, had_control = self._worker, self._in_control
        self._worker, self._in_control = None, False
        if worker and not worker.end() and had_control:
            self._stop_program()

    close = stop

    def _stop_program(self) -> None:
        """After a broken link, ur_rtde may have started its program anew, with no watchdog, and repeated a move."""
        with suppress(OSError), socket.create_connection((self._address, DASHBOARD_PORT), 1) as dashboard:
            dashboard.recv(256)
            dashboard.sendall(b"stop\n")
            dashboard.recv(256)

    def _check_model(self) -> None:
        """Another kind of arm at this address would put the hand far from every path that was checked."""
        self.wait(0.05)
        state, robot = self._state(), self._robot
        ours = robot.T_cell_base.inverse() @ robot.flange(state["joints"]) @ self._tool.T_flange_tcp
        if (gap := np.linalg.norm(ours.translation - state["tcp"])) > _MODEL_TOLERANCE:
            raise RobotFault(
                f"The arm at {self._address} is not a {robot.name}: its controller has the hand {gap * 1000:.0f} mm "
                "from where that model would. Check robot.model and the address."
            )

    def _watch(self, done: Callable[[dict[str, Any]], bool], progress: str) -> None:
        mark, marked = np.inf, time.monotonic()
        while not done(state := self._state()):
            if np.abs(np.subtract(state[progress], mark)).max() > ARRIVAL_TOLERANCE:
                mark, marked = state[progress], time.monotonic()
            elif time.monotonic() - marked > STALL_TIMEOUT:
                raise RobotFault("The UR accepted a move but stands short of its end. Is the speed slider at zero?")
            time.sleep(POLL_PERIOD)

    def _state(self) -> dict[str, Any]:
        state = self._call("state")
        for bits, meaning in _SAFETY_STOPS.items():
            if state["safety_bits"] & bits:
                raise (Collision if bits == _PROTECTIVE_STOP else RobotFault)(f"The UR {meaning}.")
        if state["robot_mode"] != _ROBOT_RUNNING:
            raise RobotFault("The UR's arm is off or its brakes are on. Start it at the pendant.")
        if self._in_control and state["runtime_state"] != _PROGRAM_PLAYING:
            raise RobotFault(
                "The UR's program stopped. It was stopped at the pendant, "
                f"or the watchdog heard nothing from this computer for {self._guards.watchdog:g} s."
            )
        return state

    def _call(self, name: str, *arguments: object, timeout: float | None = None) -> Any:
        if self._worker is None:
            hint = "Check the address, the cable, and that RTDE is enabled under Settings, Security, Services."
            open_socket(self._address, RTDE_PORT, self._guards.link_timeout, "the UR", hint).close()
            self._worker = _Worker()
            self._call("connect", self._address, self._guards.link_timeout, timeout=_CONNECT_TIMEOUT)
        answer = self._worker.call([name, *arguments], timeout or 2 * self._guards.link_timeout + 3)
        if "value" not in answer:
            self.stop()
            raise RobotFault(_explain(self._address, answer.get("error")))
        return answer["value"]


def _explain(address: str, error: str | None) -> str:
    if error is None:
        return (
            f"Lost the link to the UR at {address}: its clock stands still, or graspgym was suspended. Check the cable."
        )
    if "in use" in error:
        return (
            "The UR's RTDE input registers are in use. Disable EtherNet/IP, PROFINET and Modbus under Installation, "
            "and close other programs that control the arm."
        )
    return f"The UR at {address} can't be used. ur_rtde says: {error}"


class _Worker:
    def __init__(self) -> None:
        # In a session of its own, it is spared the terminal's Ctrl-C, and so lives to brake the arm.
        self._process = subprocess.Popen(
            [sys.executable, "-P", rtde_worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        )
        self._answers: SimpleQueue[dict[str, Any]] = SimpleQueue()
        threading.Thread(target=self._read_answers, daemon=True).start()

    def call(self, request: list[object], timeout: float) -> dict[str, Any]:
        """The answer, which is empty if the worker has gone or hangs."""
        try:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return self._answers.get(timeout=timeout)
        except (OSError, Empty):
            return {}

    def end(self) -> bool:
        """The worker brakes the arm when its input closes. Returns whether it did."""
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(rtde_worker.RELEASE_TIMEOUT)
        self._process.kill()
        return self._process.wait() == 0

    def _read_answers(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as lines:
            for line in lines:
                self._answers.put(json.loads(line))
        self._answers.put({})
