"""The ways in which a shape can be mistaken for itself: a mug turned about its body, a bottle front to back."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ...core.pose import Pose
from .pairs import MAX_ANCHORS

_MAX_PARTIAL = 24
_LEAST_OVERLAP = 0.55
_PROBES = 120


def distinct_anchors(surface: np.ndarray, equivalents: np.ndarray, diameter: float) -> np.ndarray:
    """The samples that pairs are listed from: one of each set that the shape's symmetries exchange."""
    anchors = surface[:MAX_ANCHORS]
    tree = KDTree(np.hstack([anchors[:, :3], anchors[:, 3:6] * 0.05 * diameter]))
    spacing = np.median(tree.query(tree.data, 2)[0][:, 1])
    rotations, kept = equivalents[:, :3, :3], np.ones(len(anchors), bool)
    for index, anchor in enumerate(anchors if len(equivalents) > 1 else []):
        if kept[index]:
            images = np.hstack(
                [rotations @ anchor[:3] + equivalents[:, :3, 3], rotations @ anchor[3:6] * 0.05 * diameter]
            )
            distances, twins = map(np.asarray, tree.query(images))
            kept[twins[(distances < 0.75 * spacing) & (twins > index)]] = False
    return np.ascontiguousarray(anchors[kept])


def find_lookalikes(surface: np.ndarray, equivalents: np.ndarray, diameter: float) -> np.ndarray:
    """The symmetries but the identity, then turns about the principal axes that ICP brings to a good overlap."""
    points, normals = surface[:, :3].astype(float), surface[:, 3:6].astype(float)
    tree, centre = KDTree(points), points.mean(axis=0)
    axes = np.linalg.eigh(np.cov(points.T))[1].T
    turns = [Rotation.from_rotvec(axis * angle) for axis in axes for angle in np.radians(np.arange(30, 360, 30))]
    turns += [
        Rotation.from_rotvec(np.pi * (axes[i] + sign * axes[i - 1]) / 2**0.5) for i in range(3) for sign in (1, -1)
    ]
    starts = [Pose.from_parts(turn.as_matrix(), centre - turn.apply(centre)) for turn in turns]
    fitted = sorted((_fit_to_itself(start, points, normals, tree, diameter) for start in starts), key=lambda x: -x[0])
    found = equivalents
    for overlap, motion in fitted:
        new = np.einsum("nij,ij->n", found[:, :3, :3], motion.rotation).max() < 1 + 2 * np.cos(np.radians(15))
        if new and overlap > _LEAST_OVERLAP and len(found) < len(equivalents) + _MAX_PARTIAL:
            found = np.concatenate([found, motion.matrix[None]])
    return found[1:]


def _fit_to_itself(
    motion: Pose, points: np.ndarray, normals: np.ndarray, tree: KDTree, diameter: float
) -> tuple[float, Pose]:
    overlap = 0.0
    for reach in np.array([0.15, 0.1, 0.06, 0.04, 0.04]) * diameter:
        moved = motion.apply(points[:_PROBES])
        distances, nearest = map(np.asarray, tree.query(moved))
        near = (distances < reach) & (np.einsum("nd,nd->n", motion.rotate(normals[:_PROBES]), normals[nearest]) > 0.5)
        overlap, moved, nearest = float(near.mean()), moved[near], nearest[near]
        if overlap < 0.3:
            break
        slopes = np.hstack([np.cross(moved, normals[nearest]) / diameter, normals[nearest]])
        step = np.linalg.lstsq(slopes, np.einsum("nd,nd->n", points[nearest] - moved, normals[nearest]), rcond=0.03)[0]
        motion = Pose.from_rotvec(step[:3] / diameter, step[3:]) @ motion
    return overlap, motion
