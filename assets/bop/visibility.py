"""What the labelled objects' geometry says about an image: what shows, and whether depth is in the right units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.camera import Intrinsics
from ...core.errors import InputError
from ...core.frame import Label
from ...core.mesh import Mesh
from ...core.pose import Pose
from ...core.render.raster import rasterize_depth
from ...core.render.scene import NEAR
from ..objects import Catalogue

OCCLUSION_TOLERANCE = 0.015
"""BOP's δ: a surface counts as visible up to this far behind the measured depth."""
SILHOUETTE_FACES = 6000


@dataclass(frozen=True)
class Window:
    """A box of pixels, which may reach outside the image."""

    left: int
    top: int
    right: int
    bottom: int

    @staticmethod
    def around(mesh: Mesh, poses: Sequence[Pose], intrinsics: Intrinsics, overhang: int = 0) -> "Window":
        """The box that holds the mesh at all the poses, up to `overhang` images beyond each edge."""
        size = np.array([intrinsics.width, intrinsics.height])
        low, high = -overhang * size, (1 + overhang) * size
        box = np.stack(np.meshgrid(*mesh.bounds.T), axis=-1).reshape(-1, 3)
        corners = np.concatenate([pose.apply(box) for pose in poses])
        if corners[:, 2].min() > NEAR:
            pixels = intrinsics.project(corners)
            low, high = np.clip([np.floor(pixels.min(axis=0)), np.ceil(pixels.max(axis=0)) + 1], low, high)
        return Window(int(low[0]), int(low[1]), int(high[0]), int(high[1]))

    @property
    def pixels(self) -> tuple[slice, slice]:
        """The part that lies in an image, as an index."""
        return slice(max(self.top, 0), max(self.bottom, 0)), slice(max(self.left, 0), max(self.right, 0))

    def render(self, mesh: Mesh, T_camera_mesh: Pose, intrinsics: Intrinsics) -> np.ndarray:
        """The mesh's depth in this box."""
        width, height = self.right - self.left, self.bottom - self.top
        if width == 0 or height == 0:
            return np.zeros((height, width), np.float32)
        return rasterize_depth(mesh, T_camera_mesh, intrinsics.cropped(self.left, self.top, width, height))

    def paste(self, patch: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """An image of `shape` that is empty but for this box's `patch`."""
        image = np.zeros(shape, patch.dtype)
        target = image[self.pixels]
        target[:] = patch[max(-self.top, 0) :, max(-self.left, 0) :][: target.shape[0], : target.shape[1]]
        return image


def render_visibility(
    labels: Sequence[Label], objects: Catalogue, intrinsics: Intrinsics, depth: np.ndarray | None
) -> tuple[tuple[Label, ...], np.ndarray]:
    """The labels with their visible fractions, and the instance image, hidden by each other and by `depth`."""
    shape = intrinsics.height, intrinsics.width
    nearest = np.full(shape, np.inf) if depth is None else np.where(depth > 0, depth + OCCLUSION_TOLERANCE, np.inf)
    instances, areas = np.zeros(shape, np.uint8), []
    for number, label in enumerate(labels, 1):
        mesh = objects[label.name].simplified(SILHOUETTE_FACES)
        window = Window.around(mesh, [label.T_camera_object], intrinsics, overhang=1)
        patch = window.render(mesh, label.T_camera_object, intrinsics)
        alone = window.paste(patch, shape)
        shows = (alone > 0) & (alone < nearest)
        instances[shows], nearest[shows] = number, alone[shows]
        areas.append(max(np.count_nonzero(patch), 1))
    fractions = np.bincount(instances.ravel(), minlength=len(labels) + 1)[1:] / areas
    return tuple(replace(x, visible_fraction=float(f)) for x, f in zip(labels, fractions, strict=True)), instances


def check_depth_units(depth: np.ndarray, intrinsics: Intrinsics, diameters: Sequence[float], path: Path) -> None:
    """Refuse depth at which a typical object would be a speck, or would overfill the image."""
    readings = depth[::4, ::4][depth[::4, ::4] > 0]
    if not len(readings) or not diameters:
        return
    near, far = np.percentile(readings, [2, 60])
    # The share of the image's width that it covers at 1 m. Outside a depth camera's usual range, less is allowed.
    span = intrinsics.fx * np.median(diameters) / intrinsics.width
    too_far = span / near < (1 / 12 if near > 3 else 1 / 36)
    too_near = span / far > (0.6 if far < 0.2 else 1.3)
    if too_far or too_near:
        raise InputError(
            f"Depth in {path} is about {np.median(readings):.3g} m, which doesn't fit meshes {min(diameters):.3g} to "
            f"{max(diameters):.3g} m across. Check the units: pixel × depth_scale, and the meshes, must be in mm."
        )
