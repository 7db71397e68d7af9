"""Running an emulated cell. ur_rtde holds the GIL while it connects, so this needs a process of its own."""

import asyncio
import secrets
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import tomlkit

from ...core.errors import GraspGymError, InputError, missing_extra
from ...core.files import atomic_path
from ...envs.cell import Cell, load_cell
from ...envs.make import make_cell
from ...envs.setup import Setup
from ..settings import require_loopback
from .remote import Remote, serve_remote

ROSBRIDGE_PORT = 9090
_STARTUP_TIMEOUT = 180


@dataclass(frozen=True)
class Emulator:
    cell: Cell = field(default_factory=make_cell)
    address: str = "127.0.0.1"
    ros: int = 2
    speed: float = 1.0
    """Times real time, at most."""
    seed: int = 0
    calibrated: bool = False
    """Whether the camera and the table are exactly where the cell has them, and its file says so."""
    faults: tuple[tuple[str, float], ...] = ()
    """Each with the seconds of the arm's motion after which it strikes."""
    key: str = field(default_factory=lambda: secrets.token_hex(16))

    def __post_init__(self) -> None:
        require_loopback(self.address)
        if not 0.01 <= self.speed <= 100 or self.ros not in (1, 2):
            raise InputError(
                f"An emulator's speed is from 0.01 to 100, and its ROS 1 or 2; got {self.speed}, {self.ros}."
            )

    def client_cell(self, unattended: bool = True) -> Cell:
        """The cell with which graspgym finds this emulator."""
        setup = Setup(self.cell, {})
        # It shares a computer with its client, which may keep it waiting far longer than a network would.
        real: dict[str, Any] = {"address": self.address, "link_timeout": 5.0, "camera_timeout": 20.0}
        real |= {"ros": self.ros} if setup.robot.name == "hsr" else {"watchdog": 3.0}
        real |= {"emulator_key": self.key, "unattended": unattended}
        if not self.calibrated:
            return self.cell.changed({"real": real})
        real["calibration"] = {"robot": setup.robot.name, "mount": setup.mount}
        camera = {"camera.pose": setup.T_mount_camera.matrix.tolist(), "camera.position": None, "camera.look_at": None}
        return self.cell.changed({"real": real} | camera)

    def write_cell(self, path: Path, unattended: bool = True) -> None:
        values = self.client_cell(unattended).model_dump(mode="json", exclude_unset=True, exclude_none=True)
        if path.exists():
            shutil.copy(path, path.with_name(path.name + ".bak"))
        with atomic_path(path) as partial:
            partial.touch(mode=0o600)  # Whoever has the key can run code in the emulator.
            partial.write_text(tomlkit.dumps({"format_version": 1} | values), encoding="utf-8")

    def run(self, on_ready: Callable[[], object], stopping: threading.Event | None = None) -> None:
        """Serve until `stopping` is set, or Ctrl-C."""
        from .backstage import Backstage

        backstage = Backstage(self.cell, self.seed, self.speed, self.calibrated)
        for fault, after in self.faults:
            backstage.inject(fault, after)
        # PyBullet keeps the GIL, so by default each packet would wait 5 ms for its turn.
        sys.setswitchinterval(0.0005)
        listening: Future[None] = Future()
        threading.Thread(target=asyncio.run, args=(self._serve(backstage, listening),), daemon=True).start()
        try:
            listening.result()
        except OSError as error:
            message = (
                f"Can't listen at {self.address}: {error.strerror}. Give each emulator its own, such as 127.0.0.2."
            )
            raise GraspGymError(message) from error
        except ModuleNotFoundError as error:
            raise missing_extra("The emulator", "hardware") from error
        on_ready()
        backstage.plant.run(stopping or threading.Event())

    @contextmanager
    def running(self) -> Iterator[Remote]:
        """Serve from a child process, which ends with the block or with this process."""
        context = get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=self._run_as_child, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        remote = Remote(self.address, self.key)
        try:
            failure = ours.recv() if ours.poll(_STARTUP_TIMEOUT) else "The emulator does not start."
            if failure:
                raise GraspGymError(failure)
            yield remote
        finally:
            remote.close()
            process.kill()
            process.join()

    def _run_as_child(self, parent: Connection) -> None:
        orphaned = threading.Event()
        threading.Thread(target=lambda: (parent.poll(None), orphaned.set()), daemon=True).start()
        try:
            self.run(lambda: parent.send(None), orphaned)
        except GraspGymError as error:
            parent.send(str(error))

    async def _serve(self, backstage: Any, listening: Future[None]) -> None:
        from .serving import Ports

        ports = Ports(self.address, backstage.plant)
        try:
            serve_remote(self.address, self.key, backstage.answer)
            for device in self._devices(backstage):
                await device.serve(ports)
        except Exception as error:
            listening.set_exception(error)
            return
        listening.set_result(None)
        await asyncio.Future()

    def _devices(self, backstage: Any) -> list[Any]:
        if self.cell.robot.model == "hsr":
            from .hsr_robot import HsrRobot

            return [HsrRobot(backstage.plant, backstage.eye, self.ros, ROSBRIDGE_PORT)]
        from .robotiq_socket import RobotiqSocket
        from .ur_controller import UrController

        return [UrController(backstage.plant), RobotiqSocket(backstage.plant)]


def spare_address() -> str:
    """A loopback address that no other emulator is likely to have. Linux answers on all of 127.0.0.0/8."""
    return "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))


def require_replaceable(path: Path) -> None:
    """An earlier emulator's cell file is of no further use. Any other file is somebody's work."""
    if path.exists() and "emulator_key" not in load_cell(path).real:
        raise InputError(f"{path} exists, and no emulator wrote it. Choose another --out.")
