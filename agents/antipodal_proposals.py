"""Scored antipodal grasps from a point cloud alone."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..assets.graspnet.grasps import to_graspnet
from ..assets.robots.gripper import ROBOTIQ_2F_85, Gripper
from ..core.errors import InputError
from ..core.frame import Frame
from ..core.grasp import Grasp
from ..core.planes import support_plane
from ..core.pose import Pose
from .antipodal_heights import CELL, TABLE_NOISE, HeightMap, smoothed_depth
from .antipodal_scan import FIELDS, cells, scan

TURNS = 18
"""Closing directions in half a turn."""
MAX_REACH = 1.0
"""Metres from the table frame's origin, past which nothing is picked."""

_PINCHES_PER_TURN, _KEPT_PER_TURN = 200_000, 400
_LEAST_SPARE, _ENOUGH_SPARE = 0.002, 0.014
"""Between each pad and the object, on the way down."""
_MAP_FROM_GRASP = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])


@dataclass(frozen=True, eq=False)
class Proposals:
    """Grasps in the table's frame, best first, with scores from 0 to 1."""

    poses: np.ndarray
    openings: np.ndarray
    scores: np.ndarray

    @staticmethod
    def merged(parts: list[Proposals]) -> Proposals:
        joined = Proposals(*(np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])))
        return joined[np.argsort(-joined.scores, kind="stable")]

    def __getitem__(self, chosen: np.ndarray | slice) -> Proposals:
        return Proposals(self.poses[chosen], self.openings[chosen], self.scores[chosen])

    def rescored(self, factors: np.ndarray | float) -> Proposals:
        return Proposals.merged([Proposals(self.poses, self.openings, self.scores * factors)])

    def grasps(self) -> list[Grasp]:
        return [Grasp(Pose(pose), float(opening)) for pose, opening in zip(self.poses, self.openings, strict=True)]


_NONE = Proposals(np.empty((0, 4, 4)), np.empty(0), np.empty(0))


def propose_grasps(points: np.ndarray, pickable: np.ndarray, gripper: Gripper, up: ArrayLike = (0, 0, 1)) -> Proposals:
    """Grasps against `up` on the points that the mask `pickable` marks, clear of the others. The table is z = 0."""
    raised = points[pickable & (points[:, 2] > TABLE_NOISE) & (np.abs(points) < MAX_REACH).all(axis=1)]
    if not len(raised):
        return _NONE
    heights = HeightMap.from_points(points, raised, np.asarray(up))
    if not heights.blobs.any():
        return _NONE
    return Proposals.merged([_along(heights, np.pi * turn / TURNS, gripper) for turn in range(TURNS)])


def graspnet_grasps(frame: Frame, gripper: Gripper = ROBOTIQ_2F_85, mask: np.ndarray | None = None) -> np.ndarray:
    """Grasps for one RGB-D frame of a table, as GraspNet's (n, 17), best first. `mask` marks where objects may be."""
    if frame.depth is None or (table := support_plane(frame.depth, frame.intrinsics)) is None:
        raise InputError("Grasps without meshes need a depth image in which the table shows.")
    if mask is not None and mask.shape != frame.depth.shape:
        raise InputError(f"The mask must have the depth image's shape, {frame.depth.shape}; got {mask.shape}.")
    depth = smoothed_depth(frame.depth)
    points = table.T_frame_plane.inverse().apply(frame.intrinsics.back_project(depth)[depth > 0])
    proposals = propose_grasps(points, np.ones(len(points), bool) if mask is None else mask[depth > 0] > 0, gripper)
    grasps = [grasp.transformed(table.T_frame_plane) for grasp in proposals.grasps()]
    return to_graspnet(grasps, gripper.pad_length / 2, proposals.scores)


def _along(original: HeightMap, angle: float, gripper: Gripper) -> Proposals:
    turned = original.turned(angle)
    half_pad = max(2, int(gripper.finger_width / 2 / CELL))
    swept = _highest_within(turned.heights, half_pad + 1)
    widest, finger = cells(gripper.max_opening - 2 * _LEAST_SPARE), cells(gripper.finger_thickness + 2 * _LEAST_SPARE)
    deepest = gripper.reach(gripper.max_opening) + gripper.pad_length / 2 - gripper.palm_front - 0.006
    found = scan(turned.heights, swept, widest, finger, half_pad - 1, float(deepest), _PINCHES_PER_TURN)
    pinch: dict[str, np.ndarray] = dict(zip(FIELDS, found.T, strict=True))

    # Each finger takes the middle of its gap, or a comfortable distance where there is more room.
    width = (pinch["right"] - pinch["left"] + 1) * CELL
    gaps = np.stack([pinch["gap_left"], pinch["gap_right"]]) * CELL
    spare = np.minimum((gaps - gripper.finger_thickness) / 2, _ENOUGH_SPARE)
    spare *= np.clip((gripper.max_opening - width) / spare.sum(axis=0), 0, 1)
    middle = ((pinch["left"] + pinch["right"]) * CELL + spare[1] - spare[0]) / 2

    poses = np.tile(Pose.from_parts(_MAP_FROM_GRASP).matrix, (len(found), 1, 1))
    poses[:, :3, 3] = np.column_stack([middle, pinch["row"] * CELL, pinch["tip"] + gripper.pad_length / 2])
    scores = np.exp(-sum(_costs(pinch, spare, turned, swept, gripper).values(), np.zeros(len(found))))
    best = np.argsort(-scores)[: min(_KEPT_PER_TURN, np.count_nonzero(scores))]
    return Proposals(turned.T_table_map.matrix @ poses[best], (width + spare.sum(axis=0))[best], scores[best])


def _costs(
    pinch: dict[str, np.ndarray], spare: np.ndarray, turned: HeightMap, swept: np.ndarray, gripper: Gripper
) -> dict[str, Any]:
    """For each way in which a pinch can fail: about minus the log of the chance that it does not."""
    row, left, right = (pinch[name].astype(int) for name in ("row", "left", "right"))
    sides, outwards = np.stack([left, right]), np.array([[-1], [1]])
    last_column = swept.shape[1] - 1
    fingers = np.clip(sides + outwards * ((spare + gripper.finger_thickness / 2) / CELL).astype(int), 0, last_column)
    knuckles = np.clip(fingers + outwards * cells(gripper.knuckle_thickness / 2), 0, last_column)
    knuckle_tops = cv2.dilate(swept, np.ones((5, cells(gripper.knuckle_thickness)), np.uint8))[row, knuckles]
    footprint = cells(gripper.finger_thickness + 0.004), cells(gripper.finger_width)
    blobs = turned.blobs[row, sides - outwards * ((right - left) // 5)]
    lever = np.abs(turned.centers[blobs, 1] - row * CELL).max(axis=0)
    walls = np.stack([pinch["wall_left"], pinch["wall_right"]])
    bite = pinch["top"] - pinch["tip"]
    return {
        "not to be picked": np.where(blobs.any(axis=0), 0, np.inf),
        "wedge": 0.5 * (pinch["wedge"] / 0.3) ** 2,
        "skew": 0.15 * (pinch["skew"] / 0.3) ** 2,
        "sloping sides": 1.2 * np.exp(-walls / 0.007).sum(axis=0),
        "shallow": 1.0 * np.exp(-bite / 0.012),
        "deep": 1.5 * np.maximum(bite - gripper.pad_length, 0),
        "off centre": 0.3 * (lever / 0.02) ** 1.5,
        "two objects": 0.8 * (blobs[0] != blobs[1]),
        "tight": 0.7 * np.exp(-spare / 0.003).sum(axis=0),
        "unseen": 0.15 * cv2.blur(turned.unseen.astype(np.float32), footprint)[row, fingers].sum(axis=0),
        "knuckle": 3.0 * (knuckle_tops > pinch["tip"] + gripper.pad_length - 0.003).any(axis=0),
        "buried": 1.0 * (turned.heights[turned.blobs > 0].max(initial=0) - pinch["top"]),
    }


def _highest_within(heights: np.ndarray, rows: int) -> np.ndarray:
    return cv2.dilate(heights, np.ones((2 * rows + 1, 1), np.uint8))
