"""The child process that holds ur_rtde's connections. It takes and answers JSON lines.

ur_rtde reconnects unasked, repeats a command whose write failed, can wait for minutes with the GIL held, and can crash
when it is freed. A process can be killed whatever it is doing. It also kicks the controller's watchdog on time however
busy perception keeps the parent, and stops the arm when the parent dies. It imports nothing slow.
"""

import json
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

VARIABLES = [
    "timestamp",
    "actual_q",
    "actual_TCP_pose",
    "actual_TCP_force",
    "robot_mode",
    "safety_status_bits",
    "runtime_state",
]
BRAKING = 4.0
"""rad/s² of the leading joint."""
RELEASE_TIMEOUT = 4.0


class Session:
    def __init__(self, address: str, link_timeout: float) -> None:
        from rtde_receive import RTDEReceiveInterface  # pyright: ignore[reportMissingImports]

        self._address = address
        self._receive = RTDEReceiveInterface(address, 125, VARIABLES)
        self._control: Any = None
        self.watchdog: float | None = None
        threading.Thread(target=self._exit_on_silence, args=(link_timeout,), daemon=True).start()

    def state(self) -> dict[str, Any]:
        receive = self._receive
        progress = self._control.getAsyncOperationProgressEx() if self._control else None
        return {
            "time": receive.getTimestamp(),
            "joints": receive.getActualQ(),
            "tcp": receive.getActualTCPPose()[:3],
            "force": receive.getActualTCPForce()[:3],
            "robot_mode": receive.getRobotMode(),
            "safety_bits": receive.getSafetyStatusBits(),
            "runtime_state": receive.getRuntimeState(),
            "operation": progress.operationId() if progress else 0,
            "operating": progress.isAsyncOperationRunning() if progress else False,
        }

    def describe(self) -> tuple[str, bool]:
        """The controller's version, and whether it takes commands. Only an e-Series can refuse them."""
        with self._dashboard() as dashboard:
            version = re.findall(r"\d+\.\d+\.\d+", dashboard.polyscopeVersion())[0]
            has_local_mode = tuple(map(int, version.split("."))) >= (5, 6)
            return version, not has_local_mode or dashboard.isInRemoteControl()

    def take_control(self, tcp: list[float], mass: float, centre: list[float], watchdog: float) -> bool:
        from rtde_control import RTDEControlInterface  # pyright: ignore[reportMissingImports]

        self._control = control = RTDEControlInterface(self._address, 125)
        self.watchdog = watchdog
        return control.setTcp(tcp) and control.setPayload(mass, centre) and control.setWatchdog(1 / watchdog)

    def move(self, kind: str, joints: list[float], speed: float, acceleration: float) -> bool:
        if not self._receive.isConnected():
            os._exit(1)
        # Asynchronous, since a blocking move starves the watchdog and can't be aborted.
        return getattr(self._control, kind)(joints, speed, acceleration, True)

    def kick(self) -> None:
        if self._control and self._control.isProgramRunning():
            self._control.kickWatchdog()

    def release(self) -> None:
        """Brake, then end the program, which leaves the arm to its pendant."""
        if self._control and self._control.isProgramRunning():
            self._control.stopJ(BRAKING)
        if self._control:
            # A program that a safety stop has paused takes no commands, but would carry on its move when resumed.
            with self._dashboard() as dashboard:
                dashboard.stop()

    @contextmanager
    def _dashboard(self) -> Iterator[Any]:
        from dashboard_client import DashboardClient  # pyright: ignore[reportMissingImports]

        dashboard = DashboardClient(self._address)
        dashboard.connect()
        try:
            yield dashboard
        finally:
            dashboard.disconnect()

    def _exit_on_silence(self, link_timeout: float) -> None:
        """A lost link raises nothing: the controller's clock just stands still. Leave before ur_rtde reconnects."""
        last, silent_checks = None, 0
        while silent_checks < 10 and self._receive.isConnected():
            # Counting checks, not seconds, keeps a stall of this process from looking like one of the link.
            time.sleep(link_timeout / 10)
            stamp = self._receive.getTimestamp()
            last, silent_checks = stamp, silent_checks + 1 if stamp == last else 0
        os._exit(1)


def _read_requests(requests: SimpleQueue[list[Any] | None]) -> None:
    for line in sys.stdin:
        requests.put(json.loads(line))
    requests.put(None)


class Server:
    def __init__(self) -> None:
        # ur_rtde prints to the standard output, so answers go through a copy of it.
        self._answers = os.fdopen(os.dup(1), "w", buffering=1)
        os.dup2(2, 1)
        self._requests: SimpleQueue[list[Any] | None] = SimpleQueue()
        threading.Thread(target=_read_requests, args=(self._requests,), daemon=True).start()
        self.session: Session | None = None

    def run(self) -> None:
        """Until the parent closes our input, dies, or stops watching a move."""
        parent, heard, kicked = os.getppid(), 0.0, 0.0
        # A fork of the parent would keep our input open after its death.
        while os.getppid() == parent:
            session = self.session
            watchdog = session.watchdog if session else None
            if session and watchdog and time.monotonic() - kicked >= watchdog / 10:
                session.kick()
                kicked = time.monotonic()
            try:
                request = self._requests.get(timeout=watchdog and watchdog / 10)
            except Empty:
                if session and watchdog and time.monotonic() - heard > watchdog and session.state()["operating"]:
                    return
                continue
            if request is None:
                return
            print(json.dumps(self._answer(*request)), file=self._answers)
            heard = time.monotonic()

    def _answer(self, name: str, *arguments: Any) -> dict[str, Any]:
        try:
            if name == "connect":
                self.session = Session(*arguments)
                return {"value": None}
            return {"value": getattr(self.session, name)(*arguments)}
        except (RuntimeError, ValueError) as error:
            return {"error": str(error)}


def main() -> None:
    """Leaves by `os._exit`, which frees nothing."""
    server, status = Server(), 1
    try:
        server.run()
    finally:
        threading.Timer(RELEASE_TIMEOUT, os._exit, (1,)).start()
        with suppress(RuntimeError):
            if server.session:
                server.session.release()
            status = 0
        os._exit(status)


if __name__ == "__main__":
    main()
