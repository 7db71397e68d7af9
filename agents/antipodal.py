"""An agent that needs no meshes: it pinches wherever depth shows two opposite sides."""

from collections.abc import Iterator
from time import perf_counter

import numpy as np

from ..core.cloud import depth_points
from ..core.grasp import Grasp
from ..envs.motion.surroundings import Surroundings
from ..envs.setup import Setup
from ..envs.spaces import Action, Observation, grasp_action, look_again, no_grasp
from .antipodal_heights import TABLE_NOISE, smoothed_depth
from .antipodal_proposals import Proposals, propose_grasps
from .stages import Trace, first_feasible, unlike

_TILTED = [(np.sin(0.5) * np.cos(turn), np.sin(0.5) * np.sin(turn), np.cos(0.5)) for turn in np.arange(6) * np.pi / 3]
_TILT_FACTOR = 0.7
_GOOD = 0.3
"""A score from above for which no tilted approach is searched."""
_CHECKED = 400
_OBSTACLE_MARGIN = 0.01


class AntipodalAgent:
    """It can't tell one object from another, so it suits tables that are to be cleared."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._last: Grasp | None = None
        self.trace = Trace()

    def act(self, observation: Observation) -> Action:
        start = perf_counter()
        surroundings = self._setup.surroundings(observation)
        grasp, cause = first_feasible(
            self._grasps(surroundings, self._last if observation["failures"] else None), surroundings
        )
        cause = cause if len(surroundings.points) else "not detected"
        self.trace = Trace(grasp=grasp, cause=cause, seconds={"plan": perf_counter() - start})
        if grasp is None and observation["looks_left"]:
            return look_again()
        self._last = grasp
        return no_grasp() if grasp is None else grasp_action(grasp)

    def _grasps(self, surroundings: Surroundings, failed: Grasp | None) -> Iterator[Grasp]:
        points, gripper = self._points(surroundings), self._setup.robot.gripper
        pickable = self._pickable(points)

        def along(up: tuple[float, float, float]) -> Proposals:
            proposals = propose_grasps(points, pickable, gripper, up)
            return _clear(proposals.rescored(unlike(proposals.poses, failed))[:_CHECKED], surroundings)

        upright = along((0, 0, 1))
        yield from upright[upright.scores >= _GOOD].grasps()
        tilted = [along(up).rescored(_TILT_FACTOR) for up in _TILTED]
        yield from Proposals.merged([upright[upright.scores < _GOOD], *tilted]).grasps()

    def _points(self, surroundings: Surroundings) -> np.ndarray:
        """What the camera saw over the table, less the robot."""
        frame = surroundings.frame
        assert frame.depth is not None
        points = surroundings.T_cell_camera.apply(depth_points(smoothed_depth(frame.depth), frame.intrinsics))
        points = points[(np.abs(points[:, :2]) < np.divide(self._setup.cell.table.size, 2)).all(axis=1)]
        low = points[:, 2] < TABLE_NOISE
        return np.concatenate([points[low], surroundings.checker.off_robot(points[~low], surroundings.joints)])

    def _pickable(self, points: np.ndarray) -> np.ndarray:
        pickable = np.ones(len(points), bool)
        for obstacle in self._setup.cell.obstacles:
            local = np.abs(obstacle.T_cell_box.inverse().apply(points))
            pickable &= (local > np.divide(obstacle.size, 2) + _OBSTACLE_MARGIN).any(axis=1)
        return pickable


def _clear(proposals: Proposals, surroundings: Surroundings) -> Proposals:
    if not len(proposals.scores):
        return proposals
    return proposals[surroundings.clearance(proposals.poses, proposals.openings) > 0]
