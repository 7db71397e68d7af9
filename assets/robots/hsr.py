"""The Toyota HSR, built from primitives on its published kinematics. Its base frame is the odometry frame."""

from dataclasses import dataclass
from math import pi

import numpy as np

from ...core.pose import Pose
from .gripper import HSR_GRIPPER
from .robot import Joint, Link, Robot
from .shapes import Shape

_JOINTS = (
    Joint("odom_x", -3.0, 3.0, 0.22, 500),
    Joint("odom_y", -3.0, 3.0, 0.22, 500),
    Joint("odom_t", -2 * pi, 2 * pi, 0.5, 200),
    Joint("arm_lift_joint", 0.0, 0.69, 0.2, 300),
    Joint("arm_flex_joint", -2.62, 0.0, 1.2, 100),
    Joint("arm_roll_joint", -2.09, 3.84, 2.0, 100),
    Joint("wrist_flex_joint", -1.92, 1.22, 1.5, 100),
    Joint("wrist_roll_joint", -1.92, 3.67, 1.5, 100),
    Joint("head_pan_joint", -3.84, 1.75, 1.0, 100),
    Joint("head_tilt_joint", -1.57, 0.52, 1.0, 100),
)
_SHOULDER = np.array([0.141, 0.078, 0.34])
_FOREARM = np.array([0.005, 0.0, 0.345])
_T_WRIST_PALM = Pose.from_rotvec((0, 0, pi), (0.012, 0, 0.1405))
_NECK_HEIGHT, _NECK_FORWARD = 0.752, 0.02
_T_HEAD_SENSOR = Pose.from_rpy((-pi / 2, 0, -pi / 2), (-0.079796, 0.022, 0.215172))
_HEADINGS, _FLEXES = np.meshgrid(np.arange(-12, 12) * pi / 12, (-1.95, -1.75, -pi / 2, -1.35, -1.1, -0.8))
_WHITE, _DARK = (228, 228, 230), (60, 62, 66)


@dataclass(frozen=True, eq=False, kw_only=True)
class Hsr(Robot):
    def usual_base(self, table_depth: float, table_height: float) -> Pose:
        return Pose.from_rotvec((0, 0, pi / 2), (0, -table_depth / 2 - 0.27, -table_height))

    def facing(self, point: np.ndarray, turn: float) -> np.ndarray:
        target = self.T_cell_base.inverse().apply(point)
        joints = self.home.copy()
        joints[1] += np.tan(turn) * target[0]
        # Rising with the table keeps the view steep.
        joints[3] = np.clip(target[2] - 0.25, 0, 0.69)
        for _ in range(8):
            x, y, z = self.head(joints).inverse().apply(point)
            joints[8:] -= np.arctan2((x, y), z) * 0.8
        return np.clip(joints, self.lower, self.upper)

    def follow(self, T_cell_hands: np.ndarray, start: np.ndarray) -> np.ndarray | None:
        """The base and the lift carry the arm, whose heading and flex stay as they are."""
        path = [start]
        for pose in self._T_base_cell @ T_cell_hands @ self._T_hand_flange:
            solutions = self._whole_body(pose, path[-1], start[2:3], start[4:5])
            solutions[:, 5:8] -= 2 * pi * np.rint((solutions[:, 5:8] - path[-1][5:8]) / (2 * pi))
            path.append(solutions[np.abs(solutions - path[-1]).sum(axis=1).argmin()])
        return np.array(path[1:]) if self.within_limits(np.array(path), 1e-3) else None

    def _solve(self, T_base_flange: np.ndarray, near: np.ndarray) -> np.ndarray:
        """Eight joints leave two free: the base's heading and the arm's flex are tried on a grid."""
        return self._whole_body(T_base_flange, near, np.append(_HEADINGS, near[2]), np.append(_FLEXES, near[4]))

    def _whole_body(self, T_base_palm: np.ndarray, near: np.ndarray, yaw: np.ndarray, flex: np.ndarray) -> np.ndarray:
        wrist = T_base_palm @ _T_WRIST_PALM.inverse().matrix
        cos_yaw, sin_yaw, cos_flex, sin_flex = np.cos(yaw), np.sin(yaw), np.cos(flex), np.sin(flex)
        forward = _SHOULDER[0] + _FOREARM[0] * cos_flex - _FOREARM[2] * sin_flex
        joints = np.tile(near, (2, len(yaw), 1))
        joints[..., 0] = wrist[0, 3] - forward * cos_yaw + _SHOULDER[1] * sin_yaw
        joints[..., 1] = wrist[1, 3] - forward * sin_yaw - _SHOULDER[1] * cos_yaw
        joints[..., 2], joints[..., 4] = yaw, flex
        joints[..., 3] = wrist[2, 3] - _SHOULDER[2] - _FOREARM[0] * sin_flex - _FOREARM[2] * cos_flex

        # The rows of the wrist's rotation in the forearm's frame, which is Rz(arm_roll) Ry(−wrist_flex) Rz(wrist_roll).
        along = np.outer(wrist[0, :3], cos_yaw) + np.outer(wrist[1, :3], sin_yaw)
        y = np.outer(wrist[1, :3], cos_yaw) - np.outer(wrist[0, :3], sin_yaw)
        x, z = along * cos_flex + np.outer(wrist[2, :3], sin_flex), np.outer(wrist[2, :3], cos_flex) - along * sin_flex
        side, bend = np.array([[1], [-1]]), np.arccos(np.clip(z[2], -1, 1))
        roll = np.where(bend > 1e-6, np.arctan2(side * y[2], side * x[2]), near[5])
        joints[..., 5], joints[..., 6] = roll, -side * bend
        across = [y[column] * np.cos(roll) - x[column] * np.sin(roll) for column in (0, 1)]
        joints[..., 7] = np.arctan2(*across)
        return joints.reshape(-1, len(near))


def hsr() -> Robot:
    here, at = Pose.identity(), Pose.from_translation
    return Hsr(
        name="hsr",
        joints=_JOINTS,
        links=(
            Link(-1, here, 0, (1, 0, 0), slides=True),
            Link(0, here, 1, (0, 1, 0), slides=True),
            Link(1, here, 2, mass=25),
            Link(2, at((0, 0, _SHOULDER[2])), 3, slides=True, mass=3),
            Link(3, at(_SHOULDER * (1, 1, 0)), 4, (0, -1, 0), mass=1.5),
            Link(4, at(_FOREARM), 5),
            Link(5, here, 6, (0, -1, 0)),
            Link(6, here, 7, mass=0.5),
            Link(2, at((0, 0, _NECK_HEIGHT)), 3, slides=True, ratio=0.5),
            Link(8, here, 8),
            Link(9, at((_NECK_FORWARD, 0, 0)), 9, (0, -1, 0)),
        ),
        shapes=(
            Shape.box(2, (0, 0, 0.12), (0.44, 0.44, 0.22), _DARK, radius=0.1),
            Shape.box(2, (-0.04, 0, 0.47), (0.24, 0.3, 0.5), _WHITE, radius=0.08),
            Shape.capsule(3, (0.06, 0.078, 0), (0.141, 0.078, 0), 0.045, _DARK),
            Shape.capsule(4, (0, 0, 0.04), (0.005, 0, 0.31), 0.042, _WHITE),
            Shape.capsule(6, (0, 0, 0), (0, 0, 0.03), 0.038, _DARK),
            Shape.capsule(8, (-0.06, 0, -0.35), (-0.06, 0, -0.05), 0.07, _WHITE),
            Shape.box(10, (-0.085, 0, 0.08), (0.15, 0.24, 0.19), _WHITE, radius=0.04),
        ),
        self_collisions=((2, 7), (7, 8), (7, 10)),
        home=np.array([0, 0, 0, 0.05, 0, pi / 2, -pi / 2, 0, 0, 0]),
        gripper=HSR_GRIPPER,
        flange_link=7,
        T_link_flange=_T_WRIST_PALM,
        head_link=10,
        T_link_head=_T_HEAD_SENSOR,
    )
