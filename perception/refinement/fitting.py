"""A pose, and how sure it is in each direction, from pixels whose points on the object are known roughly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Protocol

import numpy as np

from ...core.camera import Intrinsics
from ...core.pose import Pose

_OUTLIER_SIGMAS = 2.0


class Term(Protocol):
    def equations(self, pose: Pose, center: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
        """For a `nudged` step: the information matrix, with the gradient as a seventh column."""
        ...


@dataclass(frozen=True, eq=False)
class Matches:
    pixels: np.ndarray
    points: np.ndarray
    """In the object's frame."""
    spreads: np.ndarray
    """Each point's expected error, in metres."""
    weights: np.ndarray
    """A network's errors are smooth, so one match tells a fraction of what an independent one would."""
    directions: np.ndarray
    """In the image, along which each error counts: (n, 2, 2) for points, and (n, 1, 2) across an edge."""

    @staticmethod
    def of_points(pixels: np.ndarray, points: np.ndarray, spreads: np.ndarray, worth: float) -> Matches:
        """Together they count as `worth` independent matches."""
        count = len(pixels)
        return Matches(
            pixels, points, spreads, np.full(count, worth / max(count, 1)), np.tile(np.eye(2), (count, 1, 1))
        )

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, index: np.ndarray | slice) -> Matches:
        return Matches(*(getattr(self, field.name)[index] for field in fields(Matches)))

    @staticmethod
    def joined(parts: Sequence[Matches]) -> Matches:
        return Matches(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Matches)))

    def errors(self, T_camera_object: Pose, intrinsics: Intrinsics) -> np.ndarray:
        """How far each point lands beside its pixel's ray, in metres along its `directions`."""
        placed = T_camera_object.apply(self.points)
        beside = placed[:, :2] - intrinsics.rays(self.pixels)[:, :2] * placed[:, 2:]
        return np.einsum("ndi,ni->nd", self.directions, beside)

    def equations(self, pose: Pose, center: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
        placed, pivot = pose.apply(self.points), pose.apply(center)
        seen = placed[:, :2] / placed[:, 2:]
        directions = self.directions * (pivot[2] / self.spreads)[:, None, None]
        residuals = directions @ (seen - intrinsics.rays(self.pixels)[:, :2])[..., None]
        by_position = np.concatenate([directions, -directions @ seen[..., None]], -1) / placed[:, 2:, None]
        rows = np.concatenate([np.cross((placed - pivot)[:, None], by_position), by_position, residuals], -1)
        weights = self.weights[:, None, None] / (1 + (residuals**2).sum(1, keepdims=True) / _OUTLIER_SIGMAS**2)
        return (weights * rows).reshape(-1, 7)[:, :6].T @ rows.reshape(-1, 7)


def nudged(T_camera_object: Pose, center: np.ndarray, step: np.ndarray) -> Pose:
    """Turned about the object's `center` by the rotation vector `step[:3]`, then moved by `step[3:]`."""
    pivot = T_camera_object.apply(center)
    return Pose.from_rotvec(step[:3], pivot + step[3:]) @ Pose.from_translation(-pivot) @ T_camera_object


def fit_pose(
    terms: Sequence[Term], start: Pose, center: np.ndarray, intrinsics: Intrinsics, steps: int = 10
) -> tuple[Pose, np.ndarray]:
    """Robust Gauss-Newton. Also returns the information matrix of a `nudged` step."""
    pose, information = start, np.eye(6)
    for _ in range(steps):
        equations = sum((term.equations(pose, center, intrinsics) for term in terms), np.zeros((6, 7)))
        information = equations[:, :6] + 1e-3 * np.eye(6)
        step = -np.linalg.solve(information, equations[:, 6])
        pose = nudged(pose, center, step)
        if np.abs(step).max() < 1e-3:
            break
    return pose, information
