"""What agents and grasp planners are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

import numpy as np

from ..core.frame import PoseEstimate
from ..core.grasp import Grasp
from ..envs.backend import Cause
from ..envs.motion.surroundings import Surroundings
from ..envs.scene import Placement
from ..envs.spaces import Action, Observation

MAX_CHECKED_GRASPS = 300


@dataclass
class Trace:
    """What an agent made of its last observation. An agent may keep one as `trace`."""

    estimates: list[PoseEstimate] = field(default_factory=list)
    used: PoseEstimate | None = None
    """The estimate that the grasp was planned from."""
    grasp: Grasp | None = None
    cause: Cause | None = None
    """Why there is no grasp."""
    seconds: dict[str, float] = field(default_factory=dict)


class Agent(Protocol):
    def act(self, observation: Observation) -> Action: ...


class Planner(Protocol):
    def plan(self, targets: Sequence[Placement], surroundings: Surroundings) -> Iterable[Grasp]:
        """Grasps in the cell frame, best first. The most confident target comes first."""
        ...


def first_feasible(grasps: Iterable[Grasp], surroundings: Surroundings) -> tuple[Grasp | None, Cause | None]:
    """The first grasp that is reachable and clear, or the reason that there is none."""
    cause: Cause = "no grasp"
    for grasp in islice(grasps, MAX_CHECKED_GRASPS):
        fault = surroundings.check(grasp)
        if fault is None:
            return grasp, None
        if fault == "unreachable":
            cause = fault
    return None, cause


def unlike(poses: np.ndarray, failed: Grasp | None) -> np.ndarray | float:
    """For grasps' poses (n, 4, 4): near 0 for one like that which has just failed, and 1 for one far from it."""
    if failed is None:
        return 1.0
    distances = np.linalg.norm(poses[:, :3, 3] - failed.pose.translation, axis=1)
    return np.clip(distances / 0.06 + 1 - np.abs(poses[:, :3, 1] @ failed.pose.rotation[:, 1]), 0.1, 1)
