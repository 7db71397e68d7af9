"""What a depth image says before any object is known: its background planes, its edges and its convex patches."""

from dataclasses import dataclass

import cv2
import numpy as np

from ...core.planes import Plane, find_planes, rank_supports
from .vectors import cross, dot, kernel, plus, row

_MAX_PLANES = 4
_QUIETEST, _NOISIEST = 0.0006, 0.006
"""Limits on the depth noise at 1 m."""
_TYPICAL_NOISE = 0.002


@dataclass(frozen=True)
class Background:
    planes: list[Plane]
    """Planes larger than any object, the likeliest support first."""
    mask: np.ndarray
    spans: np.ndarray
    """uint8 image; bit i is set where plane i extends."""
    bends: np.ndarray
    """For each plane, an image of how far above it its readings are."""
    noise: float
    """The standard deviation of depth at 1 m; it grows with the square of distance."""


@kernel
def shrink_depth(depth: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resample by area, from only the readings on the surface at each new pixel's middle."""
    small = np.zeros((height, width), np.float32)
    tall, wide = depth.shape[0] / height, depth.shape[1] / width
    for v in range(height):
        top, bottom = v * tall, (v + 1) * tall - 1e-6
        for u in range(width):
            left, right = u * wide, (u + 1) * wide - 1e-6
            middle, total, area = depth[int(top + tall / 2), int(left + wide / 2)], 0.0, 1e-12
            for j in range(int(top), int(bottom) + 1):
                for i in range(int(left), int(right) + 1):
                    middle = middle if middle > 0 else depth[j, i]
                    if abs(depth[j, i] - middle) < 0.015 * middle:
                        share = (min(j + 1, bottom) - max(j, top)) * (min(i + 1, right) - max(i, left)) + 1e-6
                        total, area = total + share * depth[j, i], area + share
            small[v, u] = total / area
    return small


def find_background(points: np.ndarray, normals: np.ndarray, largest_object: float) -> Background:
    """`points` and `normals` are images."""
    depth = np.ascontiguousarray(points[..., 2])
    mask, spans = np.zeros(depth.shape, bool), np.zeros(depth.shape, np.uint8)
    known = normals[::3, ::3].any(axis=2)
    sample, noise, planes, bends = points[::3, ::3][known], _TYPICAL_NOISE, [], []
    for plane in rank_supports(find_planes(sample, normals[::3, ::3][known], limit=_MAX_PLANES), sample):
        heights = points @ plane.normal.astype(np.float32) + np.float32(plane.offset)
        level = (normals @ plane.normal.astype(np.float32) > 0.85) & (np.abs(heights) < 0.005 + 0.004 * depth**2)
        if _widest_patch(level[::2, ::2], points[::2, ::2]) < largest_object:
            continue
        bends.append(_bend(heights, level))
        heights -= bends[-1]
        scatter = np.abs(heights[::3, ::3] / np.maximum(depth[::3, ::3], 0.3) ** 2)[level[::3, ::3]]
        own_noise = float(np.clip(1.5 * np.median(scatter), _QUIETEST, _NOISIEST)) if len(scatter) else noise
        noise = noise if planes else own_noise
        on_plane = (np.abs(heights) < 0.001 + 2.5 * own_noise * depth**2) & (depth > 0)
        mask |= on_plane & level if planes else on_plane
        beneath = (heights < -0.004 - 4 * own_noise * depth**2) & (depth > 0)
        spans |= _span(on_plane & level, beneath) << len(planes)
        planes.append(plane)
    speckless = cv2.morphologyEx(((depth > 0) & ~mask).view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    mask = (depth > 0) & (mask | (_near(mask) & ~_near(speckless > 0)))
    return Background(planes, mask, spans, np.array(bends, np.float32).reshape(len(planes), depth.size), noise)


def _span(on_plane: np.ndarray, beneath: np.ndarray) -> np.ndarray:
    """Where the plane may go on behind things: within its outline, and nearer to it than to anything lower."""
    seen, lower = (cv2.erode(x[::3, ::3].astype(np.uint8), np.ones((2, 2), np.uint8)) for x in (on_plane, beneath))
    span = np.zeros_like(seen)
    if seen.any():
        cv2.fillConvexPoly(span, cv2.convexHull(cv2.findNonZero(seen)), 1)
        to_plane, to_lower = (cv2.distanceTransform(1 - image, cv2.DIST_L1, 3) for image in (seen, lower))
        span[to_plane >= to_lower] = 0
    return cv2.resize(span, on_plane.shape[::-1], interpolation=cv2.INTER_NEAREST)


def _near(mask: np.ndarray) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)) > 0


def _widest_patch(mask: np.ndarray, points: np.ndarray) -> float:
    """The length of the mask's largest connected part."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    if count < 2:
        return 0.0
    patch = points[labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()][::3]
    end = patch[np.square(patch - patch[0]).sum(axis=1).argmax()]
    return float(np.sqrt(np.square(patch - end).sum(axis=1).max()))


def _bend(heights: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The slow bend that a depth camera gives a plane, which is as high as a flat object."""
    coarse, bend = heights[::6, ::6], np.float32(0)
    # The second pass leaves out the flat objects themselves.
    for limit in (np.inf, 0.003):
        weights = (level[::6, ::6] & (coarse - bend < limit)).astype(np.float32)
        total, count = (cv2.GaussianBlur(image, (0, 0), 4) for image in (coarse * weights, weights))
        bend = total / (count + 0.01)
    return cv2.resize(bend, heights.shape[::-1])


@kernel
def fill_holes(depth: np.ndarray) -> np.ndarray:
    """Each hole takes the farther of the readings left and right of it, as a projector's shadow would have."""
    filled = depth.copy()
    for v in range(depth.shape[0]):
        last = -1
        for u in range(depth.shape[1]):
            if depth[v, u] > 0:
                for hole in range(last + 1, u):
                    wide = u - last > depth.shape[1] // 10
                    filled[v, hole] = 100.0 if wide or last < 0 else max(depth[v, last], depth[v, u])
                last = u
        for hole in range(last + 1, depth.shape[1]):
            filled[v, hole] = 100.0
    return filled


@kernel
def outward_edges(filled: np.ndarray, solid: np.ndarray, background: np.ndarray, jump: float) -> np.ndarray:
    """At the last pixels of each thing, the direction (u, v) in which it gives way to something behind; else 0."""
    height, width = filled.shape
    edges = np.zeros((height * width, 2), np.float32)
    for v in range(1, height - 1):
        for u in range(1, width - 1):
            if solid[v, u]:
                x = y = 0.0
                for j in range(-1, 2):
                    for i in range(-1, 2):
                        if background[v + j, u + i] or filled[v + j, u + i] > filled[v, u] * (1 + jump):
                            x, y = x + i, y + j
                length = np.sqrt(x * x + y * y) + 1e-9
                edges[v * width + u, 0], edges[v * width + u, 1] = x / length, y / length
    return edges


@kernel
def patch_interiors(points: np.ndarray, normals: np.ndarray, solid: np.ndarray, jump: float) -> np.ndarray:
    """The solid pixels that lie neither on a jump in depth nor in a concave crease. Tables are flattened images."""
    height, width = solid.shape
    inside = np.zeros((height, width), np.uint8)
    for v in range(2, height - 2):
        for u in range(2, width - 2):
            at = v * width + u
            whole = solid[v, u] and normals[at, 2] != 0
            for step in (1, width):
                if whole:
                    before, after = at - 2 * step, at + 2 * step
                    whole = abs(points[at + step, 2] - points[at, 2]) < jump * points[at, 2]
                    if abs(points[after, 2] - points[before, 2]) < 4 * jump * points[at, 2]:
                        across = plus(row(points, after, 0), row(points, before, 0), -1.0)
                        first, second = row(normals, before, 0), row(normals, after, 0)
                        bend = cross(first, second)
                        concave = dot(plus(second, first, -1.0), across) < -0.4 * np.sqrt(dot(across, across))
                        whole = whole and not (concave and dot(bend, bend) > 0)
            inside[v, u] = whole
    return inside
