"""What a frame says for and against a pose, as a few numbers that the verifier weighs."""

import numpy as np

from .appearance import color_cues, same_hue, shading
from .color import COLOR_BINS
from .outline import color_edge, outline_ray
from .scene import BACKGROUND, LOOSE, MISSING, Pixels
from .support import support_under
from .template import Shape, facing_view
from .vectors import Rigid, dot, inner, kernel, pixel, place, plus, project, ramp, rigid, rotate, row, unrotate

CUES = {
    # Shares of the surface that should show:
    "fit": +2.5,  # measured where it should be
    "through": -3,  # the camera sees past it
    "buried": -2,  # just behind another surface
    "hidden": 0,  # well behind one, or out of the image
    "missing": 0,  # no reading
    "flush": -0.5,  # level with a background plane
    "ghost": +1.5,  # seen past or unread, but of the right colour, as thin and shiny parts are
    # Of the part that fits:
    "tightness": +1,
    "normals": +0.5,
    "relief": +0.5,  # a flat patch fits many things
    "size": +0.5,  # more pixels are more evidence
    "spill": -2,  # the share of its convex patches that it leaves unexplained
    "coarseness": 0,  # depth noise against the object's size
    "scant": -2,  # there is hardly any of it
    "shading": +1,
    # Colour, against the model's:
    "hue": +1.5,
    "brightness": -0.3,
    "print": +2,  # correlation with the texture
    "misprint": -0.3,
    "clutter": -0.3,  # contrast that the model lacks
    # Shares of the outline that is not hidden:
    "depth_edge": +1,
    "color_edge": +1,
    "both_edges": +0.3,
    "stray_edges": -0.5,  # colour edges a little way off, which tell how often they occur by chance
    "runs_on": -2,  # the surface continues past it
    "overhang": -1,  # the surface ends short of it
    "color_runs_on": -0.5,  # the colours outside are those inside
    "open": +0.2,  # the share of the whole outline that is not hidden
    # Against the support:
    "sinks": -2.5,
    "touches": +0.6,
    "rests": +0.3,
    "floats": -2.5,
}
"""Each cue, with the least weight that it has for (+) or against (−) a pose; 0 leaves it free to go either way."""

_COUNT = len(CUES)
_FIT, _TIGHTNESS, _SIZE, _HUE, _EDGE, _SINKS = map(
    list(CUES).index, ("fit", "tightness", "size", "hue", "depth_edge", "sinks")
)


@kernel
def depth_tolerance(noise: float, distance: float) -> float:
    """How far a true surface may be from its reading: noise, and the errors of the scan and of calibration."""
    return 0.003 + 3 * noise * distance * distance


@kernel
def gather_cues(
    pixels: Pixels, shape: Shape, poses: np.ndarray, surface_points: int, outline_points: int
) -> np.ndarray:
    """(poses, cues), each from about 0 to 1."""
    cues = np.zeros((len(poses), _COUNT))
    matches = np.zeros((surface_points, 2), np.int64)
    covered, inner_colors = np.zeros(len(pixels.patch_sizes)), np.zeros(COLOR_BINS)
    for index in range(len(poses)):
        pose, own = rigid(poses, index), cues[index]
        view = facing_view(pose)
        fitting = matches[: _surface_cues(own, pixels, shape, pose, view, matches)]
        area = shape.areas[view] * pixels.lens[0] * pixels.lens[1] / max(pose[3][2], 0.01) ** 2
        _patch_cues(own, pixels, fitting, area / surface_points, covered)
        own[_SIZE + 2] = min(4 * depth_tolerance(pixels.noise, pose[3][2]) / np.sqrt(shape.areas[view] + 1e-9), 2)
        # Colours agree by chance on a sliver.
        enough = ramp(len(fitting) / surface_points, 0.05, 0.35)
        own[_SIZE + 3] = 1 - enough
        if enough > 0:
            own[_HUE - 1] = enough * shading(pixels.tones, shape.surface, fitting)
        if enough > 0 and shape.colored:
            for slot, value in enumerate(color_cues(pixels.tones, shape.surface, fitting)):
                own[_HUE + slot] = value * (enough if slot == 2 else 1)
        for k in range(len(fitting)):
            inner_colors[pixels.color_bins[fitting[k, 1]]] += 1 / len(fitting)
        _outline_cues(own, pixels, shape.outlines[view], pose, outline_points, inner_colors)
        for k in range(len(fitting)):
            inner_colors[pixels.color_bins[fitting[k, 1]]] = 0
        _support_cues(own, pixels, shape, pose)
    return cues


@inner
def _surface_cues(cues: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid, view: int, matches: np.ndarray) -> int:
    """Also lists the samples that fit, with their pixels, and returns how many there are."""
    lens, points, normals, labels, surface = pixels.lens, pixels.points, pixels.normals, pixels.labels, shape.surface
    tolerance = depth_tolerance(pixels.noise, pose[3][2])
    fit = through = buried = hidden = missing = flush = ghost = tightness = alike = 0.0
    count, mean_normal = 0, (0.0, 0.0, 0.0)
    for k in range(len(matches)):
        sample = shape.visible[view, k]
        point, normal = place(pose, row(surface, sample, 0)), rotate(pose, row(surface, sample, 3))
        u, v = project(lens, point)
        at = pixel(lens, u, v)
        if at < 0:
            hidden += 1
            continue
        gap = (points[at, 2] - point[2]) * max(-dot(normal, point) / np.sqrt(dot(point, point)), 0.4)
        wrong = 1.0 if labels[at] == MISSING else ramp(abs(gap), 0.6 * tolerance, 1.6 * tolerance)
        if labels[at] == MISSING:
            missing += 1
        elif gap > 0:
            through += wrong
        else:
            far = ramp(-gap, tolerance + 0.005, tolerance + 0.02)
            buried, hidden = buried + wrong * (1 - far), hidden + wrong * far
        if shape.colored and wrong > 0 and (gap > 0 or labels[at] == MISSING):
            own = row(surface, sample, 6)
            telling = ramp(own[0] ** 2 + own[1] ** 2, -0.02, 0.04)
            ghost += wrong * telling * same_hue(own, row(pixels.tones, at, 0))
        if wrong < 0.7:
            agreement = ramp(dot(row(normals, at, 0), normal), 0.6, 0.97)
            if labels[at] == BACKGROUND:
                flush += 1 - wrong
            else:
                fit += (1 - wrong) * (0.4 + 0.6 * agreement)
            tightness, alike = tightness + 1 - ramp(abs(gap), 0, tolerance), alike + agreement
            mean_normal = plus(mean_normal, normal, 1.0)
            matches[count, 0], matches[count, 1], count = sample, at, count + 1
    for slot, share in enumerate((fit, through, buried, hidden, missing, flush, ghost)):
        cues[_FIT + slot] = share / len(matches)
    cues[_TIGHTNESS], cues[_TIGHTNESS + 1] = tightness / (count + 1), alike / (count + 1)
    cues[_TIGHTNESS + 2] = np.sqrt(max(1 - dot(mean_normal, mean_normal) / max(count, 1) ** 2, 0.0)) * (count > 0)
    return count


@inner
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
    cues[_SIZE] = ramp(np.log(len(matches) * pixels_each + 1), np.log(30), np.log(3000))
    cues[_SIZE + 1] = spill / on_patches


@inner
def _outline_cues(
    cues: np.ndarray, pixels: Pixels, outline: np.ndarray, pose: Rigid, count: int, inner_colors: np.ndarray
) -> None:
    lens, points, normals, labels, edges = pixels.lens, pixels.points, pixels.normals, pixels.labels, pixels.depth_edges
    tolerance, shown = depth_tolerance(pixels.noise, pose[3][2]), 0
    for k in range(count):
        point = place(pose, row(outline, k, 0))
        u, v, du, dv = outline_ray(lens, point, rotate(pose, row(outline, k, 3)))
        within, outer = pixel(lens, u - 2 * du, v - 2 * dv), pixel(lens, u + 4 * du, v + 4 * dv)
        if within < 0 or outer < 0 or 0 < points[pixel(lens, u, v), 2] < point[2] - 0.015 - 2 * tolerance:
            continue
        if 0 < points[within, 2] < point[2] - 0.025 - 2 * tolerance:
            continue
        in_depth = in_color = runs_on = 0.0
        for step in range(-2, 4):
            at = pixel(lens, u + step * du, v + step * dv)
            if edges[at, 0] * du + edges[at, 1] * dv > 0.5 and abs(points[at, 2] - point[2]) < 0.012 + 2 * tolerance:
                in_depth = max(in_depth, 1.0 if -2 < step < 2 else 0.5)
            if abs(step) < 2:
                contrast = ramp(color_edge(pixels.color_edges, at, du, dv), 0.03, 0.25)
                in_color = max(in_color, contrast * (1 - 0.25 * abs(step)))
        if in_depth == 0 and min(labels[within], labels[outer]) >= LOOSE:
            normal = row(normals, within, 0)
            step_out = abs(dot(plus(row(points, outer, 0), row(points, within, 0), -1.0), normal))
            runs_on = ramp(step_out, 2 * tolerance, tolerance) * ramp(dot(row(normals, outer, 0), normal), 0.6, 0.9)
        stray = ramp(color_edge(pixels.color_edges, outer, du, dv), 0.03, 0.25)
        overhang = ramp(points[within, 2] - point[2], 2 * tolerance, 4 * tolerance)
        same_color = ramp(inner_colors[int(pixels.color_bins[pixel(lens, u + 2.5 * du, v + 2.5 * dv)])], 0.005, 0.05)
        for slot, value in enumerate((in_depth, in_color, in_depth * in_color, stray, runs_on, overhang, same_color)):
            cues[_EDGE + slot] += value
        shown += 1
    for slot in range(7):
        cues[_EDGE + slot] /= shown + 0.1 * count
    cues[_EDGE + 7] = shown / count


@inner
def _support_cues(cues: np.ndarray, pixels: Pixels, shape: Shape, pose: Rigid) -> None:
    plane, height, lowest = support_under(pixels, shape.corners, pose)
    if plane < 0:
        return
    up, tolerance, level = row(pixels.planes, plane, 0), depth_tolerance(pixels.noise, pose[3][2]), -1.0
    for k in range(len(shape.stances)):
        level = max(level, dot(unrotate(pose, up), row(shape.stances, k, 0)))
    touches = ramp(abs(lowest), 2 * tolerance, 0.5 * tolerance)
    u, v = project(pixels.lens, plus(pose[3], up, -height))
    foot = pixel(pixels.lens, u, v)
    cues[_SINKS] = ramp(-lowest, 0.5 * tolerance, 3 * tolerance)
    cues[_SINKS + 1] = touches
    cues[_SINKS + 2] = touches * ramp(level, np.cos(0.25), np.cos(0.08))
    cues[_SINKS + 3] = (foot >= 0 and pixels.labels[foot] == BACKGROUND) * ramp(lowest, tolerance, 3 * tolerance)
