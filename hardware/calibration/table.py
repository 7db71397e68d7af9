"""The table's height and tilt, from places where the fingertips touched it."""

from itertools import product

import numpy as np

from ...assets.robots import Robot
from ...core.pose import Pose
from .hand_eye import PoorCalibration

TOUCHES = 5
MIN_SPREAD = 0.04
"""Metres, RMS, in the direction in which the touches spread least."""
MAX_UNEVENNESS = 0.003
MAX_OFFSET, MAX_SLOPE = 0.03, np.radians(3)
"""How far the table may be from where the cell file has it."""


def fingertips(robot: Robot, joints: np.ndarray, width: float) -> np.ndarray:
    """The outer corners of the fingers' tips, in the cell frame."""
    gripper = robot.gripper
    corners = np.array(list(product((-1, 1), (-1, 1), [1])))
    outer = (
        gripper.finger_width / 2,
        width / 2 + gripper.finger_thickness,
        gripper.reach(width) + gripper.pad_length / 2,
    )
    return robot.hand(joints).apply(corners * outer)


def level_table(hands: list[np.ndarray]) -> tuple[Pose, np.ndarray]:
    """`T_true_nominal`, which moves the cell frame onto the touched plane, and each touch's height above that plane.

    Each of `hands` is points of the fingers in the cell file's frame; the lowest is the one that touched.
    """
    tips = np.array([points[np.argmin(points[:, 2])] for points in hands])
    middle = tips.mean(axis=0)
    _, spreads, axes = np.linalg.svd(tips - middle)
    if len(tips) < 4 or spreads[1] / np.sqrt(len(tips)) < MIN_SPREAD:
        raise PoorCalibration(
            "The touches lie along one line. Touch the four corners of the work area, and its middle."
        )
    normal = axes[2] * np.sign(axes[2, 2])
    heights = (tips - middle) @ normal
    if np.abs(heights).max() > MAX_UNEVENNESS:
        worst = int(np.argmax(np.abs(heights)))
        raise PoorCalibration(
            f"The touches are not on one plane: number {worst + 1} is {abs(heights[worst]) * 1000:.1f} mm off. "
            "Let a fingertip just touch the table each time."
        )
    if abs(middle[2]) > MAX_OFFSET or np.arccos(normal[2]) > MAX_SLOPE:
        raise PoorCalibration(
            f"The touched table is {middle[2] * 1000:+.0f} mm and {np.degrees(np.arccos(normal[2])):.1f}° from where "
            "the cell file has it. Correct the robot's place or the finger length there, and calibrate again."
        )
    turn = Pose.aligning(normal, (0, 0, 1))
    return Pose.from_translation(middle * (1, 1, 0)) @ turn @ Pose.from_translation(-middle), heights
