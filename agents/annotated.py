"""PyraPose's grasping: annotated grasps are moved by the estimate, and the first that is free is executed."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.motion.surroundings import Surroundings
from ..envs.scene import Placement
from ..envs.setup import Setup
from .candidates import candidates

PADDINGS = (0.005, 0.0)
"""Room around the hand that counts as free of collision. The second applies where no grasp has the first."""
_BATCH = 100
_SINKAGE = 0.002


class AnnotatedPlanner:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup

    def plan(self, targets: Sequence[Placement], surroundings: Surroundings) -> Iterator[Grasp]:
        for target in targets:
            poses, openings = self._annotations(target)
            for least, most in zip(PADDINGS, (np.inf, *PADDINGS), strict=False):
                for start in range(0, len(poses), _BATCH):
                    batch = slice(start, start + _BATCH)
                    fixed, seen = surroundings.checker.clearance(poses[batch], openings[batch]).T
                    for index in start + np.flatnonzero((fixed > 0) & (seen > least) & (seen <= most)):
                        yield Grasp(Pose(poses[index]), float(openings[index]))

    def _annotations(self, target: Placement) -> tuple[np.ndarray, np.ndarray]:
        """Cell-frame poses and openings: the user's in their order, else sampled ones, best for its lie first."""
        model, gripper = self._setup.objects[target.name], self._setup.robot.gripper
        # A pose from colour is often too far off, and so inside the table, where every grasp would be refused.
        sunk = -target.T_cell_object.apply(model.mesh.hull_vertices)[:, 2].min()
        T_cell_object = Pose.from_translation((0, 0, max(sunk - _SINKAGE, 0))) @ target.T_cell_object
        if model.grasps:
            poses = np.array([grasp.pose.matrix for grasp in model.grasps])
            return T_cell_object.matrix @ poses, np.array([grasp.opening for grasp in model.grasps])
        _, placed, merits = candidates(model, gripper).placed(model, T_cell_object, gripper)
        order = np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)]
        return placed.poses[order], placed.openings[order]
