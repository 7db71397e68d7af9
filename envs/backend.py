"""What the environments need from a robot, simulated or real."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from ..core.errors import unknown_name
from ..core.frame import Frame
from ..core.grasp import Grasp
from .scene import Scene

if TYPE_CHECKING:
    from .motion.motion import Motion
    from .motion.trajectory import Trajectory
    from .sim.simulation import Simulation

Cause = Literal[
    "not detected",
    "wrong pose",
    "no grasp",
    "unreachable",
    "collision",
    "missed",
    "slipped",
    "wrong object",
    "time-out",
    "agent error",
    "dry run",
]
SUCCESS_HEIGHT = 0.10
"""How far an object must rise."""


@dataclass(frozen=True)
class Outcome:
    success: bool
    cause: Cause | None = None
    object: str | None = None
    """What is in the gripper."""
    hit: tuple[str, ...] = ()
    """The other objects that the robot touched."""
    details: Mapping[str, Any] = field(default_factory=dict)


class Backend(Protocol):
    """A robot and its camera. Only the safety gate calls `follow` and `grip`."""

    def capture(self) -> Frame:
        """A fresh frame, with the calibrated camera pose."""
        ...

    def joints(self) -> np.ndarray: ...

    def gripper_width(self) -> float: ...

    def follow(self, trajectory: Trajectory) -> None:
        """Return once the trajectory has been followed; raise on a fault."""
        ...

    def grip(self, width: float, force: float) -> None:
        """Move the fingers towards `width`, and return once they stop."""
        ...

    def wait(self, seconds: float) -> None: ...

    def stop(self) -> None:
        """Abort any trajectory, and keep the grip."""
        ...

    def close(self) -> None: ...


class Stage(Protocol):
    """Sets the table. Both methods return how many of each object are now asked for."""

    def reset(self, scene: Scene, rng: np.random.Generator) -> dict[str, int]: ...

    def after_pick(self, motion: Motion, outcome: Outcome) -> dict[str, int]:
        """Empty the hand. A picked object leaves the table."""
        ...


class Judge(Protocol):
    def begin(self, grasp: Grasp, frame: Frame) -> None:
        """A pick is about to start."""
        ...

    def holding(self) -> bool:
        """Whether something is in the gripper. It is first asked as soon as the fingers have closed."""
        ...

    def verdict(self, motion: Motion) -> Outcome: ...


class PickProtocol(Protocol):
    """What a grasp must withstand."""

    @property
    def lift(self) -> float:
        """How far the hand rises."""
        ...

    def test(self, motion: Motion, judge: Judge) -> Outcome:
        """Called once the hand has risen."""
        ...


@dataclass(frozen=True)
class Rig:
    backend: Backend
    stage: Stage
    judge: Judge
    simulation: Simulation | None = None


def find_backend(name: str) -> Callable[..., Rig]:
    """The function `open(setup, *, look, dry_run, **options)` registered in the group `graspgym.backends`."""
    registered = entry_points(group="graspgym.backends")
    if name not in registered.names:
        raise unknown_name("backend", name, sorted(registered.names))
    return registered[name].load()
