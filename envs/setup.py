"""Everything an agent may know before it sees a frame."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..assets.objects import Catalogue
from ..assets.robots import Robot, make_robot
from ..core.camera import Intrinsics
from ..core.errors import InputError
from ..core.pose import Pose
from .cell import Cell, Obstacle

if TYPE_CHECKING:
    from .motion.surroundings import Surroundings
    from .spaces import Observation

CAMERA_ELEVATION = np.radians(60)
TABLE_THICKNESS = 0.04
_FOCAL_LENGTHS = {"fixed": 610.0, "wrist": 610.0, "head": 554.0}
"""At a width of 640: a D435's colour camera, and the HSR's Xtion."""
_WRIST_CAMERA = Pose.from_rotvec((0, 0, np.pi / 2), (0.07, 0, 0.02))
"""In the hand frame: beside the gripper, looking along it."""
_CAMERA_SIDE, _ROBOT_ROOM = 0.12, 0.45
_VIEW_TURNS = (0.0, 0.35, -0.35)


@dataclass(frozen=True, eq=False)
class Setup:
    """The cell, the robot and the catalogue. It can be pickled, and holds no seed or scene."""

    cell: Cell
    objects: Catalogue
    camera_distance: float = 0.85
    camera_elevation: float = CAMERA_ELEVATION
    """Both are from the middle of the table, and hold where the cell does not place the camera."""

    @cached_property
    def robot(self) -> Robot:
        settings, fingers = self.cell.robot, self.cell.gripper
        robot = make_robot(settings.model)
        usual = robot.usual_base(self.cell.table.size[1], self.cell.table.height)
        yaw = usual.as_rotvec()[2] if settings.yaw_degrees is None else np.radians(settings.yaw_degrees)
        sizes = {"max_opening", "finger_length", "finger_width", "finger_thickness"}
        robot = replace(
            robot,
            T_cell_base=Pose.from_rpy(
                (*np.radians(settings.tilt_degrees), yaw), settings.position or usual.translation
            ),
            gripper=replace(robot.gripper, **fingers.model_dump(include=sizes, exclude_none=True)),
            hand_yaw=robot.hand_yaw if fingers.yaw_degrees is None else np.radians(fingers.yaw_degrees),
        )
        return robot if settings.home is None else replace(robot, home=robot.checked(settings.home, "robot.home"))

    @property
    def grip_force(self) -> float:
        return min(self.cell.gripper.force, self.robot.gripper.max_force)

    @cached_property
    def mount(self) -> str:
        has_head = self.robot.head_link is not None
        if self.cell.camera.mount == "head" and not has_head:
            raise InputError(f"The {self.robot.name} has no head: set camera.mount to 'fixed' or 'wrist'.")
        return self.cell.camera.mount or ("head" if has_head else "fixed")

    @cached_property
    def intrinsics(self) -> Intrinsics:
        camera = self.cell.camera
        fx = camera.fx or camera.fy or _FOCAL_LENGTHS[self.mount] * camera.width / 640
        cx = (camera.width - 1) / 2 if camera.cx is None else camera.cx
        cy = (camera.height - 1) / 2 if camera.cy is None else camera.cy
        return Intrinsics(fx, camera.fy or fx, cx, cy, camera.width, camera.height)

    @cached_property
    def T_mount_camera(self) -> Pose:
        """The calibration."""
        camera = self.cell.camera
        if camera.pose is not None:
            return Pose.from_rounded(camera.pose)
        if self.mount == "fixed":
            target, elevation = np.array(camera.look_at or (0, 0, 0.03)), self.camera_elevation
            eye = target + self.camera_distance * np.array([0, np.cos(elevation), np.sin(elevation)])
            return Pose.look_at(camera.position or eye, target)
        usual = self.robot.T_flange_hand @ _WRIST_CAMERA if self.mount == "wrist" else Pose.identity()
        eye = np.array(camera.position or usual.translation)
        return Pose.look_at(eye, camera.look_at or eye + usual.rotation[:, 2], -usual.rotation[:, 1])

    def mount_pose(self, joints: np.ndarray) -> Pose:
        if self.mount == "fixed":
            return Pose.identity()
        return self.robot.flange(joints) if self.mount == "wrist" else self.robot.head(joints)

    def camera_pose(self, joints: np.ndarray) -> Pose:
        """The calibrated `T_cell_camera`."""
        return self.mount_pose(joints) @ self.T_mount_camera

    @cached_property
    def views(self) -> tuple[np.ndarray, ...]:
        """The joints to look from: home, then those for looking again."""
        if self.mount == "fixed" or self.cell.robot.home is not None:
            return (self.robot.home,)
        if self.mount == "head":
            return tuple(self.robot.facing(np.zeros(3), turn) for turn in _VIEW_TURNS)
        return tuple(self._wrist_view(turn) for turn in _VIEW_TURNS)

    @cached_property
    def fixtures(self) -> tuple[Obstacle, ...]:
        """The table top, then the cell's obstacles."""
        top = Obstacle(
            name="table", size=(*self.cell.table.size, TABLE_THICKNESS), position=(0, 0, -TABLE_THICKNESS / 2)
        )
        return (top, *self.cell.obstacles)

    @cached_property
    def camera_room(self) -> tuple[Obstacle, ...]:
        """Room for a calibrated fixed camera, and for its stand unless one is listed or the robot is there."""
        if self.mount != "fixed" or self.cell.camera.pose is None:
            return ()
        x, y, z = middle = self.T_mount_camera.apply((0, 0, -_CAMERA_SIDE / 4)).tolist()
        body = Obstacle(name="camera", size=(_CAMERA_SIDE, _CAMERA_SIDE, _CAMERA_SIDE), position=(x, y, z))
        gaps = [np.abs(box.T_cell_box.inverse().apply(middle)) - np.divide(box.size, 2) for box in self.cell.obstacles]
        over_robot = math.dist((x, y), self.robot.T_cell_base.translation[:2]) < _ROBOT_ROOM
        if over_robot or any(gap.max() < _CAMERA_SIDE for gap in gaps):
            return (body,)
        # Beside the table a camera stands on something; over it, it hangs.
        rise = 1.0 if (np.abs((x, y)) < np.divide(self.cell.table.size, 2)).all() else -1.0
        return body, Obstacle(name="stand", size=(_CAMERA_SIDE / 2, _CAMERA_SIDE / 2, 2), position=(x, y, z + rise))

    def surroundings(self, observation: Observation) -> Surroundings:
        """What the observation shows, to ask whether a grasp is reachable and clear."""
        from .motion.surroundings import Surroundings
        from .spaces import frame_of

        return Surroundings(self, frame_of(observation), observation["joints"], observation["gripper_width"].item())

    def _wrist_view(self, turn: float) -> np.ndarray:
        T_camera_hand = self.T_mount_camera.inverse() @ self.robot.T_flange_hand
        towards_robot = Pose.from_rotvec((0, 0, turn)).rotate(self.robot.T_cell_base.translation * (1, 1, 0))
        direction = 0.45 * towards_robot / max(np.linalg.norm(towards_robot), 1e-9) + (0, 0, 0.89)
        for distance in np.arange(self.camera_distance, 0.3, -0.05):
            T_cell_hand = Pose.look_at(distance * direction, (0, 0, 0), -towards_robot) @ T_camera_hand
            if len(solutions := self.robot.inverse(T_cell_hand, self.robot.home)):
                return solutions[0]
        raise InputError("The wrist camera can't be held over the table. Check robot.position, or set robot.home.")
