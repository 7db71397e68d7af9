"""GraspNet's grasps: rows of score, width, height, depth, rotation (9), translation (3) and object id.

The pose is in the camera's frame, with x approaching and y closing. The fingertips are `depth` along x from it.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...core.errors import InputError
from ...core.grasp import Grasp
from ...core.pose import Pose
from .arrays import read_array

SCORE, WIDTH, DEPTH = 0, 1, 3
ROTATION, TRANSLATION = slice(4, 13), slice(13, 16)
FINGER_HEIGHT = 0.02

_R_GRASPNET_GRASP = np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]])
_DEPTH = 0.04
"""The greatest that GraspNet uses, which gives its fingers about the length of real ones."""


def from_graspnet(row: ArrayLike, fingertip: float) -> Grasp:
    """The camera-frame grasp that puts a gripper's tips, `fingertip` metres past its pads' centre, at the row's."""
    if len(rows := checked_rows(row, "The GraspNet grasp")) != 1:
        raise InputError(f"Expected one GraspNet grasp of 17 numbers; got {len(rows)} grasps.")
    values = rows[0]
    pose = Pose.from_rounded(np.column_stack([values[ROTATION].reshape(3, 3), values[TRANSLATION]]))
    return Grasp(pose @ Pose.from_parts(_R_GRASPNET_GRASP, (values[DEPTH] - fingertip, 0, 0)), float(values[WIDTH]))


def to_graspnet(grasps: Sequence[Grasp], fingertip: float, scores: ArrayLike = 1.0) -> np.ndarray:
    """Camera-frame grasps as (n, 17), with no object id."""
    rows = np.empty((len(grasps), 17))
    for row, grasp in zip(rows, grasps, strict=True):
        pose = grasp.pose @ Pose.from_parts(_R_GRASPNET_GRASP.T, (0, 0, fingertip - _DEPTH))
        row[1:] = [grasp.opening, FINGER_HEIGHT, _DEPTH, *pose.rotation.ravel(), *pose.translation, -1]
    rows[:, SCORE] = scores
    return rows


def read_predictions(path: Path) -> np.ndarray:
    """One view's grasps as (n, 17), the best first. There may be none."""
    rows = checked_rows(read_array(path, "GraspNet grasps"), str(path))
    return rows[np.argsort(-rows[:, SCORE], kind="stable")]


def checked_rows(grasps: ArrayLike, where: str) -> np.ndarray:
    rows = np.asarray(grasps, dtype=float)
    if rows.size and (rows.ndim not in (1, 2) or rows.shape[-1] != 17):
        raise InputError(f"{where} must have shape (n, 17); got {rows.shape}.")
    rows = rows.reshape(-1, 17)
    _refuse(~np.isfinite(rows[:, :16]).all(axis=1), where, "is not finite")
    rotations = rows[:, ROTATION].reshape(-1, 3, 3)
    skewed = np.abs(rotations @ rotations.mT - np.eye(3)).max(axis=(1, 2)) > 0.05
    _refuse(skewed | (np.linalg.det(rotations) < 0), where, "has no rotation matrix in columns 4 to 12")
    if len(rows) and (distance := np.median(np.linalg.norm(rows[:, TRANSLATION], axis=1))) > 20:
        raise InputError(f"{where}: the grasps are about {distance:g} from the camera. GraspNet's units are metres.")
    return rows


def _refuse(faulty: np.ndarray | np.bool, where: str, fault: str) -> None:
    if faulty.any():
        raise InputError(f"{where}: row {faulty.argmax()} {fault}.")
