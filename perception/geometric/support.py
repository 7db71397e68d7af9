"""Where a posed object is with respect to the plane that it may stand on."""

import numpy as np

from .scene import Pixels
from .vectors import Rigid, dot, inner, kernel, pixel, plus, project, rigid, row, unrotate


@inner
def support_under(pixels: Pixels, corners: np.ndarray, pose: Rigid) -> tuple[int, float, float]:
    """Of the background planes that extend under the object, the one it is nearest to touching, or −1.

    Also gives the heights above it of the object's centre and lowest point.
    """
    lens, planes, best = pixels.lens, pixels.planes, (-1, 0.0, 1.0)
    for index in range(len(planes)):
        up = row(planes, index, 0)
        height = dot(up, pose[3]) + planes[index, 3]
        u, v = project(lens, plus(pose[3], up, -height))
        foot = pixel(lens, min(max(u, 6.0), lens[4] - 7), min(max(v, 6.0), lens[5] - 7))
        if foot >= 0 and pixels.spans[foot] >> index & 1:
            height -= pixels.bends[index, foot]
            own_up, lowest, highest = unrotate(pose, up), 1.0, -1.0
            for k in range(len(corners)):
                corner = height + dot(own_up, row(corners, k, 0))
                lowest, highest = min(lowest, corner), max(highest, corner)
            if highest > -0.01 and abs(lowest) < abs(best[2]):
                best = index, height, lowest
    return best


@kernel
def lift(pixels: Pixels, corners: np.ndarray, poses: np.ndarray, slack: float) -> None:
    """Move each pose up until it is at most `slack` below its support: towards the camera, to keep its outline."""
    for index in range(len(poses)):
        pose = rigid(poses, index)
        plane, _, lowest = support_under(pixels, corners, pose)
        if lowest < -slack:
            up = row(pixels.planes, plane, 0)
            steep = -dot(up, pose[3]) > 0.6 * np.sqrt(dot(pose[3], pose[3]))
            direction = pose[3] if steep else up
            for axis in range(3):
                poses[index, axis, 3] += direction[axis] / dot(direction, up) * (-slack - lowest)
