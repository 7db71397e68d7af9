"""Fitting superquadrics to surface points, as in Vezzani et al. 2017, with a split for shapes that one can't follow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from ..core.errors import InputError
from ..core.pose import Pose

MIN_POINTS = 30
EXPONENTS = (0.1, 1.5)
"""From nearly a box to a little sharper than an ellipsoid. Towards 2, a square fits again, turned by 45°."""
GOOD_FIT = 0.0015
"""Metres of RMS distance, within which a part is not split."""


@dataclass(frozen=True, eq=False)
class Superquadric:
    """The surface ((x/a)^(2/e₂) + (y/b)^(2/e₂))^(e₂/e₁) + (z/c)^(2/e₁) = 1, in its own frame."""

    T_object_shape: Pose
    half_sizes: np.ndarray
    """a, b, c."""
    exponents: np.ndarray
    """e₁ shapes the profile along z, e₂ the cross-section: 1 is round, and near 0 is square."""

    def gauge(self, local: np.ndarray) -> np.ndarray:
        """For points (..., 3) in the shape's frame: how much the shape must grow to reach them. 1 on the surface."""
        x, y, z = np.moveaxis(np.abs(local) / self.half_sizes + 1e-9, -1, 0)
        profile, section = 2 / self.exponents
        return ((x**section + y**section) ** (profile / section) + z**profile) ** (1 / profile)

    def normals(self, local: np.ndarray) -> np.ndarray:
        steps = 1e-5 * np.eye(3)
        gradient = self.gauge(local[..., None, :] + steps) - self.gauge(local[..., None, :] - steps)
        return gradient / np.maximum(np.linalg.norm(gradient, axis=-1, keepdims=True), 1e-30)

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Signed distances of object-frame points to the surface, along the ray from the centre."""
        local = self.T_object_shape.inverse().apply(points)
        return np.linalg.norm(local, axis=1) * (1 - 1 / self.gauge(local))

    def error(self, points: np.ndarray) -> float:
        return float(np.sqrt(np.mean(self.distances(points) ** 2)))


def fit_superquadric(points: np.ndarray) -> Superquadric:
    """The superquadric nearest to points (n, 3), in metres, that cover most of a surface."""
    if points.ndim != 2 or points.shape[1] != 3 or len(points) < MIN_POINTS or not np.isfinite(points).all():
        raise InputError(f"A superquadric needs at least {MIN_POINTS} finite points (n, 3); got shape {points.shape}.")
    # Only z has an exponent of its own, so each principal axis is tried as z.
    axes = _principal_axes(points)
    fits = [_refine(points, np.roll(axes, turn, axis=1)) for turn in range(3)]
    return min(fits, key=lambda shape: shape.error(points))


def fit_parts(points: np.ndarray, splits: int = 2) -> list[Superquadric]:
    """One superquadric, or up to 2^`splits` where halving the points across their length fits clearly better."""
    return _split(points, fit_superquadric(points), splits)[0]


def _split(points: np.ndarray, whole: Superquadric, splits: int) -> tuple[list[Superquadric], float]:
    error = whole.error(points)
    if splits == 0 or error < GOOD_FIT or len(points) < 4 * MIN_POINTS:
        return [whole], error
    halves = np.array_split(points[np.argsort(points @ _principal_axes(points)[:, 2])], 2)
    (first, first_error), (second, second_error) = (_split(half, fit_superquadric(half), splits - 1) for half in halves)
    split_error = float(np.hypot(first_error, second_error) / np.sqrt(2))
    return (first + second, split_error) if split_error < 0.75 * error else ([whole], error)


def _principal_axes(points: np.ndarray) -> np.ndarray:
    """A rotation whose last column is the longest direction."""
    axes = np.linalg.eigh(np.cov(points.T))[1]
    return axes * np.linalg.det(axes)


def _refine(points: np.ndarray, axes: np.ndarray) -> Superquadric:
    local = points @ axes
    T_object_start = Pose.from_parts(axes, axes @ (local.min(axis=0) + local.max(axis=0)) / 2)
    half_sizes = np.maximum(np.ptp(local, axis=0) / 2, 1e-3)
    scale = half_sizes.max()

    def shape(x: np.ndarray) -> Superquadric:
        return Superquadric(T_object_start @ Pose.from_rotvec(x[:3], x[3:6] * scale), x[6:9] * half_sizes, x[9:])

    # The sizes may not grow much: an open-ended part would otherwise stretch far past its points.
    lower = [-np.inf] * 3 + [-0.5] * 3 + [0.3] * 3 + [EXPONENTS[0]] * 2
    upper = [np.inf] * 3 + [0.5] * 3 + [1.15] * 3 + [EXPONENTS[1]] * 2
    start = [0.0] * 6 + [1.0] * 3 + [0.7] * 2
    solved = least_squares(
        lambda x: shape(x).distances(points) / scale, start, bounds=(lower, upper), ftol=1e-4, max_nfev=40
    )
    return shape(solved.x)
