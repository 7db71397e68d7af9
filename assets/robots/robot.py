"""A robot as a tree of links, with forward kinematics. Each kind of robot adds its inverse."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.pose import Pose
from .gripper import Gripper
from .shapes import Shape


@dataclass(frozen=True)
class Joint:
    name: str
    lower: float
    upper: float
    speed: float
    effort: float


@dataclass(frozen=True, eq=False)
class Link:
    parent: int
    """An earlier link, or −1 for the base."""
    T_parent_link: Pose
    """With its joint at zero."""
    joint: int
    axis: tuple[float, float, float] = (0, 0, 1)
    slides: bool = False
    ratio: float = 1.0
    mass: float = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Robot(ABC):
    """Poses are in the cell frame."""

    name: str
    joints: tuple[Joint, ...]
    links: tuple[Link, ...]
    shapes: tuple[Shape, ...]
    """Without the gripper's."""
    self_collisions: tuple[tuple[int, int], ...]
    """The pairs of links that could hit each other. The gripper counts as the flange's link."""
    home: np.ndarray
    gripper: Gripper
    flange_link: int
    T_link_flange: Pose
    hand_offset: float = 0.0
    hand_yaw: float = 0.0
    head_link: int | None = None
    T_link_head: Pose = field(default_factory=Pose.identity)
    T_cell_base: Pose = field(default_factory=Pose.identity)

    @abstractmethod
    def usual_base(self, table_depth: float, table_height: float) -> Pose:
        """`T_cell_base` where the cell gives none."""

    @abstractmethod
    def _solve(self, T_base_flange: np.ndarray, near: np.ndarray) -> np.ndarray:
        """Joints (k, dof) that reach the pose, to within whole turns, whether inside the limits or not."""

    def follow(self, T_cell_hands: np.ndarray, start: np.ndarray) -> np.ndarray | None:
        """Joints for each of the hand poses (n, 4, 4), each the nearest to the one before; None if one has none."""
        path = [start]
        for pose in T_cell_hands:
            if not len(solutions := self.inverse(Pose(pose), path[-1])):
                return None
            path.append(solutions[0])
        return np.array(path[1:])

    def facing(self, point: np.ndarray, turn: float) -> np.ndarray:
        """Joints that aim the head at `point`, from `turn` radians around it."""
        raise InputError(f"The {self.name} has no head.")

    def inverse(self, T_cell_hand: Pose, near: np.ndarray) -> np.ndarray:
        """Joints (k, dof) within the limits that put the hand there, the quickest to reach from `near` first."""
        solutions = self._solve(self._T_base_cell @ T_cell_hand.matrix @ self._T_hand_flange, near)
        moved, times = _nearest_turns(solutions, near, self.lower, self.upper, self.speeds, self._turns)
        return moved[times.argsort()[: np.count_nonzero(times < np.inf)]]

    def link_poses(self, joints: ArrayLike) -> np.ndarray:
        """For joints (n, dof), the poses (n, links + 1, 4, 4) of the links and, last, the base."""
        return _forward(np.array(joints, dtype=float, ndmin=2, order="C"), self.T_cell_base.matrix, *self._tree)

    def flange(self, joints: ArrayLike) -> Pose:
        return Pose(self.link_poses(joints)[0, self.flange_link]) @ self.T_link_flange

    def hand(self, joints: ArrayLike) -> Pose:
        return Pose(self.hands(joints)[0])

    def hands(self, joints: ArrayLike) -> np.ndarray:
        """For joints (n, dof), the hand's poses (n, 4, 4)."""
        return self.link_poses(joints)[:, self.flange_link] @ self.T_link_hand.matrix

    def head(self, joints: ArrayLike) -> Pose:
        """The optical frame of the head's camera."""
        return Pose(self.link_poses(joints)[0, self.head_link]) @ self.T_link_head

    def checked(self, joints: Sequence[float], what: str) -> np.ndarray:
        values = np.array(joints, dtype=float)
        if values.shape != self.lower.shape or not self.within_limits(values):
            ranges = ", ".join(f"{joint.name} {joint.lower:.3g} to {joint.upper:.3g}" for joint in self.joints)
            raise InputError(f"{what} needs one value for each of the {self.name}'s joints: {ranges}.")
        return values

    def within_limits(self, joints: np.ndarray, slack: float = 0.0) -> bool:
        return bool(((joints >= self.lower - slack) & (joints <= self.upper + slack)).all())

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @cached_property
    def lower(self) -> np.ndarray:
        return np.array([joint.lower for joint in self.joints])

    @cached_property
    def upper(self) -> np.ndarray:
        return np.array([joint.upper for joint in self.joints])

    @cached_property
    def speeds(self) -> np.ndarray:
        return np.array([joint.speed for joint in self.joints])

    @cached_property
    def T_flange_hand(self) -> Pose:
        return Pose.from_rotvec((0, 0, self.hand_yaw), (0, 0, self.hand_offset))

    @cached_property
    def T_link_hand(self) -> Pose:
        return self.T_link_flange @ self.T_flange_hand

    @cached_property
    def _T_base_cell(self) -> np.ndarray:
        return self.T_cell_base.inverse().matrix

    @cached_property
    def _T_hand_flange(self) -> np.ndarray:
        return self.T_flange_hand.inverse().matrix

    @cached_property
    def _turns(self) -> np.ndarray:
        sliding = {link.joint for link in self.links if link.slides}
        return np.array([index not in sliding for index in range(len(self.joints))])

    @cached_property
    def _tree(self) -> tuple[np.ndarray, ...]:
        return (
            np.array([(link.parent, link.joint, link.slides) for link in self.links]),
            np.array([link.T_parent_link.matrix for link in self.links]),
            np.array([(*link.axis, link.ratio) for link in self.links], dtype=float),
        )


@njit(cache=True)
def _forward(
    joints: np.ndarray, base: np.ndarray, topology: np.ndarray, origins: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    poses = np.zeros((len(joints), len(origins) + 1, 4, 4))
    motion, placed = np.zeros((4, 4)), np.zeros((4, 4))
    motion[3, 3] = 1.0
    for n in range(len(joints)):
        for entry in range(16):
            poses[n, -1, entry // 4, entry % 4] = base[entry // 4, entry % 4]
        for link in range(len(origins)):
            value = joints[n, topology[link, 1]] * axes[link, 3]
            shift, angle = (value, 0.0) if topology[link, 2] else (0.0, value)
            cos, sin = np.cos(angle), np.sin(angle)
            for i in range(3):  # Rodrigues' formula
                j, k = (i + 1) % 3, (i + 2) % 3
                shared = (1 - cos) * axes[link, i] * axes[link, j]
                motion[i, i] = cos + (1 - cos) * axes[link, i] ** 2
                motion[i, j], motion[j, i] = shared - sin * axes[link, k], shared + sin * axes[link, k]
                motion[i, 3] = shift * axes[link, i]
            compose(poses[n, topology[link, 0]], origins[link], placed)
            compose(placed, motion, poses[n, link])
    return poses


@njit(cache=True, fastmath=True)
def compose(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    """The product of two rigid transforms, without allocating."""
    for i in range(3):
        for j in range(4):
            out[i, j] = first[i, 0] * second[0, j] + first[i, 1] * second[1, j] + first[i, 2] * second[2, j]
        out[i, 3] += first[i, 3]
    out[3, 3] = 1.0


@njit(cache=True)
def _nearest_turns(
    solutions: np.ndarray, near: np.ndarray, lower: np.ndarray, upper: np.ndarray, speeds: np.ndarray, turns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each solution moved by whole turns to be nearest, and its time from `near`; infinite if past a limit."""
    moved, times = solutions.copy(), np.zeros(len(solutions))
    for n in range(len(moved)):
        for joint in range(len(near)):
            value, turn = moved[n, joint], 2 * np.pi * turns[joint]
            value -= turn * np.rint((value - near[joint]) / (2 * np.pi))
            moved[n, joint] = value = value + turn * (value < lower[joint]) - turn * (value > upper[joint])
            times[n] += (
                ((value - near[joint]) / speeds[joint]) ** 2 if lower[joint] <= value <= upper[joint] else np.inf
            )
    return moved, times
