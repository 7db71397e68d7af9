"""Rough poses to try: by voting with point pairs, and by laying the object on the support."""

from dataclasses import dataclass

import numpy as np

from ...core.cloud import voxel_thin
from ...core.planes import Plane
from .color import palette_bins
from .pairs import vote
from .scene import LOOSE, Pixels
from .template import Template

_SPACING = 0.005
_LEAST_PIXELS_ACROSS = 12


@dataclass(frozen=True, eq=False)
class Cloud:
    """Evenly spaced points on whatever is neither background nor explained, in random order."""

    oriented: np.ndarray
    """(n, 6) points and normals."""
    patches: np.ndarray
    patch_areas: np.ndarray
    color_bins: np.ndarray
    brightness: np.ndarray
    focal_length: float

    @staticmethod
    def of(pixels: Pixels, rng: np.random.Generator, among: np.ndarray | None = None) -> "Cloud":
        """`among` limits it to those pixels."""
        at = np.flatnonzero(pixels.labels >= LOOSE) if among is None else among
        at = rng.permutation(at[pixels.normals[at, 2] != 0])
        at = at[voxel_thin(pixels.points[at], _SPACING)]
        points, patches, focal_length = pixels.points[at], pixels.labels[at], pixels.lens[0]
        areas = np.where(patches > LOOSE, pixels.patch_sizes[patches], 0) * (points[:, 2] / focal_length) ** 2
        oriented = np.hstack([points, pixels.normals[at]])
        return Cloud(oriented, patches, areas, palette_bins(pixels.tones[at]), pixels.tones[at, 2], focal_length)

    def appeal(self, template: Template, trust_color: float) -> np.ndarray:
        """From 0 to 1, how likely each point is to be on the object, by its colour, its distance and its patch."""
        shape, distances = template.shape, self.oriented[:, 2]
        appeal = np.minimum(1, 1.3 * shape.areas.max() / (self.patch_areas + 1e-9)) ** 1.5
        appeal *= np.where(self.patches == LOOSE, 0.4, 1)
        appeal *= np.clip(shape.diameter * self.focal_length / distances / _LEAST_PIXELS_ACROSS - 1, 0, 1)
        # A far wall has many points for the little of the image that it fills.
        appeal *= np.minimum(1, (np.median(distances[:200]) / distances) ** 2) if len(distances) else 1
        if not shape.colored:
            return appeal
        darkest, brightest = template.brightness_range
        beyond = np.maximum(darkest - self.brightness, self.brightness - brightest)
        return appeal * (1 - trust_color * (1 - template.palette[self.color_bins] * np.clip(2 - 2.2 * beyond, 0.15, 1)))


def voted_poses(
    cloud: Cloud, template: Template, appeal: np.ndarray, hits: int, limit: int, rng: np.random.Generator
) -> np.ndarray:
    """Poses from enough reference points that about `hits` lie on the object, but from `limit` at most."""
    on_object = 0.7 * template.shape.areas.mean() / _SPACING**2
    count = min(int(hits * (1 + appeal.sum() / on_object)), limit, np.count_nonzero(appeal))
    references = np.argsort(rng.exponential(size=len(appeal)) / (appeal + 1e-12))[:count]
    share = min(1, (_SPACING / (0.04 * template.shape.diameter)) ** 2)
    partners = np.flatnonzero(rng.random(len(appeal)) < share * np.sqrt(appeal))
    kept = np.concatenate([partners, references])
    poses = vote(template.pairs, cloud.oriented[kept], cloud.patches[kept], np.arange(len(partners), len(kept)))
    return poses[poses[:, 3, 3] == 1]


def resting_guesses(
    cloud: Cloud, template: Template, appeal: np.ndarray, support: Plane, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Resting poses that put a random sample on a scene point of its height. Flat things have no telling pairs."""
    T_camera_plane, shape = support.T_frame_plane, template.shape
    points = T_camera_plane.inverse().apply(cloud.oriented[:, :3])
    normals = T_camera_plane.inverse().rotate(cloud.oriented[:, 3:])
    guesses = [np.empty((0, 4, 4))]
    for T_plane_shape, share in template.likely_stances:
        own, own_normals = T_plane_shape.apply(shape.surface[:600, :3]), T_plane_shape.rotate(shape.surface[:600, 3:6])
        shown = np.flatnonzero(own_normals[:, 2] > -0.2)
        shown = shown[np.argsort(own[shown, 2])]
        chances = np.cumsum(appeal * (points[:, 2] > 0) * (points[:, 2] < own[:, 2].max() + 0.005))
        if not len(shown) or chances[-1] == 0:
            continue
        seen = np.searchsorted(chances, rng.random(int(count * share) + 1) * chances[-1])
        # A depth camera flattens thin things, so the sample may be somewhat higher than the point.
        low, high = (np.searchsorted(own[shown, 2], points[seen, 2] + margin) for margin in (-0.004, 0.007))
        sample = shown[np.minimum(low + (rng.random(len(seen)) * (high - low)).astype(int), len(shown) - 1)]
        yaws = np.arctan2(normals[seen, 1], normals[seen, 0]) - np.arctan2(
            own_normals[sample, 1], own_normals[sample, 0]
        )
        yaws += rng.normal(size=len(seen)) * np.where(normals[seen, 2] > 0.85, 3, 0.1)
        turns = np.tile(np.eye(4), (len(seen), 1, 1))
        turns[:, 0, 0] = turns[:, 1, 1] = np.cos(yaws)
        turns[:, 1, 0], turns[:, 0, 1] = np.sin(yaws), -np.sin(yaws)
        turns[:, :2, 3] = points[seen, :2] - np.einsum("nij,nj->ni", turns[:, :2, :2], own[sample, :2])
        guesses.append(T_camera_plane.matrix @ turns @ T_plane_shape.matrix)
    return np.concatenate(guesses)
