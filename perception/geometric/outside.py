"""Refining a pose that another estimator gave."""

import numpy as np

from ...core.pose import Pose
from .icp import CLOSE, FINE, FROM_AFAR, refine_poses
from .scene import LOOSE, Pixels
from .template import Template
from .verifier import log_odds


def refine_from_afar(pixels: Pixels, template: Template, T_camera_object: Pose) -> np.ndarray:
    """`T_camera_shape` after ICP. A wide search can drift on to a neighbour, so a narrow one competes with it."""
    starts = _starts_along_ray(pixels, template, T_camera_object @ template.T_shape_object.inverse())
    poses = np.concatenate([starts, refine_poses(pixels, template.shape, starts, FROM_AFAR)])
    poses = refine_poses(pixels, template.shape, refine_poses(pixels, template.shape, poses, CLOSE), FINE)
    return poses[log_odds(pixels, template, poses).argmax()]


def _starts_along_ray(pixels: Pixels, template: Template, pose: Pose) -> np.ndarray:
    """The pose, and copies slid along the line of sight to the depths that are measured over it.

    A pose from colour alone has the right outline, but its distance can be off by more than ICP reaches.
    """
    fx, fy, cx, cy, width, height = pixels.lens
    points, normals = pose.apply(template.shape.surface[:300, :3]), pose.rotate(template.shape.surface[:300, 3:6])
    points = points[(np.einsum("nd,nd->n", points, normals) < 0) & (points[:, 2] > 0.01)]
    u, v = np.rint(points[:, :2] / points[:, 2:] * (fx, fy) + (cx, cy)).T
    inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
    at = (v * width + u)[inside].astype(int)
    gaps = (pixels.points[at, 2] - points[inside, 2])[pixels.labels[at] >= LOOSE]
    slides = [0, *np.quantile(gaps, [0.25, 0.5, 0.8])] if len(gaps) else [0]
    starts = np.tile(pose.matrix, (len(slides), 1, 1))
    starts[:, :3, 3] *= 1 + np.array(slides)[:, None] / max(pose.translation[2], 0.01)
    return starts
