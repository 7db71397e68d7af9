"""A pose, and how sure it is in each direction, from pixels whose surface points are known roughly."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ...core.camera import Intrinsics
from ...core.pose import Pose

_OUTLIER_SIGMAS = 2.0
_INDEPENDENT_MATCHES = 25
"""A network's errors are smooth, so thousands of matches tell as much as this many independent ones would."""


@dataclass(frozen=True, eq=False)
class Matches:
    pixels: np.ndarray
    points: np.ndarray
    """In the object's frame."""
    spreads: np.ndarray
    """Each point's expected error, in metres."""

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, index: np.ndarray | slice) -> Matches:
        return Matches(self.pixels[index], self.points[index], self.spreads[index])

    @staticmethod
    def joined(parts: list[Matches]) -> Matches:
        return Matches(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Matches)))

    def errors(self, T_camera_object: Pose, intrinsics: Intrinsics) -> np.ndarray:
        """How far each point lands beside its pixel's ray, in metres (n, 2)."""
        placed = T_camera_object.apply(self.points)
        return placed[:, :2] - intrinsics.rays(self.pixels)[:, :2] * placed[:, 2:]


def nudged(T_camera_object: Pose, center: np.ndarray, step: np.ndarray) -> Pose:
    """Turned about the object's `center` by the rotation vector `step[:3]`, then moved by `step[3:]`."""
    pivot = T_camera_object.apply(center)
    return Pose.from_rotvec(step[:3], pivot + step[3:]) @ Pose.from_translation(-pivot) @ T_camera_object


def fit_pose(matches: Matches, start: Pose, center: np.ndarray, intrinsics: Intrinsics) -> tuple[Pose, np.ndarray]:
    """Robust Gauss-Newton on the reprojection error. Also returns the information matrix of a `nudged` step."""
    pose, rays, information = start, intrinsics.rays(matches.pixels)[:, :2], np.eye(6)
    for _ in range(10):
        placed = pose.apply(matches.points)
        arms, distance = placed - pose.apply(center), pose.apply(center)[2]
        seen, scale = placed[:, :2] / placed[:, 2:], distance / matches.spreads[:, None]
        residuals = (seen - rays) * scale
        by_position = np.concatenate([np.tile(np.eye(2), (len(seen), 1, 1)), -seen[..., None]], -1)
        by_position *= (scale / placed[:, 2:])[..., None]
        jacobian = np.concatenate([np.cross(arms[:, None], by_position), by_position], -1).reshape(-1, 6)
        weights = np.repeat(1 / (1 + (residuals**2).sum(1) / _OUTLIER_SIGMAS**2), 2)
        information = (jacobian.T * weights) @ jacobian + 1e-3 * np.eye(6)
        step = -np.linalg.solve(information, (jacobian.T * weights) @ residuals.ravel())
        pose = nudged(pose, center, step)
        if np.abs(step).max() < 1e-4:
            break
    return pose, information * _INDEPENDENT_MATCHES / len(matches)
