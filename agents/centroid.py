"""A baseline with no poses and no meshes, which shows what a suite gives away for free."""

from collections.abc import Iterator

import cv2
import numpy as np

from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.setup import Setup
from ..envs.spaces import Action, Observation, grasp_action, no_grasp
from .stages import Trace, first_feasible

_PIXEL = 0.006
_LEAST_POINTS = 15


class CentroidAgent:
    """Grasps the middle of a blob from above, wide open, across its narrow side, whichever object that is."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.trace = Trace()

    def act(self, observation: Observation) -> Action:
        surroundings = self._setup.surroundings(observation)
        blobs = sorted(_blobs(surroundings.points), key=lambda blob: -blob[:, 2].max())
        grasp, cause = first_feasible((grasp for blob in blobs for grasp in self._grasps(blob)), surroundings)
        self.trace = Trace(grasp=grasp, cause=cause if blobs else "not detected")
        return no_grasp() if grasp is None else grasp_action(grasp)

    def _grasps(self, blob: np.ndarray) -> Iterator[Grasp]:
        gripper = self._setup.robot.gripper
        (x, y), (width, depth), degrees = cv2.minAreaRect(blob[:, :2].astype(np.float32))
        narrow = np.radians(degrees) + (np.pi / 2 if depth < width else 0)
        tips = gripper.reach(0.0) - gripper.grasp_depth(gripper.max_opening) + gripper.pad_length / 2
        height = max(blob[:, 2].max() - 0.025, tips + 0.002)
        for turn in (0, np.pi / 2):
            pose = Pose.from_rpy((np.pi, 0, narrow + turn - np.pi / 2), (x, y, height))
            yield Grasp(pose, gripper.max_opening)


def _blobs(points: np.ndarray) -> list[np.ndarray]:
    """Groups of points that hang together when seen from above."""
    if not len(points):
        return []
    pixels = ((points[:, :2] - points[:, :2].min(axis=0)) / _PIXEL).astype(int).T
    occupied = np.zeros(pixels.max(axis=1) + 1, np.uint8)
    occupied[tuple(pixels)] = 1
    count, labels = cv2.connectedComponents(occupied)
    blobs = [points[labels[tuple(pixels)] == label] for label in range(1, count)]
    return [blob for blob in blobs if len(blob) >= _LEAST_POINTS]
