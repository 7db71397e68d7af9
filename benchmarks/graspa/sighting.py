"""Where the camera says that the hand is, for GRASPA's S1."""

from ...core.pose import Pose
from ...envs.base import CellEnv


def sight_hand(env: CellEnv) -> Pose | None:
    """`T_cell_hand` by way of the camera and its calibration; None if the camera can't find the hand."""
    motion, simulation = env.motion, env.rig.simulation
    if simulation is None:
        return None
    return env.setup.camera_pose(motion.joints()) @ simulation.camera.pose().inverse() @ motion.hand()
