"""Finding paths: straight ones for the hand, and RRT-Connect (Kuffner and LaValle 2000) when a line is blocked."""

from dataclasses import replace

import numpy as np

from ...assets.robots import Robot
from ...core.pose import Pose
from .collision import Checker

_LINE_STEP, _TURN_STEP = 0.025, 0.15
_MAX_JUMP = 0.6
"""A larger step in any joint between neighbouring poses means a singularity."""
_TRANSIT_MARGIN = 0.008
_SAMPLES, _STRIDE = 250, 0.6


def hand_line(robot: Robot, start: np.ndarray, T_cell_goal: Pose) -> np.ndarray | None:
    """Evenly spaced joints that take the hand straight to the goal, from `start`. They are not checked."""
    origin = robot.hand(start)
    angle = origin.angle_to(T_cell_goal)
    count = int(max(origin.distance_to(T_cell_goal) / _LINE_STEP, angle / _TURN_STEP)) + 1
    shares = np.arange(1, count + 1) / count
    poses = np.tile(T_cell_goal.matrix, (count, 1, 1))
    if angle > 1e-6 and count > 1:
        turn = (origin.inverse() @ T_cell_goal).as_rotvec()
        poses[:] = [(origin @ Pose.from_rotvec(turn * share)).matrix for share in shares]
    poses[:, :3, 3] = origin.translation + shares[:, None] * (T_cell_goal.translation - origin.translation)
    joints = robot.follow(poses, start)
    if joints is None:
        return None
    path = np.concatenate([start[None], joints])
    return path if np.abs(np.diff(path, axis=0)).max() < _MAX_JUMP else None


def joint_path(checker: Checker, start: np.ndarray, goal: np.ndarray, search: bool = True) -> np.ndarray | None:
    """Clear waypoints from `start` to `goal`. The same question always gets the same answer."""
    ends = np.array([start, goal])
    roomy = replace(checker, extra_margin=_TRANSIT_MARGIN)
    if not roomy.faults(ends).any():
        checker = roomy
    elif checker.faults(ends).any():
        return None
    if not checker.path_fault(ends):
        return ends
    path = _connect(checker, start, goal) if search else None
    return None if path is None else _shortened(checker, path)


class _Tree:
    def __init__(self, root: np.ndarray) -> None:
        self.nodes, self.parents = [root], [-1]

    def grow(self, checker: Checker, target: np.ndarray, stride: float) -> bool:
        """Add the node `stride` towards `target` from the nearest one, if the way is clear."""
        distances = np.linalg.norm(np.array(self.nodes) - target, axis=1)
        nearest = int(distances.argmin())
        node = self.nodes[nearest] + (target - self.nodes[nearest]) * min(1, stride / max(distances[nearest], 1e-9))
        if checker.faults(node).any() or checker.path_fault(np.array([self.nodes[nearest], node])):
            return False
        self.nodes.append(node)
        self.parents.append(nearest)
        return True

    def branch(self) -> list[np.ndarray]:
        """From the newest node to the root."""
        indices = [len(self.nodes) - 1]
        while self.parents[indices[-1]] >= 0:
            indices.append(self.parents[indices[-1]])
        return [self.nodes[index] for index in indices]


def _connect(checker: Checker, start: np.ndarray, goal: np.ndarray) -> list[np.ndarray] | None:
    robot, rng = checker.body.robot, np.random.default_rng(0)
    trees = _Tree(start), _Tree(goal)
    for sample in range(_SAMPLES):
        # Samples start near the straight line, and range ever more widely.
        spread = np.minimum(robot.speeds * 2, 1.0) * (0.3 + 2 * sample / _SAMPLES)
        target = np.clip(rng.normal(start + rng.random(len(start)) * (goal - start), spread), robot.lower, robot.upper)
        growing, other = trees[sample % 2], trees[1 - sample % 2]
        if growing.grow(checker, target, _STRIDE) and other.grow(checker, growing.nodes[-1], np.inf):
            return trees[0].branch()[::-1] + trees[1].branch()[1:]
    return None


def _shortened(checker: Checker, path: list[np.ndarray]) -> np.ndarray:
    kept = [0]
    while (here := kept[-1]) < len(path) - 1:
        skips = range(len(path) - 1, here + 1, -1)
        kept.append(next((far for far in skips if not checker.path_fault(np.array([path[here], path[far]]))), here + 1))
    return np.array(path)[kept]
