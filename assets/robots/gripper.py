"""Parallel grippers whose fingers swing on links, so that the tips advance as they close."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...core.grasp import Grasp
from ...core.pose import Pose
from .shapes import Shape

USUAL_SQUEEZE = 0.02
"""How much narrower than its opening a grasp is taken to close."""
_BLACK, _STEEL = (38, 38, 42), (150, 152, 158)


@dataclass(frozen=True)
class Gripper:
    """In the hand frame, z approaches and y closes."""

    name: str
    max_opening: float
    pad_length: float
    finger_length: float
    """From the tip back to the linkage."""
    finger_width: float
    finger_thickness: float
    palm_size: tuple[float, float, float]
    palm_front: float
    """z of the palm's face."""
    swing: float
    """Length of the links that carry the fingers."""
    swing_start: float
    """z of the fingers' roots, less the links' share."""
    upright_opening: float
    """The opening, as a share of the greatest, at which the links are parallel."""
    max_swing: float
    """The links' sideways reach at the greatest opening."""
    knuckle_thickness: float
    mass: float
    payload: float
    max_force: float

    def reach(self, width: Any) -> Any:
        """z of the middle of the pads at a width, or at each of an array of them."""
        share = (np.clip(width / self.max_opening, 0, 1) - self.upright_opening) / (1 - self.upright_opening)
        advance = np.sqrt(self.swing**2 - (share * self.max_swing) ** 2)
        return self.swing_start + advance + self.finger_length - self.pad_length / 2

    def grasp_depth(self, opening: Any) -> Any:
        """z of the origin of a grasp that approaches with this opening."""
        return self.reach(np.minimum(opening, self.max_opening) - USUAL_SQUEEZE)

    def hand_pose(self, grasp: Grasp) -> Pose:
        return grasp.pose @ Pose.from_translation((0, 0, -self.grasp_depth(grasp.opening)))

    def lowest_tip(self, T_cell_grasps: np.ndarray, openings: np.ndarray) -> np.ndarray:
        """For poses (n, 4, 4), the least height of a fingertip on its arc from open to fully closed."""
        x, y, z, height = T_cell_grasps[:, 2].T
        widths = np.minimum(openings, self.max_opening) * np.linspace(0, 1, 7)[:, None]
        along = z * (self.reach(widths) - self.grasp_depth(openings) + self.pad_length / 2)
        arc = along - np.abs(y) * (widths / 2 + self.finger_thickness)
        return height + arc.min(axis=0) - np.abs(x) * self.finger_width / 2

    @cached_property
    def palm(self) -> Shape:
        return Shape.box(0, (0, 0, self.palm_front - self.palm_size[2] / 2), self.palm_size, _BLACK, radius=0.012)

    @cached_property
    def finger(self) -> tuple[Shape, Shape]:
        """The blade and knuckle of the finger on the +y side, from the middle of its pad's face."""
        tip, root = self.pad_length / 2, self.pad_length / 2 - self.finger_length
        blade_size = self.finger_width, self.finger_thickness, self.finger_length
        blade = Shape.box(0, (0, self.finger_thickness / 2, (tip + root) / 2), blade_size, _STEEL)
        front, back = -tip, self.palm_front - self.reach(0.0) - 0.015
        knuckle_size = max(self.finger_width, 0.027), self.knuckle_thickness, front - back
        knuckle = Shape.box(0, (0, 0.004 + self.knuckle_thickness / 2, (front + back) / 2), knuckle_size, _BLACK)
        return blade, knuckle


ROBOTIQ_2F_85 = Gripper(
    name="Robotiq 2F-85",
    max_opening=0.085,
    pad_length=0.0375,
    finger_length=0.051,
    finger_width=0.022,
    finger_thickness=0.008,
    palm_size=(0.075, 0.085, 0.074),
    palm_front=0.074,
    swing=0.0571,
    swing_start=0.0551,
    upright_opening=0.115,
    max_swing=0.0376,
    knuckle_thickness=0.027,
    mass=0.925,
    payload=5.0,
    max_force=235.0,
)

HSR_GRIPPER = Gripper(
    name="HSR gripper",
    max_opening=0.135,
    pad_length=0.03,
    finger_length=0.04,
    finger_width=0.022,
    finger_thickness=0.012,
    palm_size=(0.075, 0.08, 0.11),
    palm_front=0.005,
    swing=0.07,
    swing_start=-0.0175,
    upright_opening=0.033,
    max_swing=0.0653,
    knuckle_thickness=0.02,
    mass=0.5,
    payload=1.2,
    max_force=14.0,
)
