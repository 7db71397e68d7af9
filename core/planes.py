"""Planes in point clouds, and which of them things stand on."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .camera import Intrinsics
from .cloud import depth_points
from .pose import Pose

_PLANE_SAMPLE = 4000
_PLANE_TRIES = 60


@dataclass(frozen=True, eq=False)
class Plane:
    """The points x with normal·x + offset = 0; the normal has unit length."""

    normal: np.ndarray
    offset: float

    @staticmethod
    def through(point: ArrayLike, normal: ArrayLike) -> Plane:
        unit = np.asarray(normal, dtype=float) / np.linalg.norm(np.asarray(normal, dtype=float))
        return Plane(unit, float(-unit @ np.asarray(point)))

    @staticmethod
    def fit(points: np.ndarray) -> Plane:
        """The least-squares plane, with the origin on its positive side."""
        middle = points.mean(axis=0, dtype=float)
        spread = points - middle
        normal = np.linalg.eigh(spread.T @ spread)[1][:, 0]
        return Plane.through(middle, normal if normal @ middle < 0 else -normal)

    def height(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(points) @ self.normal + self.offset

    def transformed(self, T_new_old: Pose) -> Plane:
        return Plane.through(T_new_old.apply(-self.offset * self.normal), T_new_old.rotate(self.normal))

    @cached_property
    def tangents(self) -> np.ndarray:
        """Two directions (2, 3) along the plane."""
        return self.T_frame_plane.rotation[:, :2].T

    @property
    def T_frame_plane(self) -> Pose:
        """A frame on the plane, with z along the normal."""
        return Pose.from_parts(Pose.aligning((0, 0, 1), self.normal).rotation, -self.offset * self.normal)


def find_planes(
    points: np.ndarray, normals: np.ndarray | None = None, tolerance: float = 0.006, limit: int = 4
) -> list[Plane]:
    """Up to `limit` planes that each hold a twentieth of the points, largest first, facing the origin."""
    rng = np.random.default_rng(0)
    chosen = rng.integers(len(points), size=_PLANE_SAMPLE) if len(points) > _PLANE_SAMPLE else slice(None)
    points, normals = points[chosen].astype(float), None if normals is None else normals[chosen].astype(float)
    least = max(len(points) // 20, 10)
    planes: list[Plane] = []
    while len(planes) < limit and len(points) >= least:
        on_plane = _best_consensus(points, normals, tolerance, rng)
        if on_plane.sum() < least:
            break
        plane = Plane.fit(points[on_plane])
        for reach in (1.5, 1.0, 0.6):
            on_plane = np.abs(plane.height(points)) < reach * tolerance
            on_plane &= True if normals is None else normals @ plane.normal > 0.8
            plane = Plane.fit(points[on_plane]) if on_plane.sum() >= 10 else plane
        planes.append(plane)
        rest = np.abs(plane.height(points)) > 1.5 * tolerance
        points, normals = points[rest], None if normals is None else normals[rest]
    return planes


def _best_consensus(
    points: np.ndarray, normals: np.ndarray | None, tolerance: float, rng: np.random.Generator
) -> np.ndarray:
    """Which points lie on the best of some planes through three random points that face alike."""
    triples = rng.integers(len(points), size=(3, 8 * _PLANE_TRIES))
    first, second, third = points[triples]
    directions = np.cross(second - first, third - first)
    directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-12)
    directions *= -np.sign(np.einsum("nd,nd->n", directions, first))[:, None]
    promise = np.abs(directions).max(axis=1) > 0
    if normals is not None:
        promise = np.einsum("knd,nd->kn", normals[triples], directions).min(axis=0)
    tried = np.argsort(-promise.astype(float), kind="stable")[:_PLANE_TRIES]
    directions, first = directions[tried], first[tried]
    near = np.abs(directions @ points.T - np.einsum("nd,nd->n", directions, first)[:, None]) < tolerance
    near &= directions.any(axis=1)[:, None] if normals is None else directions @ normals.T > 0.8
    return near[near.sum(axis=1).argmax()]


def rank_supports(planes: list[Plane], points: np.ndarray) -> list[Plane]:
    """The planes, likeliest support first: things stand over a support, and little is seen through it."""
    sample = points[:: max(1, len(points) // _PLANE_SAMPLE)]
    return sorted(planes, key=lambda plane: -_load(plane, sample))


def _load(plane: Plane, points: np.ndarray) -> float:
    heights = plane.height(points)
    # What lies beyond the plane counts where its ray goes through it.
    nearer = plane.offset / np.maximum(plane.offset - np.minimum(heights, 0), 1e-9)
    local = plane.T_frame_plane.inverse().apply(points * nearer[:, None]).astype(np.float32)
    on_plane = np.abs(heights) < 0.008
    if on_plane.sum() < 3:
        return 0.0
    outline = cv2.convexHull(local[on_plane, :2])[:, 0]
    edges = np.roll(outline, -1, axis=0) - outline
    offsets = local[:, None, :2] - outline
    inside = (edges[:, 0] * offsets[..., 1] - edges[:, 1] * offsets[..., 0] >= 0).all(axis=1)
    above, below = (heights > 0.01) & (heights < 0.3), heights < -0.02
    # Cameras are mostly upright, so a support's normal leans to the top of the image or faces the camera.
    upright = 1.0 if plane.normal[1] < 0.2 else 0.5
    return float(upright * ((inside & above).sum() + 0.03 * on_plane.sum() - (inside & below).sum()))


def support_plane(depth: np.ndarray, intrinsics: Intrinsics) -> Plane | None:
    """The plane that most things in view stand on, in the camera frame; None if no plane shows."""
    points = depth_points(depth, intrinsics, stride=max(1, intrinsics.width // 100))
    return next(iter(rank_supports(find_planes(points), points)), None)
