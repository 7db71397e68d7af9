"""Render and compare: an object's outline at a pose, against the edge of where it shows. This settles its distance."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.special import expit

from ...assets.objects import SILHOUETTE_FACES, ObjectModel
from ...core.pose import Pose
from ...core.render.raster import rasterize_depth
from .fitting import Matches
from .sight import Sight

_CANVAS = 192
_POINTS = 160
_MASK_WORTH, _EDGE_WORTH = 40, 60
"""How many independent matches a whole outline counts as."""
_REACH = 0.09
"""How far to look across the outline, as a share of the sight's side."""
_SPREAD = 0.0008
"""A scan's own error, in metres."""
_BLUR = 0.5
_EDGE_REACH, _USUAL_FOCAL_LENGTH = 2.0, 600
"""In pixels."""
_FAINT_EDGE = 0.06
"""The change of colour at which an edge counts for half."""


@dataclass(frozen=True, eq=False)
class Outline:
    points: np.ndarray
    """In the object's frame."""
    normals: np.ndarray
    """In the image, outwards."""
    silhouette: np.ndarray
    """The share of each of the sight's cells that the object covers."""


def draw_outline(model: ObjectModel, T_camera_object: Pose, sight: Sight) -> Outline:
    camera = sight.camera.resized(_CANVAS, _CANVAS)
    depth = rasterize_depth(model.simplified(SILHOUETTE_FACES), T_camera_object, camera)
    mask = (depth > 0).view(np.uint8)
    rim = np.concatenate([np.empty((0, 1, 2), int), *cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]])
    rim = rim[((rim > 0) & (rim < _CANVAS - 1)).all(-1)]
    u, v = rim[np.linspace(0, len(rim) - 1, min(len(rim), _POINTS)).astype(int)].T
    soft = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 1.5)
    normals = np.stack([soft[v, u - 1] - soft[v, u + 1], soft[v - 1, u] - soft[v + 1, u]], -1).astype(float)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    # The last pixel inside is on average half a step short of the edge.
    pixels = np.stack([u, v], -1) + normals * np.abs(normals).max(1, keepdims=True, initial=0) / 2
    points = T_camera_object.inverse().apply(camera.rays(pixels) * depth[v, u, None])
    return Outline(points, normals, cv2.resize(soft, sight.shown.shape, interpolation=cv2.INTER_AREA))


def match_outline(outline: Outline, T_camera_object: Pose, sight: Sight) -> Matches:
    """Across each point of the outline, the nearest place where the object stops showing."""
    placed = T_camera_object.apply(outline.points)
    ticks = np.linspace(-1, 1, 25) * _REACH * sight.camera.width
    lines = sight.camera.project(placed)[:, None] + ticks[:, None] * outline.normals[:, None]
    shown, hiding = (_along(logits, lines) for logits in (sight.shown, sight.hiding))
    stops = (shown[:, :-1] > 0) & (shown[:, 1:] <= 0)
    line = np.flatnonzero(stops.any(1))
    tick = np.where(stops[line], np.abs(ticks[:-1] + ticks[1:]), np.inf).argmin(1)
    inside, outside = shown[line, tick], shown[line, tick + 1]
    pixels = lines[line, tick] + (inside / (inside - outside))[:, None] * (lines[line, tick + 1] - lines[line, tick])
    # A gentle slope in the logits means an edge that the network can't place.
    vagueness = (ticks[1] - ticks[0]) / (inside - outside) * placed[line, 2] / sight.camera.fx
    own = expit(-np.nan_to_num(hiding[line, np.minimum(tick + 2, len(ticks) - 1)]))
    weights = own * _MASK_WORTH / max(len(placed), 1)
    return Matches(
        pixels, outline.points[line], np.hypot(_SPREAD, _BLUR * vagueness), weights, outline.normals[line, None]
    )


def match_edges(outline: Outline, T_camera_object: Pose, sight: Sight) -> Matches:
    """Across each point of the outline that shows, the sharpest change of colour nearby. It is finer than a mask."""
    placed, normals, lens = T_camera_object.apply(outline.points), outline.normals[:, None], sight.frame.intrinsics
    reach = _EDGE_REACH * lens.fx / _USUAL_FOCAL_LENGTH
    ticks = np.linspace(-1.5, 1.5, 13) * reach
    lines = lens.project(placed)[:, None] + ticks[:, None] * normals
    colors = np.mean([_along(sight.colors, lines + side * normals[..., ::-1] * (1, -1)) for side in (-1, 0, 1)], 0)
    slopes, ticks = np.linalg.norm(np.nan_to_num(colors[:, 2:] - colors[:, :-2]), axis=-1), ticks[1:-1]
    tick = (slopes * np.exp(-0.5 * (ticks / reach) ** 2))[:, 1:-1].argmax(1)
    before, peak, after = np.take_along_axis(slopes, tick[:, None] + np.arange(3), 1).T
    between = np.clip((before - after) / np.minimum(2 * (before + after - 2 * peak), -1e-6), -1, 1)
    offsets = ticks[tick + 1] + between * (ticks[1] - ticks[0])
    pixels = sight.camera.project(lens.rays(lens.project(placed) + offsets[:, None] * outline.normals))

    beside = sight.camera.project(placed)[:, None] + np.array([[-2], [2]]) * normals
    shown, hiding = _along(sight.shown, beside)[:, 0], _along(sight.hiding, beside)[:, 1]
    own = np.nan_to_num(expit(shown) * expit(-hiding)) * (peak >= np.maximum(before, after))
    weights = own * peak**2 / (peak**2 + _FAINT_EDGE**2) * _EDGE_WORTH / max(len(placed), 1)
    return Matches(pixels, outline.points, np.full(len(placed), _SPREAD), weights, normals)


def _along(image: np.ndarray, lines: np.ndarray) -> np.ndarray:
    if not len(lines):
        return np.empty((*lines.shape[:2], *image.shape[2:]))
    u, v = np.moveaxis(lines.astype(np.float32), -1, 0)
    return cv2.remap(image, u, v, cv2.INTER_LINEAR, borderValue=(np.nan,) * 3)
