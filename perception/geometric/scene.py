"""A frame, prepared once for all objects and hypotheses."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from ...core.camera import Intrinsics
from ...core.cloud import Plane, depth_normals
from ...core.errors import InputError
from ...core.frame import Frame
from .color import edge_tensors, tones
from .surfaces import fill_holes, find_background, outward_edges, patch_interiors, shrink_depth
from .vectors import Lens

WORKING_FOCAL_LENGTH = 330
"""Pixels. A depth camera resolves no finer than this, about 2 mm at 0.7 m."""
LARGEST_OBJECT = 0.32
_MAX_WORKING_PIXELS = 800 * 600

MISSING, BACKGROUND, LOOSE = 0, 1, 2
"""Labels of pixels; higher ones number the convex patches."""


class Pixels(NamedTuple):
    """Flattened images, as the kernels read them."""

    lens: Lens
    points: np.ndarray
    normals: np.ndarray
    labels: np.ndarray
    tones: np.ndarray
    color_edges: np.ndarray
    depth_edges: np.ndarray
    patch_sizes: np.ndarray
    """Pixels with each label."""
    planes: np.ndarray
    spans: np.ndarray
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


def prepare_scene(frame: Frame, largest_object: float = LARGEST_OBJECT) -> Scene:
    """Planes longer than `largest_object` count as background."""
    if frame.depth is None:
        raise InputError("The geometric estimator and ICP need depth, and this frame has none. Use 'fused'.")
    intrinsics, color, depth = _shrunk(frame.intrinsics, frame.color, frame.depth)
    points, normals = intrinsics.back_project(depth), depth_normals(depth, intrinsics, radius=2)
    background = find_background(points, normals, largest_object)
    points, normals = points.reshape(-1, 3), normals.reshape(-1, 3)
    solid, jump = (depth > 0) & ~background.mask, 3.5 / intrinsics.fx
    _, patches = cv2.connectedComponents(patch_interiors(points, normals, solid, jump), connectivity=4)
    labels = np.where(solid, patches + LOOSE, background.mask).astype(np.int32).ravel()
    lens = intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy, intrinsics.width, intrinsics.height
    pixels = Pixels(
        lens=tuple(map(float, lens)),  # pyright: ignore[reportArgumentType]
        points=points,
        normals=normals,
        labels=labels,
        tones=tones(color),
        color_edges=edge_tensors(color),
        depth_edges=outward_edges(fill_holes(depth), solid, background.mask, jump),
        patch_sizes=np.bincount(labels),
        planes=np.array([[*plane.normal, plane.offset] for plane in background.planes]).reshape(-1, 4),
        spans=background.spans.ravel(),
        noise=background.noise,
    )
    return Scene(intrinsics, pixels, next(iter(background.planes), None))


def _shrunk(intrinsics: Intrinsics, color: np.ndarray, depth: np.ndarray) -> tuple[Intrinsics, np.ndarray, np.ndarray]:
    factor = max(
        round(intrinsics.fx / WORKING_FOCAL_LENGTH + 0.1), int(np.ceil(np.sqrt(depth.size / _MAX_WORKING_PIXELS)))
    )
    # A long lens is there to see small things, so it keeps a usable image.
    factor = max(1, min(factor, max(depth.shape) // 200, min(depth.shape)))
    height, width = depth.shape[0] // factor, depth.shape[1] // factor
    color = cv2.resize(color[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA)
    smaller = intrinsics.cropped(0, 0, width * factor, height * factor).resized(width, height)
    return smaller, color, shrink_depth(np.array(depth, np.float32, order="C"), factor)
