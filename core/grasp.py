"""A parallel-jaw grasp, whichever gripper performs it."""

from __future__ import annotations

from dataclasses import dataclass

from .pose import Pose


@dataclass(frozen=True, eq=False)
class Grasp:
    pose: Pose
    """The origin is midway between the pads once closed on the object; z approaches; y closes."""
    opening: float
    """Metres between the pads during the approach."""

    def transformed(self, T_new_old: Pose) -> Grasp:
        return Grasp(T_new_old @ self.pose, self.opening)
