"""Cutting a trajectory into the lines in joint space that controllers take."""

from itertools import pairwise

import numpy as np

from ...envs.motion.trajectory import Trajectory

TOLERANCE = 0.002
"""Radians or metres by which a piece may leave the trajectory."""


def straight_pieces(trajectory: Trajectory) -> list[tuple[np.ndarray, np.ndarray, float]]:
    """Each piece's start, end, and the seconds that it takes with no joint faster than it ever is in `trajectory`."""
    joints = trajectory.joints
    top_speeds = np.abs(np.diff(joints, axis=0) / np.diff(trajectory.times)[:, None]).max(axis=0) + 1e-9
    return [
        (start, end, float((np.abs(end - start) / top_speeds).max()))
        for start, end in pairwise([joints[0], *_corners(joints)])
        if np.abs(end - start).max() > 1e-5
    ]


def _corners(joints: np.ndarray) -> list[np.ndarray]:
    """Douglas and Peucker's simplification, without the first point."""
    chord, offsets = joints[-1] - joints[0], joints - joints[0]
    shares = np.clip(offsets @ chord / max(chord @ chord, 1e-18), 0, 1)
    distances = np.linalg.norm(offsets - np.outer(shares, chord), axis=1)
    farthest = int(distances.argmax())
    if distances[farthest] <= TOLERANCE:
        return [joints[-1]]
    return _corners(joints[: farthest + 1]) + _corners(joints[farthest:])
