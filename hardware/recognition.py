"""Telling which of a few known objects was lifted, from two frames and with no help from the agent."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..assets.objects import ObjectModel
from ..assets.resting import resting_poses
from ..core.cloud import voxel_thin
from ..core.frame import Frame

_ABOVE_TABLE = 0.008
_VOXEL, _LINK = 0.004, 0.009
_SAME_DEPTH, _SEEN_THROUGH = 0.008, 0.015
_NEAR_GRASP = 0.07


@dataclass(frozen=True, eq=False)
class Patch:
    """Part of the surface that a frame shows, in the cell frame."""

    points: np.ndarray
    colors: np.ndarray

    def where(self, chosen: np.ndarray) -> "Patch":
        return Patch(self.points[chosen], self.colors[chosen])

    def around(self, point: np.ndarray, radius: float) -> "Patch":
        return self.where(np.linalg.norm(self.points - point, axis=1) < radius)

    def joined_to(self, point: np.ndarray) -> "Patch":
        """The connected part that comes nearest to `point`; nothing, if none comes near."""
        distances = np.linalg.norm(self.points - point, axis=1)
        if not (distances < _NEAR_GRASP).any():
            return self.where(distances < 0)
        pairs = KDTree(self.points).query_pairs(_LINK, output_type="ndarray")
        links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(distances),) * 2)
        _, parts = connected_components(links, directed=False)
        # Specks of noise are passed over.
        return self.where(parts == parts[np.argmin(distances + (np.bincount(parts)[parts] < 15))])

    def unmoved(self, later: Frame) -> np.ndarray:
        """For each point, whether a later frame still shows a surface of that colour there."""
        beyond, colors = self._seen_in(later)
        return (np.abs(beyond) < _SAME_DEPTH) & (np.abs(colors.astype(int) - self.colors).max(axis=1) < 60)

    def vanished(self, later: Frame) -> np.ndarray:
        """For each point, whether a later frame sees through its place. What is merely hidden has not vanished."""
        return self._seen_in(later)[0] > _SEEN_THROUGH

    def _seen_in(self, later: Frame) -> tuple[np.ndarray, np.ndarray]:
        """How far beyond each point the frame sees, NaN where it sees nothing; and the colours there."""
        assert later.depth is not None and later.T_cell_camera is not None
        local = later.T_cell_camera.inverse().apply(self.points)
        pixels = np.rint(later.intrinsics.project(local))
        inside = np.clip(pixels, 0, (later.intrinsics.width - 1, later.intrinsics.height - 1))
        u, v = inside.astype(int).T
        seen = (pixels == inside).all(axis=1) & (later.depth[v, u] > 0) & (local[:, 2] > 0)
        return np.where(seen, later.depth[v, u] - local[:, 2], np.nan), later.color[v, u]


def things_on_table(frame: Frame) -> Patch:
    assert frame.depth is not None and frame.T_cell_camera is not None
    points = frame.T_cell_camera.apply(frame.intrinsics.back_project(frame.depth)[::2, ::2])
    seen = Patch(points, frame.color[::2, ::2]).where((frame.depth[::2, ::2] > 0) & (points[..., 2] > _ABOVE_TABLE))
    return seen.where(voxel_thin(seen.points, _VOXEL))


def recognise(patch: Patch, candidates: Iterable[ObjectModel]) -> str:
    """The candidate whose size, on some stable face, and whose colours are nearest to the patch's."""
    size, hues = _size(patch.points), _hues(patch.colors)

    def mismatch(model: ObjectModel) -> float:
        sizes, colors = _appearance(model)
        # A view shows less than the whole, so falling short counts for less than reaching beyond.
        excess = (size - sizes) / 0.01
        shape = np.log1p(np.where(excess > 0, excess, excess / 2) ** 2).sum(axis=1).min()
        return float(shape + (2.0 if colors is None else 8 * (1 - np.sqrt(colors * hues).sum())))

    return min(candidates, key=mismatch).name


@lru_cache(maxsize=64)
def _appearance(model: ObjectModel) -> tuple[np.ndarray, np.ndarray | None]:
    samples = model.simplified().sample(2000, np.random.default_rng(0))
    sizes = [_size(pose.T_table_object.apply(samples.points)) for pose in resting_poses(model)]
    return np.array(sizes), _hues(samples.colors) if model.mesh.has_color else None


def _size(points: np.ndarray) -> np.ndarray:
    """Width, length and height."""
    _, sides, _ = cv2.minAreaRect(points[:, :2].astype(np.float32))
    return np.array([*sorted(sides), np.quantile(points[:, 2], 0.99)])


def _hues(colors: np.ndarray) -> np.ndarray:
    """The shares of twelve hues, and of grey, which change little with the light."""
    hue, saturation, value = cv2.cvtColor(colors[None], cv2.COLOR_RGB2HSV)[0].T.astype(float)
    vivid = np.clip(saturation / 80 - 0.4, 0, 1) * np.clip(value / 50, 0, 1)
    counts = np.bincount((hue / 15).astype(int) % 12, vivid, 12)
    blurred = counts / 2 + (np.roll(counts, 1) + np.roll(counts, -1)) / 4
    return np.append(blurred, (1 - vivid).sum()) / len(colors)
