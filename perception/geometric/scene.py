"""A frame, prepared once for all objects and hypotheses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...core.camera import Intrinsics
from ...core.cloud import depth_normals
from ...core.errors import InputError
from ...core.frame import Frame
from ...core.planes import Plane
from .color import color_bins, edge_tensors, misregistration, tones
from .surfaces import fill_holes, find_background, outward_edges, patch_interiors, shrink_depth
from .vectors import Lens

WORKING_FOCAL_LENGTH = 320
"""Pixels. A depth camera resolves no finer than this, about 2 mm at 0.7 m."""
_FINEST_PIXEL = 0.002
_LEAST_PIXELS_ACROSS = 18
_LEAST_SIDE = 8
_MAX_WORKING_PIXELS = 640 * 480

MISSING, BACKGROUND, LOOSE = 0, 1, 2
"""Labels of pixels; higher ones number the convex patches."""


class Pixels(NamedTuple):
    """Flattened images, as the kernels read them."""

    lens: Lens
    points: np.ndarray
    normals: np.ndarray
    labels: np.ndarray
    tones: np.ndarray
    color_bins: np.ndarray
    color_edges: np.ndarray
    depth_edges: np.ndarray
    edge_distances: np.ndarray
    """Pixels to the nearest depth edge, or fewer."""
    patch_sizes: np.ndarray
    """Pixels with each label."""
    planes: np.ndarray
    spans: np.ndarray
    bends: np.ndarray
    noise: float


@dataclass(frozen=True, eq=False)
class Scene:
    intrinsics: Intrinsics
    """Of the working images, which are smaller than the frame."""
    pixels: Pixels
    support: Plane | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.intrinsics.height, self.intrinsics.width

    def limited_to(self, mask: np.ndarray) -> Pixels:
        """The pixels, with no readings outside a `mask` of the frame's size."""
        kept = cv2.resize(mask.astype(np.float32), self.shape[::-1], interpolation=cv2.INTER_AREA).ravel() > 0.5
        labels, edges = self.pixels.labels, self.pixels.depth_edges
        return self.pixels._replace(labels=labels * kept, depth_edges=edges * kept[:, None])


def prepare_scene(frame: Frame, diameters: Sequence[float] = (0.08, 0.28)) -> Scene:
    """The smallest of the objects' `diameters` sets the resolution; planes longer than the largest are background."""
    if frame.depth is None:
        raise InputError("The geometric estimator and ICP need depth, and this frame has none. Use 'fused'.")
    intrinsics, color, depth = _shrunk(frame.intrinsics, frame.color, frame.depth, min(diameters))
    color_edges, jump = edge_tensors(color), 3.5 / intrinsics.fx
    steps = outward_edges(fill_holes(depth), depth > 0, np.zeros(depth.shape, bool), 2 * jump)
    # The intrinsics are the colour camera's, so it is depth that moves.
    shift = np.column_stack([np.eye(2), misregistration(color_edges, steps, intrinsics.width)])
    depth = cv2.warpAffine(depth, shift, depth.shape[::-1], flags=cv2.INTER_NEAREST)
    points, normals = intrinsics.back_project(depth), depth_normals(depth, intrinsics, radius=2)
    background = find_background(points, normals, max(1.15 * max(diameters), 0.2))
    points, normals = points.reshape(-1, 3), normals.reshape(-1, 3)
    solid, pixel_tones = (depth > 0) & ~background.mask, tones(color)
    _, patches = cv2.connectedComponents(patch_interiors(points, normals, solid, jump), connectivity=4)
    labels = np.where(solid, patches + LOOSE, background.mask).astype(np.int32).ravel()
    edges = outward_edges(fill_holes(depth), solid, background.mask, jump)
    off_edge = ((edges[:, 0] == 0) & (edges[:, 1] == 0)).view(np.uint8).reshape(depth.shape)
    lens = intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy, intrinsics.width, intrinsics.height
    pixels = Pixels(
        lens=tuple(map(float, lens)),  # pyright: ignore[reportArgumentType]
        points=points,
        normals=normals,
        labels=labels,
        tones=pixel_tones,
        color_bins=color_bins(pixel_tones),
        color_edges=color_edges,
        depth_edges=edges,
        edge_distances=cv2.distanceTransform(off_edge, cv2.DIST_C, 3).clip(0, 255).astype(np.uint8).ravel(),
        patch_sizes=np.bincount(labels),
        planes=np.array([[*plane.normal, plane.offset] for plane in background.planes]).reshape(-1, 4),
        spans=background.spans.ravel(),
        bends=background.bends,
        noise=background.noise,
    )
    return Scene(intrinsics, pixels, next(iter(background.planes), None))


def _shrunk(
    intrinsics: Intrinsics, color: np.ndarray, depth: np.ndarray, smallest: float
) -> tuple[Intrinsics, np.ndarray, np.ndarray]:
    readings = depth[::8, ::8][depth[::8, ::8] > 0]
    distance = float(np.quantile(readings, 0.35)) if len(readings) else 1.0
    useful = min(WORKING_FOCAL_LENGTH, distance / _FINEST_PIXEL)
    focal_length = max(useful, _LEAST_PIXELS_ACROSS * distance / smallest)
    scale = min(1, focal_length / intrinsics.fx, np.sqrt(_MAX_WORKING_PIXELS / depth.size))
    height, width = (max(_LEAST_SIDE, round(side * scale)) for side in depth.shape)
    small = shrink_depth(np.array(depth, np.float32, order="C"), height, width)
    return intrinsics.resized(width, height), cv2.resize(color, (width, height), interpolation=cv2.INTER_AREA), small
