"""Drawing one mesh in no more pixels than it needs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..camera import Intrinsics
from ..mesh import Mesh
from ..pose import Pose
from .raster import rasterize_depth
from .scene import NEAR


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
