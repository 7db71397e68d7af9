"""Where an operator would put the robot and the board while calibrating."""

import numpy as np

from ...assets.robots import Robot
from ...core.errors import GraspGymError
from ...core.pose import Pose
from ...envs.setup import Setup
from ..calibration.table import fingertips
from .plant import Plant

_TOUCH_PLACES = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (0, 0)]) * 0.4
_TOUCH_ERROR = 0.0003
_TRIES = 500
_DOWNWARDS = Pose.from_rotvec((np.pi, 0, 0))


def board_view(setup: Setup, plant: Plant, rng: np.random.Generator) -> tuple[np.ndarray, Pose]:
    """Reported joints for a new view, and the true `T_cell_board`."""
    robot = setup.robot
    T_cell_board = Pose.from_translation((0, -0.17 if setup.mount == "head" else 0, 0.001))
    if setup.mount == "head":
        return _head_view(robot, T_cell_board, rng), T_cell_board
    # Held by its edge, flat between the fingers.
    T_hand_board = Pose.from_rotvec((np.pi / 2, 0, 0), (0, 0, robot.gripper.reach(0.0) + 0.125))
    for _ in range(_TRIES):
        T_camera_board = _board_in_view(setup, rng)
        if setup.mount == "fixed":
            T_cell_hand = setup.T_mount_camera @ T_camera_board @ T_hand_board.inverse()
        else:
            T_cell_hand = T_cell_board @ (setup.T_mount_camera @ T_camera_board).inverse() @ robot.T_flange_hand
        solutions = robot.inverse(T_cell_hand, robot.home)
        if len(solutions) and T_cell_hand.translation[2] > 0.15:
            held = robot.hand(plant.true_joints(solutions[0])) @ T_hand_board
            return solutions[0], held if setup.mount == "fixed" else T_cell_board
    raise GraspGymError("The robot can't bring the board into the camera's view.")


def table_touch(setup: Setup, plant: Plant, index: int, rng: np.random.Generator) -> np.ndarray:
    """Reported joints at which a fingertip truly rests on the table, as nearly as a person manages."""
    robot = setup.robot
    position, height = np.array([*_TOUCH_PLACES[index] * setup.cell.table.area, 0.16]), rng.normal(0, _TOUCH_ERROR)
    joints = robot.home
    for _ in range(3):
        solutions = robot.inverse(Pose.from_translation(position) @ _DOWNWARDS, joints)
        if not len(solutions):
            raise GraspGymError("The robot can't reach the corners of the table's work area.")
        joints = solutions[0]
        position[2] += height - fingertips(robot, plant.true_joints(joints), plant.width)[:, 2].min()
    return joints


def _board_in_view(setup: Setup, rng: np.random.Generator) -> Pose:
    intrinsics, distance = setup.intrinsics, rng.uniform(0.35, 0.65)
    pixel = (0.5 + rng.uniform(-0.45, 0.45, 2) * distance) * (intrinsics.width, intrinsics.height)
    tilt, roll = Pose.from_rotvec([*rng.uniform(-0.5, 0.5, 2), 0]), Pose.from_rotvec((0, 0, rng.uniform(-np.pi, np.pi)))
    return Pose.from_translation(intrinsics.rays(pixel) * distance) @ tilt @ roll @ _DOWNWARDS


def _head_view(robot: Robot, T_cell_board: Pose, rng: np.random.Generator) -> np.ndarray:
    joints = robot.home.copy()
    joints[:4] = rng.uniform((-0.1, -0.3, -0.8, 0), (0.03, 0.3, 0.8, 0.4))
    aim = rng.uniform((-0.3, -0.2), (0.3, 0.2))
    for _ in range(8):
        x, y, z = robot.head(joints).inverse().apply(T_cell_board.translation)
        joints[8:] -= 0.8 * (np.arctan2((x, y), z) - aim)
    return np.clip(joints, robot.lower, robot.upper)
