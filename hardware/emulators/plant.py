"""The robot behind the protocols: a PyBullet world that keeps its own time, and the faults that can befall it.

PyBullet and OpenGL stay on the thread that calls `run`. Other threads read attributes and hand over work.
"""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

import numpy as np

from ...assets.robots import Robot
from ...core.errors import InputError, unknown_name
from ...envs.sim.world import World
from ..calibration.hand_eye import offset_joints

FAULTS = (
    "protective_stop",
    "emergency_stop",
    "lost_link",
    "link_reset",
    "ignored_move",
    "gripper_fault",
    "camera_stops",
    "stale_frames",
    "registers_in_use",
    "local_control",
    "serial_goals",
)
JOINT_OFFSET, JOINT_SAG = np.radians(0.12), np.radians(0.03)
"""The spread of each joint's zero error, and of an error that varies with its angle: millimetres at the hand."""

_STEPS = 4
_BRAKING_TIME = 0.1
_CONTACT = 25.0
_SETTLING_TIME, _HOLDING_TIME = 0.3, 6.0
"""Physics goes on for so long after the last motion: with an empty hand, and with a full one."""


def read_fault(text: str) -> tuple[str, float]:
    """`NAME` or `NAME@SECONDS`."""
    name, _, seconds = text.partition("@")
    if name not in FAULTS:
        raise unknown_name("fault", name, FAULTS)
    try:
        return name, float(seconds or 0)
    except ValueError:
        raise InputError(f"A fault is NAME or NAME@SECONDS; got {text!r}.") from None


@dataclass(eq=False)
class Move:
    joints: list[int]
    path: Callable[[np.ndarray], np.ndarray]
    """From seconds (n,) to positions (n, len(joints))."""
    duration: float
    elapsed: float = 0.0
    rate: float = 1.0
    braking: bool = False
    ended: bool = False

    @property
    def completed(self) -> bool:
        return self.ended and not self.braking


class Plant:
    def __init__(self, world: World, robot: Robot, speed: float, rng: np.random.Generator) -> None:
        self.world, self.robot, self.speed = world, robot, speed
        self.time = 1000.0
        self.faults: frozenset[str] = frozenset()
        self.settings: dict[str, list[float]] = {}
        self.finger_commands = self.placements = self.epoch = 0
        """`epoch` rises whenever the world looks different."""
        self.travel = 0.0
        """The sum of all commanded motion."""
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._moves: list[Move] = []
        self._pending_faults: dict[str, float] = {}
        self._still_from = self._seconds_moved = 0.0
        self._grip: Future[None] | None = None
        self._fingers_moving = False
        imperfect = offset_joints(robot)
        self._offsets, self._sags = rng.normal(size=(2, len(imperfect))) * [[JOINT_OFFSET], [JOINT_SAG]] * imperfect
        self.place(robot.home, robot.gripper.max_opening)

    def true_joints(self, reported: np.ndarray) -> np.ndarray:
        return np.clip(reported + self._offsets + self._sags * np.sin(2 * reported), self.robot.lower, self.robot.upper)

    def place(self, joints: np.ndarray, width: float) -> None:
        """Put the robot somewhere at once, as a hand would. For the world's thread."""
        self.commanded, self.commanded_width = joints.copy(), width
        self.world.teleport(self.true_joints(joints), width)
        self.force = self._last_force = 0.0
        self.placements, self.epoch = self.placements + 1, self.epoch + 1
        self._read()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        self._jobs.put((job, future := Future()))
        return future

    def start(self, *moves: Move) -> None:
        def begin() -> None:
            taken = {joint for move in moves for joint in move.joints}
            for move in self._moves:
                move.ended = move.braking = bool(taken.intersection(move.joints))
            self._moves = [move for move in (*self._moves, *moves) if not move.ended]

        self.submit(begin)

    def brake(self) -> None:
        self.submit(self._brake)

    def grip(self, width: float, force: float, speed: float) -> None:
        def begin() -> None:
            self.world.command_gripper(width, force, speed)
            self._fingers_moving = True

        self.finger_commands, self.commanded_width = self.finger_commands + 1, width
        self._grip = self.submit(begin)

    def inject(self, fault: str, after: float = 0.0) -> None:
        """Let the fault strike now, or once the arm has moved for `after` more seconds."""
        if after > 0:
            self._pending_faults[fault] = self._seconds_moved + after
        else:
            self.faults |= {fault}

    def repair(self) -> None:
        self.faults, self._pending_faults = frozenset(), {}

    @property
    def fingers_moving(self) -> bool:
        return bool(self._grip and not self._grip.done()) or self._fingers_moving

    @property
    def moving(self) -> bool:
        return bool(self._moves)

    @property
    def busy(self) -> bool:
        return self.moving or self.fingers_moving or self.time < self._still_from

    def run(self, stopping: Event) -> None:
        """Step at up to `speed` times real time while anything moves. Otherwise only the clock runs."""
        while not stopping.is_set():
            began = time.monotonic()
            if self.busy:
                self._step()
                # A client answers a contact in real time, so the world must not run ahead of it then.
                speed = min(self.speed, 1) if self.moving and self._last_force > _CONTACT else self.speed
                self._work(_STEPS * World.TIME_STEP / speed - (time.monotonic() - began))
            else:
                self._work(0.02)
                self.time += min(time.monotonic() - began, 0.05) * self.speed

    def _work(self, patience: float) -> None:
        try:
            job, future = self._jobs.get(timeout=max(patience, 0))
        except Empty:
            return
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)

    def _brake(self) -> None:
        for move in self._moves:
            move.braking = True

    def _step(self) -> None:
        seconds = _STEPS * World.TIME_STEP
        for fault, when in list(self._pending_faults.items()):
            if self._seconds_moved >= when:
                self.faults |= {fault}
                del self._pending_faults[fault]
        if self.faults & {"protective_stop", "emergency_stop"}:
            self._brake()
        targets = np.tile(self.commanded, (_STEPS, 1))
        for move in self._moves:
            move.rate = max(0.0, move.rate - move.braking * seconds / _BRAKING_TIME)
            times = np.minimum(move.elapsed + move.rate * World.TIME_STEP * np.arange(1, _STEPS + 1), move.duration)
            targets[:, move.joints], move.elapsed = move.path(times), times[-1]
        self.world.track(self.true_joints(targets))
        self.travel += float(np.abs(targets[-1] - self.commanded).sum())
        self.commanded = targets[-1]
        self.time += seconds
        self._read()
        self._feel()
        if self._moves or self._fingers_moving:
            self._conclude(seconds)
        elif not self.busy:
            self.epoch += 1

    def _conclude(self, seconds: float) -> None:
        self.epoch += 1
        self._seconds_moved += seconds * bool(self._moves)
        for move in self._moves:
            move.ended = move.elapsed >= move.duration or move.rate == 0
        self._moves = [move for move in self._moves if not move.ended]
        self._fingers_moving = self._fingers_moving and self.world.gripper_moving()
        if not (self._moves or self._fingers_moving):
            self._still_from = self.time + (_HOLDING_TIME if self.world.held() else _SETTLING_TIME)

    def _feel(self) -> None:
        """Like a sensor's filter, this passes over the solver's spikes."""
        _, force = self.world.contacts()
        self.force, self._last_force = min(force, self._last_force), force

    def _read(self) -> None:
        self.joints = self.commanded + self.world.joints() - self.true_joints(self.commanded)
        self.width = self.world.gripper_width()
