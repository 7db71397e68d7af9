"""From the network's outputs to detections and poses."""

from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

from ...core.camera import Intrinsics
from ...core.pose import Pose
from ..learning.anchors import enclosing_boxes, instance_groups

RANSAC_ITERATIONS = 300
_REPROJECTION_PIXELS = 5.0
_MOST_ANCHORS, _MOST_VOTES = 100, 12
_FARTHEST = 100.0


@dataclass(frozen=True, eq=False)
class Votes:
    """The anchors that found one instance, the best first."""

    corners: np.ndarray
    """Pixels (anchors, 8, 2)."""
    score: float
    box: np.ndarray
    """The best anchors' mean, as two corners (2, 2)."""


def best_anchors(logits: Tensor, threshold: float) -> tuple[Tensor, Tensor, Tensor]:
    """From `logits` (anchors, classes), the anchor, class and score of each that is above `threshold`."""
    scores, anchors = logits.float().sigmoid().topk(min(_MOST_ANCHORS, len(logits)), 0)
    above = scores > threshold
    return anchors[above], above.nonzero()[:, 1], scores[above]


def gather_votes(corners: Tensor, scores: Tensor, anchors: Tensor, limit: int) -> list[Votes]:
    """Up to `limit` instances, from the anchors that saw one class."""
    groups = instance_groups(enclosing_boxes(corners), scores, limit, overlap=0.4)
    boxes = anchors.view(-1, 2, 2).numpy()
    return [
        Votes(corners.numpy()[group[:_MOST_VOTES]], float(scores[group[0]]), boxes[group[:10]].mean(0))
        for group in groups
    ]


def solve_pose(votes: Votes, corners: np.ndarray, intrinsics: Intrinsics) -> Pose | None:
    """RANSAC-PnP between every anchor's corners and the object's box `corners` (8, 3)."""
    pixels = votes.corners.reshape(-1, 2).astype(float)
    return ransac_pnp(
        np.tile(corners, (len(votes.corners), 1)), pixels, intrinsics, _REPROJECTION_PIXELS, RANSAC_ITERATIONS
    )


def ransac_pnp(
    points: np.ndarray, pixels: np.ndarray, intrinsics: Intrinsics, tolerance: float, iterations: int
) -> Pose | None:
    # The solvers lose precision when the origin is far from the points.
    middle = points.mean(axis=0)
    centred, camera = points - middle, intrinsics.matrix
    found, rotvec, translation, inliers = cv2.solvePnPRansac(
        centred, pixels, camera, np.zeros(4), None, None, False, iterations, tolerance, flags=cv2.SOLVEPNP_EPNP
    )
    if not found or not np.isfinite(translation).all():
        return None
    inliers = np.asarray(inliers, int)
    rotvec, translation = cv2.solvePnPRefineLM(
        centred[inliers], pixels[inliers], camera, np.zeros(4), rotvec, translation
    )
    # Pixels that agree on nothing are best fitted by a speck at infinity.
    if not 0 < translation[2] < _FARTHEST:
        return None
    return Pose.from_rotvec(rotvec, translation) @ Pose.from_translation(-middle)
