"""Robots: named joints, kinematics, collision shapes, a gripper and a camera mount."""

from dataclasses import replace

from ...core.errors import unknown_name
from ...core.pose import Pose
from .gripper import Gripper
from .hsr import hsr
from .robot import Robot
from .ur import ur5, ur5e

__all__ = ["ROBOTS", "Gripper", "Robot", "make_robot"]

ROBOTS = {"ur5": ur5, "ur5e": ur5e, "hsr": hsr}


def make_robot(name: str, T_cell_base: Pose | None = None) -> Robot:
    """The robot with its base at `T_cell_base`, by default the origin."""
    if name not in ROBOTS:
        raise unknown_name("robot", name, ROBOTS)
    robot = ROBOTS[name]()
    return robot if T_cell_base is None else replace(robot, T_cell_base=T_cell_base)
