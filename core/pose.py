"""Rigid transforms. `T_a_b` maps coordinates in frame b to frame a, so `T_a_b @ T_b_c` is `T_a_c`."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation


@dataclass(frozen=True, eq=False, slots=True)
class Pose:
    """A 4×4 homogeneous float64 matrix, in metres."""

    matrix: np.ndarray

    @staticmethod
    def identity() -> Pose:
        return Pose(np.eye(4))

    @staticmethod
    def from_parts(rotation: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Pose:
        matrix = np.eye(4)
        matrix[:3, :3] = rotation
        matrix[:3, 3] = np.ravel(translation)
        return Pose(matrix)

    @staticmethod
    def from_translation(translation: ArrayLike) -> Pose:
        return Pose.from_parts(np.eye(3), translation)

    @staticmethod
    def from_rotvec(rotvec: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Pose:
        return Pose.from_parts(cv2.Rodrigues(np.asarray(rotvec, dtype=float))[0], translation)

    @staticmethod
    def from_quaternion_xyzw(quaternion: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Pose:
        return Pose.from_parts(Rotation.from_quat(quaternion).as_matrix(), translation)

    @staticmethod
    def from_rpy(roll_pitch_yaw: ArrayLike, translation: ArrayLike = (0, 0, 0)) -> Pose:
        """Turns about the fixed x, y and z axes in that order, as in URDF."""
        return Pose.from_parts(Rotation.from_euler("xyz", roll_pitch_yaw).as_matrix(), translation)

    @staticmethod
    def from_rounded(matrix: ArrayLike) -> Pose:
        """The rigid transform nearest to a 3×4 or 4×4 matrix whose entries were rounded."""
        rows = np.asarray(matrix, dtype=float)
        left, _, right = np.linalg.svd(rows[:3, :3])
        return Pose.from_parts(left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right, rows[:3, 3])

    @staticmethod
    def look_at(eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 0, 1)) -> Pose:
        """`T_world_camera` for an OpenCV camera: z towards `target`, `up` at the top of the image."""
        forward = np.subtract(target, eye, dtype=float)
        forward /= np.linalg.norm(forward)
        right = np.cross(forward, np.asarray(up, dtype=float))
        if np.linalg.norm(right) < 1e-9:
            right = np.cross(forward, np.eye(3)[np.argmin(np.abs(forward))])
        right /= np.linalg.norm(right)
        return Pose.from_parts(np.column_stack([right, np.cross(forward, right), forward]), eye)

    @staticmethod
    def random_rotation(rng: np.random.Generator) -> Pose:
        return Pose.from_quaternion_xyzw(rng.normal(size=4))

    @staticmethod
    def aligning(source: ArrayLike, target: ArrayLike) -> Pose:
        """The smallest rotation that turns direction `source` into direction `target`."""
        start, end = np.asarray(source, dtype=float), np.asarray(target, dtype=float)
        axis = np.cross(start, end)
        angle = np.arctan2(np.linalg.norm(axis), start @ end)
        if np.linalg.norm(axis) < 1e-12:
            axis = np.cross(start, np.eye(3)[np.argmin(np.abs(start))])
        return Pose.from_rotvec(axis * angle / np.linalg.norm(axis))

    @property
    def rotation(self) -> np.ndarray:
        return self.matrix[:3, :3]

    @property
    def translation(self) -> np.ndarray:
        return self.matrix[:3, 3]

    def as_rotvec(self) -> np.ndarray:
        return Rotation.from_matrix(self.rotation).as_rotvec()

    def as_quaternion_xyzw(self) -> np.ndarray:
        return Rotation.from_matrix(self.rotation, assume_valid=True).as_quat()

    def __matmul__(self, other: Pose) -> Pose:
        return Pose(self.matrix @ other.matrix)

    def inverse(self) -> Pose:
        return Pose.from_parts(self.rotation.T, -self.rotation.T @ self.translation)

    def apply(self, points: ArrayLike) -> np.ndarray:
        """Transform points of shape (..., 3)."""
        return np.asarray(points) @ self.rotation.T + self.translation

    def rotate(self, directions: ArrayLike) -> np.ndarray:
        return np.asarray(directions) @ self.rotation.T

    def distance_to(self, other: Pose) -> float:
        return float(np.linalg.norm(self.translation - other.translation))

    def angle_to(self, other: Pose) -> float:
        """The angle of the rotation between the two, from 0 to π."""
        chord = np.linalg.norm(self.rotation - other.rotation)
        return float(2 * np.arcsin(min(1.0, chord / np.sqrt(8))))
