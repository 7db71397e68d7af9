"""PyraPose's grasping: annotated grasps, moved by the estimate and tried in their given order."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..assets.convex import mass_properties
from ..assets.objects import ObjectModel
from ..assets.robots import Gripper
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.motion.surroundings import Surroundings
from ..envs.scene import Placement
from ..envs.setup import Setup
from .candidates import candidates

_BATCH = 100


class AnnotatedPlanner:
    """The agent executes the first that has a collision-free trajectory. Nothing is ranked by the scene."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def plan(self, targets: Sequence[Placement], surroundings: Surroundings) -> Iterator[Grasp]:
        for target in targets:
            poses, openings = annotations(self._setup.objects[target.name], self._setup.robot.gripper)
            for start in range(0, len(poses), _BATCH):
                moved, widths = target.T_cell_object.matrix @ poses[start:][:_BATCH], openings[start:][:_BATCH]
                # Where the hand itself collides, no trajectory needs to be tried.
                for index in np.flatnonzero(surroundings.clearance(moved, widths) > 0):
                    yield Grasp(Pose(moved[index]), float(widths[index]))


@lru_cache(maxsize=256)
def annotations(model: ObjectModel, gripper: Gripper) -> tuple[np.ndarray, np.ndarray]:
    """Poses (n, 4, 4) and openings: the user's, else sampled ones, with firm grips near the centre of mass first."""
    if model.grasps:
        return np.array([g.pose.matrix for g in model.grasps]), np.array([g.opening for g in model.grasps])
    sampled = candidates(model, gripper)
    lever = np.linalg.norm(sampled.contacts - mass_properties(model).center, axis=1)
    order = np.argsort(-sampled.quality * (sampled.room + 0.004) / (1 + lever / 0.03), kind="stable")
    return sampled.poses[order], sampled.openings[order]
