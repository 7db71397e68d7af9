"""What stands on the table, the tasks that decide it, and the truth about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

import numpy as np

from ..assets.objects import Catalogue
from ..core.frame import Frame, Label
from ..core.pose import Pose


@dataclass(frozen=True, eq=False)
class Placement:
    name: str
    T_cell_object: Pose


@dataclass(frozen=True, eq=False)
class Scene:
    objects: tuple[Placement, ...]
    targets: tuple[int, ...]
    """Indices of the objects that are asked for."""
    settling: Literal["settle", "drop", "none", "pin"] = "settle"
    """How the simulator starts it. `settle`: lifted out of the table and left to rest. `drop`: dropped one by one.
    `none`: exactly as given. `pin`: as given, and only the targets can move."""
    T_cell_camera: Pose | None = None
    """Replaces the cell's camera pose, with no calibration error."""
    frame: Frame | None = None
    """A photograph to show until something is picked. If it has no depth, depth is rendered."""
    T_cell_board: Pose | None = None
    """Where GRASPA's sheet lies."""
    only_fitting: bool = False
    """Whether targets that come to rest so that the gripper can't fit them are no longer asked for."""


class Task(Protocol):
    name: str
    version: int
    """Rises when the task's scores would change."""
    objects: Catalogue
    clears: bool
    """Whether an episode goes on until the table is clear, or ends after one pick."""
    left_out: Mapping[str, str]
    """Objects that are never asked for, and why."""
    notes: tuple[str, ...]
    """What a run should tell its user."""
    camera_distance: float
    """From the middle of the table, for a fixed camera that the cell does not place."""

    def scene(self, index: int, rng: np.random.Generator) -> Scene: ...


@dataclass
class FixedScenes:
    """A task made of given scenes, in turn."""

    objects: Catalogue
    scenes: Sequence[Scene]
    name: str = "scenes"
    clears: bool = False
    version: int = 0
    left_out: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    camera_distance: float = 0.85

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        return self.scenes[index % len(self.scenes)]


@dataclass(frozen=True, eq=False)
class Truth:
    """What only the simulator knows. It is for scoring and for the oracle, never for another agent."""

    objects: tuple[Placement, ...]
    """Those still on the table."""
    targets: tuple[int, ...]
    T_cell_camera: Pose
    """Of the last frame, without the calibration error."""
    instances: np.ndarray
    """uint8: i + 1 where `objects[i]` shows in the last frame, else 0."""

    @property
    def labels(self) -> tuple[Label, ...]:
        """`objects`, in the true camera's frame."""
        return tuple(Label(each.name, self.T_cell_camera.inverse() @ each.T_cell_object) for each in self.objects)


def episode_rngs(seed: int, index: int) -> tuple[np.random.Generator, np.random.Generator]:
    """An episode's two streams: one for its scene, one for the world's lights, noise and spread."""
    scene_rng, world_rng = np.random.default_rng([seed, index]).spawn(2)
    return scene_rng, world_rng
