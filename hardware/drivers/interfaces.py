"""What the real backend asks of its devices. Every call waits a bounded time, and raises `RobotFault` with a cause."""

import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import GraspGymError
from ...core.frame import Frame
from ...envs.motion.trajectory import Trajectory

POLL_PERIOD = 0.004
STALL_TIMEOUT = 10.0
"""Seconds that a commanded motion may make no progress."""

_Value = TypeVar("_Value")


class RobotFault(GraspGymError):
    """A device failed or stopped. Nothing moves again until the operator says so."""


class Collision(RobotFault):
    """The arm ran into something."""


def check_force(force: ArrayLike, at_start: ArrayLike, limit: float) -> None:
    """Sensors drift, so it is the change over a move that counts. Backing out of a contact only lowers the force."""
    change = float(np.linalg.norm(np.subtract(force, at_start)))
    if change > limit and np.linalg.norm(force) > np.linalg.norm(at_start):
        raise Collision(f"The hand met something, with {change:.0f} N, and the robot was stopped.")


@dataclass(frozen=True)
class Guards:
    link_timeout: float
    watchdog: float
    contact_force: float


class Arm(Protocol):
    def joints(self) -> np.ndarray: ...

    def check(self) -> str:
        """Describe the device, or raise what would keep it from moving. Commands nothing."""
        ...

    def enable(self) -> None:
        """Take control. Until then, and again after `stop`, the arm can only be read."""
        ...

    def follow(self, trajectory: Trajectory) -> None:
        """Keep to its path, never faster than it goes, and return on arrival."""
        ...

    def wait(self, seconds: float) -> None:
        """Stand still for that long by the robot's clock, watching for faults."""
        ...

    def stop(self) -> None:
        """Brake and give up control. Never raises."""
        ...

    def close(self) -> None: ...


class Gripper(Protocol):
    def width(self) -> float: ...

    def check(self) -> str: ...

    def holding(self) -> bool: ...

    def enable(self) -> None:
        """May move the fingers."""
        ...

    def move(self, width: float, force: float) -> None:
        """Return once the fingers have arrived, or have met something."""
        ...

    def close(self) -> None:
        """Disconnect, leaving the fingers as they are."""
        ...


class Camera(Protocol):
    def capture(self) -> Frame:
        """A frame exposed after this call, undistorted, with depth registered to colour and no camera pose."""
        ...

    def close(self) -> None: ...


def wait_for(probe: Callable[[], _Value | None], timeout: float, failure: str) -> _Value:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while True:
        late = time.monotonic() > deadline
        if value := probe():
            return value
        if late:
            raise RobotFault(failure)
        time.sleep(POLL_PERIOD)


def open_socket(address: str, port: int, timeout: float, device: str, hint: str) -> socket.socket:
    try:
        return socket.create_connection((address, port), timeout)
    except OSError as error:
        raise RobotFault(f"Can't connect to {device} at {address}:{port} ({error}). {hint}") from error
