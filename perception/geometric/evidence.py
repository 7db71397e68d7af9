"""What a frame says for and against a pose, as a few numbers that the verifier weighs."""

import numpy as np

from .icp import color_edge, outline_ray, support_under
from .scene import BACKGROUND, LOOSE, MISSING, Pixels
from .template import Shape, facing_view
from .vectors import Rigid, dot, kernel, pixel, place, plus, project, ramp, rigid, rotate, row, unrotate

CUES = (
    # Shares of the surface that should show:
    "fit",  # measured where it should be
    "through",  # the camera sees past it
    "buried",  # just behind another surface
    "hidden",  # well behind one, or out of the image
    "missing",  # no reading
    "flush",  # level with a background plane
    # Of the part that fits:
    "tightness",
    "normals",
    "relief",  # a flat patch fits many things
    "size",  # more pixels are more evidence
    "spill",  # the share of its convex patches that it leaves unexplained
    "hue",
    "brightness",
    "print",  # correlation with the model's texture
    "clutter",  # contrast that the model lacks
    # Shares of the outline:
    "depth_edge",
    "color_edge",
    "both_edges",
    "runs_on",  # the surface continues past it
    "overhang",  # it ends short of it
    # Against the support:
    "sinks",
    "touches",
    "rests",
    "floats",
)
_SURFACE, _COLOR, _OUTLINE, _SUPPORT = (CUES.index(name) for name in ("fit", "hue", "depth_edge", "sinks"))


@kernel
def depth_tolerance(noise: float, distance: float) -> float:
    """How far a true surface may be from its reading: noise, and the errors of the scan and of calibration."""
    return 0.003 + 3 * noise * distance * distance


@kernel
def gather_cues(
    pixels: Pixels, shape: Shape, poses: np.ndarray, surface_points: int, outline_points: int
) -> np.ndarray:
    """(poses, cues), each from about −1 to 1."""
    cues = np.zeros((len(poses), len(CUES)))
    matches, covered = np.zeros((surface_points, 2), np.int64), np.zeros(len(pixels.patch_sizes))
    for index in range(len(poses)):
        pose = rigid(poses, index)
        view = facing_view(pose)
        count = _surface_cues(cues[index], pixels, shape, pose, view, matches)
        area = shape.areas[view] * pixels.lens[0] * pixels.lens[1] / max(pose[3][2], 0.01) ** 2
        _patch_cues(cues[index], pixels, matches[:count], area / surface_points, covered)
        if shape.colored and count > 3:
            _color_cues(cues[index], pixels.tones, shape.surface, matches[:count])
        _outline_cues(cues[index], pixels, shape.outlines[view], pose, outline_points)
        _support_cues(cues[index], pixels, shape, pose)
    return cues


@kernel
def _surface_cues(cues: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid, view: int, matches: np.ndarray) -> int:
    """Also lists the samples that fit, with their pixels, and returns how many there are."""
    lens, points, normals, labels, surface = pixels.lens, pixels.points, pixels.normals, pixels.labels, shape.surface
    tolerance = depth_tolerance(pixels.noise, pose[3][2])
    fit = through = buried = hidden = missing = flush = tightness = alike = 0.0
    count, mean_normal = 0, (0.0, 0.0, 0.0)
    for k in range(len(matches)):
        sample = shape.visible[view, k]
        point, normal = place(pose, row(surface, sample, 0)), rotate(pose, row(surface, sample, 3))
        u, v = project(lens, point)
        at = pixel(lens, u, v)
        if at < 0:
            hidden += 1
            continue
        if labels[at] == MISSING:
            missing += 1
            continue
        gap = (points[at, 2] - point[2]) * max(-dot(normal, point) / np.sqrt(dot(point, point)), 0.4)
        wrong = ramp(abs(gap), 0.6 * tolerance, 1.6 * tolerance)
        if gap > 0:
            through += wrong
        else:
            far = ramp(-gap, 0.012, 0.03)
            buried, hidden = buried + wrong * (1 - far), hidden + wrong * far
        if wrong < 0.7:
            agreement = ramp(dot(row(normals, at, 0), normal), 0.6, 0.97)
            if labels[at] == BACKGROUND:
                flush += 1 - wrong
            else:
                fit += (1 - wrong) * (0.4 + 0.6 * agreement)
            tightness, alike = tightness + 1 - ramp(abs(gap), 0, tolerance), alike + agreement
            mean_normal = plus(mean_normal, normal, 1.0)
            matches[count, 0], matches[count, 1], count = sample, at, count + 1
    for slot, share in enumerate((fit, through, buried, hidden, missing, flush)):
        cues[_SURFACE + slot] = share / len(matches)
    cues[_SURFACE + 6], cues[_SURFACE + 7] = tightness / (count + 2), alike / (count + 2)
    cues[_SURFACE + 8] = np.sqrt(max(1 - dot(mean_normal, mean_normal) / max(count, 1) ** 2, 0.0)) * (count > 0)
    return count


@kernel
def _patch_cues(cues: np.ndarray, pixels: Pixels, matches: np.ndarray, pixels_each: float, covered: np.ndarray) -> None:
    labels, spill, on_patches = pixels.labels, 0.0, 1e-9
    for k in range(len(matches)):
        covered[labels[matches[k, 1]]] += pixels_each
    for k in range(len(matches)):
        label = labels[matches[k, 1]]
        if label > LOOSE:
            spill, on_patches = spill + max(1 - covered[label] / pixels.patch_sizes[label], 0.0), on_patches + 1
    for k in range(len(matches)):
        covered[labels[matches[k, 1]]] = 0
    cues[_SURFACE + 9] = ramp(np.log(len(matches) * pixels_each + 1), np.log(50), np.log(3000))
    cues[_SURFACE + 10] = spill / on_patches


@kernel
def _color_cues(cues: np.ndarray, tones: np.ndarray, surface: np.ndarray, matches: np.ndarray) -> None:
    hue = product = own_squares = seen_squares = 0.0
    own_sum = seen_sum = (0.0, 0.0, 0.0)
    for k in range(len(matches)):
        own, seen = row(surface, matches[k, 0], 6), row(tones, matches[k, 1], 0)
        # Cameras differ most in saturation, so the model's may be stretched to suit.
        squared = own[0] ** 2 + own[1] ** 2
        stretch = min(max((own[0] * seen[0] + own[1] * seen[1]) / (squared + 1e-9), 0.65), 1.6)
        error = (seen[0] - stretch * own[0]) ** 2 + (seen[1] - stretch * own[1]) ** 2
        hue += 1 / (1 + error / (0.004 + 0.06 * squared))
        own, seen = (own[0], own[1], 0.3 * own[2]), (seen[0], seen[1], 0.3 * seen[2])
        own_sum, seen_sum = plus(own_sum, own, 1.0), plus(seen_sum, seen, 1.0)
        product, own_squares = product + dot(own, seen), own_squares + dot(own, own)
        seen_squares += dot(seen, seen)
    count = len(matches)
    own_spread = np.sqrt(max(own_squares - dot(own_sum, own_sum) / count, 0.0) / count)
    seen_spread = np.sqrt(max(seen_squares - dot(seen_sum, seen_sum) / count, 0.0) / count)
    correlation = (product - dot(own_sum, seen_sum) / count) / count / (own_spread * seen_spread + 1e-4)
    cues[_COLOR] = 2 * hue / count - 1
    cues[_COLOR + 1] = ramp(abs(seen_sum[2] - own_sum[2]) / count / 0.3, 0.2, 1.2)
    cues[_COLOR + 2] = (correlation - 0.25) * ramp(own_spread, 0.03, 0.1)
    cues[_COLOR + 3] = ramp(seen_spread / (own_spread + 0.05), 0.7, 2.5)


@kernel
def _outline_cues(cues: np.ndarray, pixels: Pixels, outline: np.ndarray, pose: Rigid, count: int) -> None:
    lens, points, normals, labels, edges = pixels.lens, pixels.points, pixels.normals, pixels.labels, pixels.depth_edges
    tolerance = depth_tolerance(pixels.noise, pose[3][2])
    for k in range(count):
        point = place(pose, row(outline, k, 0))
        u, v, du, dv = outline_ray(lens, point, rotate(pose, row(outline, k, 3)))
        inner, outer = pixel(lens, u - 2 * du, v - 2 * dv), pixel(lens, u + 4 * du, v + 4 * dv)
        if inner < 0 or outer < 0 or 0 < points[inner, 2] < point[2] - 0.025 - 2 * tolerance:
            continue
        in_depth = in_color = 0.0
        for step in range(-2, 4):
            at = pixel(lens, u + step * du, v + step * dv)
            if edges[at, 0] * du + edges[at, 1] * dv > 0.5 and abs(points[at, 2] - point[2]) < 0.012 + 2 * tolerance:
                in_depth = max(in_depth, 1.0 if -2 < step < 2 else 0.5)
            if abs(step) < 2:
                in_color = max(in_color, ramp(color_edge(pixels.color_edges, at, du, dv), 0.04, 0.2))
        runs_on = 0.0
        if in_depth == 0 and min(labels[inner], labels[outer]) >= LOOSE:
            normal = row(normals, inner, 0)
            step_out = abs(dot(plus(row(points, outer, 0), row(points, inner, 0), -1.0), normal))
            runs_on = ramp(step_out, 2 * tolerance, tolerance) * ramp(dot(row(normals, outer, 0), normal), 0.6, 0.9)
        overhang = ramp(points[inner, 2] - point[2], 2 * tolerance, 4 * tolerance)
        for slot, value in enumerate((in_depth, in_color, in_depth * in_color, runs_on, overhang)):
            cues[_OUTLINE + slot] += value / count


@kernel
def _support_cues(cues: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid) -> None:
    plane = support_under(pixels, pose, shape.diameter)
    if plane < 0:
        return
    up, tolerance = row(pixels.planes, plane, 0), depth_tolerance(pixels.noise, pose[3][2])
    own_up, centre_height = unrotate(pose, up), dot(up, pose[3]) + pixels.planes[plane, 3]
    lowest, level = np.inf, -1.0
    for k in range(len(shape.corners)):
        lowest = min(lowest, centre_height + dot(own_up, row(shape.corners, k, 0)))
    for k in range(len(shape.stances)):
        level = max(level, dot(own_up, row(shape.stances, k, 0)))
    touches = ramp(abs(lowest), 2 * tolerance, 0.5 * tolerance)
    u, v = project(pixels.lens, plus(pose[3], up, -centre_height))
    foot = pixel(pixels.lens, u, v)
    cues[_SUPPORT] = ramp(-lowest, 0.5 * tolerance, 3 * tolerance)
    cues[_SUPPORT + 1] = touches
    cues[_SUPPORT + 2] = touches * ramp(level, np.cos(0.25), np.cos(0.08))
    cues[_SUPPORT + 3] = (foot >= 0 and pixels.labels[foot] == BACKGROUND) * ramp(lowest, tolerance, 3 * tolerance)
