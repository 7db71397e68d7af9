"""Where the camera says that the hand is, for GRASPA's S1."""

from functools import lru_cache

import numpy as np

from ...assets.objects import ObjectModel
from ...core.frame import Frame, PoseEstimate
from ...core.mesh import Mesh
from ...core.pose import Pose
from ...core.render.raster import rasterize_depth
from ...core.shapes import joined
from ...envs.base import CellEnv
from ...envs.motion.collision import body_of
from ...envs.setup import Setup
from ...perception.geometric import GeometricEstimator, prepare_scene

_AGREEMENT, _LEAST_SHARE, _LEAST_PIXELS = 0.015, 0.4, 200
"""The hand is seen if this share of its pixels are within this many metres of where its fitted shape puts them."""
_FARTHEST = 0.1
"""A fit that strays further has settled on something else."""


def sight_hand(env: CellEnv) -> Pose | None:
    """`T_cell_hand` by way of the camera and its calibration. In simulation, the hand bears a perfect marker."""
    motion, simulation = env.motion, env.rig.simulation
    if simulation is not None:
        return env.setup.camera_pose(motion.joints()) @ simulation.camera.pose().inverse() @ motion.hand()
    with motion.gate.guard():
        frame = env.rig.backend.capture()
    return find_hand(frame, env.setup, motion.hand(), motion.gripper_width())


def find_hand(frame: Frame, setup: Setup, expected: Pose, width: float) -> Pose | None:
    """Fit the gripper's shape to depth, from the `T_cell_hand` that the joints give. None if it does not show."""
    assert frame.T_cell_camera is not None and frame.depth is not None
    mesh, estimator = _gripper(setup, round(width, 2))
    start = PoseEstimate("hand", frame.T_cell_camera.inverse() @ expected)
    if np.count_nonzero(rasterize_depth(mesh, start.T_camera_object, frame.intrinsics)) < _LEAST_PIXELS:
        return None
    T_camera_hand = estimator.refine(prepare_scene(frame), start).T_camera_object
    if T_camera_hand.distance_to(start.T_camera_object) > _FARTHEST:
        return None
    fitted = rasterize_depth(mesh, T_camera_hand, frame.intrinsics)
    agreeing = np.count_nonzero(np.abs(fitted - frame.depth)[fitted > 0] < _AGREEMENT)
    seen = agreeing >= max(_LEAST_PIXELS, _LEAST_SHARE * np.count_nonzero(fitted))
    return frame.T_cell_camera @ T_camera_hand if seen else None


@lru_cache(maxsize=2)
def _gripper(setup: Setup, width: float) -> tuple[Mesh, GeometricEstimator]:
    body = body_of(setup)
    parts = zip(body.shapes[body.first_in_hand :], body.in_hand(np.array([width]))[0], strict=True)
    mesh = joined(*(shape.mesh.transformed(Pose(pose)) for shape, pose in parts))
    return mesh, GeometricEstimator({"hand": ObjectModel("hand", mesh)})
