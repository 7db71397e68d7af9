"""Whether the robot is clear of the cell, of itself and of an observed cloud."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product

import numpy as np

from ...core.pose import Pose
from ..setup import Setup
from .geometry import CLEAR, LOAD_HITS, box_gaps, find_faults, outside_boxes
from .load import Load, find_load

APPROACH = 0.10
"""The length of the straight move into a grasp."""
RESOLUTION = 0.012
"""The step, in radians or metres, at which paths are checked."""
TIP_HEIGHT = 0.0015
"""How near the table a fingertip may come, even if it closes on nothing."""
_ARM_MARGINS, _PALM_MARGINS = (0.01, 0.008), (0.004, 0.001)
_FINGER_MARGINS = (0.001, -0.002)
"""To the cell, and to the cloud, whose noise may reach a little way into a finger."""
_FINGER_SHAPES = 4
_BOX_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_LEAST_REACH = 0.15
_LOAD_SINKAGE = 0.004
"""How much deeper into the table, an obstacle or the cloud a load's box may go than it was when taken up."""


class Body:
    """A setup's shapes as arrays: the arm's, the palm, then blade and knuckle of each finger."""

    def __init__(self, setup: Setup) -> None:
        self.robot = robot = setup.robot
        self.shapes = (*robot.shapes, robot.gripper.palm, *robot.gripper.finger * 2)
        self.first_in_hand = len(robot.shapes)
        self.links = np.array([shape.link for shape in robot.shapes] + [robot.flange_link] * (1 + _FINGER_SHAPES))
        self.sizes = np.array([(*shape.half_extents, shape.radius) for shape in self.shapes])
        self.margins = np.array([_ARM_MARGINS] * len(robot.shapes) + [_PALM_MARGINS] + [_FINGER_MARGINS] * 4)
        on_link = [np.flatnonzero(self.links == link) for link in (*range(len(robot.links)), -1)]
        self.pairs = np.array([(a, b) for i, j in robot.self_collisions for a in on_link[i] for b in on_link[j]])
        fixtures = (*setup.fixtures, *setup.camera_room)
        self.cell = (
            np.array([fixture.T_cell_box.matrix for fixture in fixtures]),
            np.array([(*np.divide(fixture.size, 2), 0) for fixture in fixtures]),
            np.array([setup.cell.limits.workspace_min, setup.cell.limits.workspace_max], dtype=float),
        )
        self.largest_load = max([_LEAST_REACH, *(math.hypot(*each.mesh.extents) for each in setup.objects.values())])
        self._placements = np.array([shape.T_link_shape.matrix for shape in self.shapes])
        self.placements = lru_cache(maxsize=8)(self._placements_at)

    def in_hand(self, widths: np.ndarray) -> np.ndarray:
        """For n widths, the poses (n, 5, 4, 4) of the gripper's shapes in the hand frame."""
        poses = np.tile(self._placements[self.first_in_hand :], (len(widths), 1, 1, 1))
        poses[:, 1:, 1, 3] += widths[:, None] / 2
        poses[:, 3:, 1, 3] *= -1
        poses[:, 1:, 2, 3] += self.robot.gripper.reach(widths)[:, None]
        return poses

    def poses(self, joints: np.ndarray, width: float) -> np.ndarray:
        """Every shape's pose in the cell."""
        return self.robot.link_poses(joints)[0, self.links] @ self.placements(width)

    def _placements_at(self, width: float) -> np.ndarray:
        gripper = self.robot.T_link_hand.matrix @ self.in_hand(np.array([width]))[0]
        return np.concatenate([self._placements[: self.first_in_hand], gripper])


@lru_cache(maxsize=4)
def body_of(setup: Setup) -> Body:
    return Body(setup)


@dataclass(frozen=True, eq=False)
class Checker:
    body: Body
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 3)))
    """In the cell frame, sorted by x."""
    width: float = 0.0
    extra_margin: float = 0.0
    others: np.ndarray | None = None
    """Once the fingers have closed on a part of the cloud, the rest of it. They and the load avoid that alone."""
    load: Load | None = None
    load_margin: float = 0.0

    def with_points(self, points: np.ndarray) -> Checker:
        return replace(self, points=points[np.argsort(points[:, 0], kind="stable")])

    def faults(self, joints: np.ndarray) -> np.ndarray:
        """A code from `geometry` for each row of joints; 0 is clear."""
        body = self.body
        shapes = body.links, body.placements(self.width), body.sizes, body.pairs
        link_poses = body.robot.link_poses(joints)
        clouds = self.points, self.points if self.others is None else self.others
        faults = find_faults(link_poses, shapes, self._margins, body.cell, clouds, self._top, body.first_in_hand)
        if self.load is not None:
            gaps = self._load_gaps(self.load, link_poses[:, body.robot.flange_link] @ body.robot.T_link_hand.matrix)
            faults[(faults == CLEAR) & (gaps < (self.load_margin, -_LOAD_SINKAGE)).any(axis=1)] = LOAD_HITS
        return faults

    def closed_at(self, T_cell_hand: Pose) -> Checker:
        """For after the fingers, `width` apart, have closed there."""
        fingers = T_cell_hand.matrix @ self.body.in_hand(np.array([self.width]))[0, 1::2]
        corners = fingers[:, :3, :3] @ (_BOX_CORNERS * self.body.sizes[-2, :3]).T + fingers[:, :3, 3:]
        load = find_load(self.points, T_cell_hand, corners.swapaxes(1, 2).reshape(-1, 3), self.body.largest_load)
        return self.carrying(load, T_cell_hand)

    def carrying(self, load: Load, T_cell_hand: Pose) -> Checker:
        checker = replace(self, load=load, others=load.others(self.points, T_cell_hand))
        gap = checker._load_gaps(load, T_cell_hand.matrix[None])[0, 0]
        return replace(checker, load_margin=gap - _LOAD_SINKAGE)

    def path_fault(self, path: np.ndarray) -> int:
        """The first fault along the lines between waypoints."""
        faults = self.faults(_densified(path))
        return int(faults[(faults != CLEAR).argmax()])

    def clearance(self, T_cell_grasps: np.ndarray, openings: np.ndarray, enough: float = 0.02) -> np.ndarray:
        """(n, 2): the room, beyond its margins, that the hand has from the cell and from the cloud as it approaches."""
        body, gripper = self.body, self.body.robot.gripper
        openings = np.minimum(openings, gripper.max_opening)
        swept = body.in_hand(openings)
        swept[:, :, 2, 3] -= gripper.grasp_depth(openings)[:, None] + APPROACH / 2
        sizes = np.tile(body.sizes[body.first_in_hand :] + np.array([0, 0, APPROACH / 2, 0]), (len(openings), 1))
        poses = (T_cell_grasps[:, None] @ swept).reshape(-1, 4, 4)
        gaps = box_gaps(poses, sizes, body.cell[0], body.cell[1], self.points, self._top, enough + _PALM_MARGINS[0])
        gaps = (gaps.reshape(len(openings), 1 + _FINGER_SHAPES, 2) - body.margins[body.first_in_hand :]).min(axis=1)
        gaps[:, 0] = np.minimum(gaps[:, 0], gripper.lowest_tip(T_cell_grasps, openings) - TIP_HEIGHT)
        return np.minimum(gaps, enough)

    def off_robot(self, points: np.ndarray, joints: np.ndarray) -> np.ndarray:
        """The points that are not the robot itself."""
        return points[outside_boxes(points, self.body.poses(joints, self.width), self.body.sizes, 0.03)]

    def _load_gaps(self, load: Load, T_cell_hands: np.ndarray) -> np.ndarray:
        assert self.others is not None
        sizes = np.tile([*load.half_extents, 0], (len(T_cell_hands), 1))
        return box_gaps(T_cell_hands @ load.T_hand_box.matrix, sizes, *self.body.cell[:2], self.others, self._top, 0.0)

    @cached_property
    def _margins(self) -> np.ndarray:
        return self.body.margins + np.array([self.extra_margin / 4, self.extra_margin])

    @cached_property
    def _top(self) -> float:
        return float(self.points[:, 2].max(initial=-1))


def _densified(path: np.ndarray) -> np.ndarray:
    steps = np.diff(path, axis=0)
    counts = (np.abs(steps).max(axis=1) / RESOLUTION).astype(int) + 1
    return np.concatenate([path[:1], path[0] + np.repeat(steps / counts[:, None], counts, axis=0).cumsum(axis=0)])
