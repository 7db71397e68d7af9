"""The real robot as a `Backend`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, replace

import numpy as np

from ..core.errors import InputError
from ..core.frame import Frame
from ..envs.motion.gate import UnsafeMotion
from ..envs.motion.trajectory import Trajectory
from .devices import Devices
from .drivers.interfaces import Collision, RobotFault
from .frame_log import FrameLog
from .operators import Operator

_DRIFT_WHILE_CAPTURING = 0.003
_INTRINSICS_TOLERANCE = 2.0
"""Pixels. Two cameras of one model differ by more."""


class RealBackend:
    """It can always be read. It moves only between `enable` and the next fault or `stop`."""

    def __init__(self, devices: Devices, operator: Operator, log: FrameLog | None = None) -> None:
        self.devices, self.operator, self.enabled = devices, operator, False
        self._setup, self._log = devices.setup, log
        self._offsets = calibrated_offsets(devices)

    def check(self) -> None:
        """Raise what would keep the robot from working, without moving it."""
        self.devices.arm.check()
        self.devices.gripper.check()
        self.look()

    def enable(self) -> None:
        with self._stopping_on_error():
            self.devices.arm.enable()
            self.devices.gripper.enable()
        self.enabled = True

    def capture(self) -> Frame:
        frame = self.look()
        if self._log:
            self._log.add(frame)
        return frame

    def look(self) -> Frame:
        """A frame that is not saved."""
        with self._stopping_on_error():
            before = self.joints()
            frame = self.devices.camera.capture()
            joints = self.joints()
            if self._setup.mount != "fixed" and np.abs(joints - before).max() > _DRIFT_WHILE_CAPTURING:
                raise RobotFault("The robot moved while its camera took a frame. Is another program controlling it?")
            if (
                np.abs(np.subtract(astuple(frame.intrinsics), astuple(self._setup.intrinsics))).max()
                > _INTRINSICS_TOLERANCE
            ):
                raise RobotFault(
                    f"This is not the camera that was calibrated: it has {frame.intrinsics}. Run `graspgym calibrate`."
                )
        return replace(frame, T_cell_camera=self._setup.camera_pose(joints))

    def joints(self) -> np.ndarray:
        with self._stopping_on_error():
            return self.devices.arm.joints() + self._offsets

    def gripper_width(self) -> float:
        with self._stopping_on_error():
            return self.devices.gripper.width()

    def holding(self) -> bool:
        with self._stopping_on_error():
            return self.devices.gripper.holding()

    def follow(self, trajectory: Trajectory) -> None:
        """A collision is the trial's failure and not the run's, if the operator lets the robot go on."""
        try:
            with self._moving():
                self.devices.gripper.check()
                self.devices.arm.follow(replace(trajectory, joints=trajectory.joints - self._offsets))
        except Collision as collision:
            self.operator.allow_motion(f"{collision} If you go on, the hand backs away.")
            self.enable()
            raise UnsafeMotion("collision", str(collision)) from collision

    def grip(self, width: float, force: float) -> None:
        with self._moving():
            # The 2F-85 knows nothing of the arm's stops, and would open during one.
            self.devices.arm.wait(0)
            self.devices.gripper.move(width, force)

    def wait(self, seconds: float) -> None:
        with self._stopping_on_error():
            self.devices.arm.wait(seconds)

    def stop(self) -> None:
        self.enabled = False
        self.devices.arm.stop()

    def close(self) -> None:
        self.enabled = False
        self.devices.close()

    @contextmanager
    def _moving(self) -> Iterator[None]:
        if not self.enabled:
            raise RobotFault("The robot is stopped, and stays so until the operator confirms at the next reset.")
        with self._stopping_on_error():
            yield

    @contextmanager
    def _stopping_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.stop()
            raise


def calibrated_offsets(devices: Devices) -> np.ndarray:
    """The joints' offsets. Raises unless the cell holds a calibration for this robot and camera mount."""
    setup, calibration = devices.setup, devices.settings.calibration
    joints = len(setup.robot.home)
    if calibration is None or setup.cell.camera.pose is None:
        raise InputError("The cell file holds no calibration. Run `graspgym calibrate --config CELL.toml` first.")
    if (calibration.robot, calibration.mount) != (setup.robot.name, setup.mount):
        raise InputError(
            f"The cell file was calibrated for the {calibration.robot} with a {calibration.mount} camera, "
            f"not the {setup.robot.name} with a {setup.mount} one. Run `graspgym calibrate`."
        )
    if len(calibration.joint_offsets) not in (0, joints):
        raise InputError(f"The cell file's real.calibration.joint_offsets needs {joints} values.")
    return np.array(calibration.joint_offsets or np.zeros(joints))
