"""How well the colours at a pose agree with the model's, whatever the light and the camera."""

import numpy as np

from .vectors import Vector, cross, dot, inner, plus, ramp, row


@inner
def same_hue(own: Vector, seen: Vector) -> float:
    """From 0 to 1. Cameras differ most in saturation, so the model's may be stretched to suit."""
    squared = own[0] ** 2 + own[1] ** 2
    stretch = min(max((own[0] * seen[0] + own[1] * seen[1]) / (squared + 1e-9), 0.65), 1.6)
    error = (seen[0] - stretch * own[0]) ** 2 + (seen[1] - stretch * own[1]) ** 2
    return 1 / (1 + error / (0.008 + 0.06 * squared))


@inner
def color_cues(tones: np.ndarray, surface: np.ndarray, matches: np.ndarray) -> tuple[float, ...]:
    """Hue, brightness, print, misprint and clutter, from `matches` of (sample, pixel)."""
    hue = product = own_squares = seen_squares = 0.0
    own_sum = seen_sum = (0.0, 0.0, 0.0)
    for k in range(len(matches)):
        own, seen = row(surface, matches[k, 0], 6), row(tones, matches[k, 1], 0)
        own, seen = (own[0], own[1], 0.3 * own[2]), (seen[0], seen[1], 0.3 * seen[2])
        own_sum, seen_sum = plus(own_sum, own, 1.0), plus(seen_sum, seen, 1.0)
        product, own_squares = product + dot(own, seen), own_squares + dot(own, own)
        seen_squares += dot(seen, seen)
    count = len(matches)
    own_spread = np.sqrt(max(own_squares - dot(own_sum, own_sum) / count, 0.0) / count)
    seen_spread = np.sqrt(max(seen_squares - dot(seen_sum, seen_sum) / count, 0.0) / count)
    correlation = (product - dot(own_sum, seen_sum) / count) / count / (own_spread * seen_spread + 1e-4)
    # The light's own colour moves every hue alike, within limits.
    cast = plus(seen_sum, own_sum, -1.0)
    cast = plus((0.0, 0.0, 0.0), cast, min(1 / count, 0.06 / np.sqrt(cast[0] ** 2 + cast[1] ** 2 + 1e-12)))
    for k in range(count):
        hue += same_hue(row(surface, matches[k, 0], 6), plus(row(tones, matches[k, 1], 0), cast, -1.0))
    # A mesh with no colours leaves these at zero, which must then be neither for nor against.
    return (
        hue / count - 0.7,
        ramp(abs(seen_sum[2] - own_sum[2]) / count / 0.3, 0.2, 1.2),
        max(correlation - 0.2, 0.0) * ramp(own_spread, 0.01, 0.12),
        ramp(correlation, 0.5, -0.1) * ramp(own_spread, 0.07, 0.18),
        ramp(seen_spread / (own_spread + 0.05), 0.7, 2.5),
    )


@inner
def shading(tones: np.ndarray, surface: np.ndarray, matches: np.ndarray) -> float:
    """The share of the changes in brightness that the surface's normals explain, under the light that suits best."""
    xs = ys = zs = normal_sum = with_light = (0.0, 0.0, 0.0)
    total = squares = 0.0
    for k in range(len(matches)):
        normal, light = row(surface, matches[k, 0], 3), tones[matches[k, 1], 2] - surface[matches[k, 0], 8]
        xs, ys, zs = plus(xs, normal, normal[0]), plus(ys, normal, normal[1]), plus(zs, normal, normal[2])
        normal_sum, with_light = plus(normal_sum, normal, 1.0), plus(with_light, normal, light)
        total, squares = total + light, squares + light * light
    count = len(matches)
    # Ridge regression on the centred sums, by Cramer's rule.
    xs = plus(plus(xs, normal_sum, -normal_sum[0] / count), (1.0, 0.0, 0.0), 0.01 * count)
    ys = plus(plus(ys, normal_sum, -normal_sum[1] / count), (0.0, 1.0, 0.0), 0.01 * count)
    zs = plus(plus(zs, normal_sum, -normal_sum[2] / count), (0.0, 0.0, 1.0), 0.01 * count)
    target = plus(with_light, normal_sum, -total / count)
    lamp = dot(target, cross(ys, zs)), dot(target, cross(zs, xs)), dot(target, cross(xs, ys))
    return dot(lamp, target) / dot(xs, cross(ys, zs)) / (squares - total * total / count + 0.002 * count)
