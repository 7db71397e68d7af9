"""Choosing the drivers for a cell. Nothing connects until it is used."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.pose import Pose
from ..envs.setup import Setup
from .drivers.interfaces import Arm, Camera, Gripper, Guards
from .drivers.robotiq import RobotiqGripper
from .drivers.ur import Tool, UrArm
from .emulators.remote import Remote
from .emulators.stand_in import EmulatedOperator
from .operators import ConsoleOperator, Operator
from .settings import RealSettings

if TYPE_CHECKING:
    from .drivers.hsr import HsrArm, HsrSession


@dataclass
class Devices:
    setup: Setup

    @cached_property
    def settings(self) -> RealSettings:
        return RealSettings.of(self.setup.cell)

    @property
    def is_hsr(self) -> bool:
        return self.setup.robot.name == "hsr"

    @cached_property
    def arm(self) -> Arm:
        settings, robot = self.settings, self.setup.robot
        if self.is_hsr:
            return self._hsr_arm
        fingertips = Pose.from_translation((0, 0, robot.gripper.reach(0.0)))
        tool = Tool(robot.T_flange_hand @ fingertips, settings.tool_mass or robot.gripper.mass, settings.tool_centre)
        return UrArm(settings.required_address(), robot, tool, self._guards(0.5, 60))

    @cached_property
    def gripper(self) -> Gripper:
        if self.is_hsr:
            from .drivers.hsr_hand import HsrHand

            return HsrHand(self._hsr_session)
        settings, speed = self.settings, self.setup.cell.gripper.speed
        return RobotiqGripper(settings.required_address(), speed, settings.link_timeout, settings.gripper_counts)

    @cached_property
    def camera(self) -> Camera:
        settings, size = self.settings, (self.setup.intrinsics.width, self.setup.intrinsics.height)
        if self.is_hsr and settings.realsense is None:
            from .drivers.head_camera import HeadCamera

            return HeadCamera(self._hsr_session, settings.camera_timeout)
        if self.emulator:
            from .emulators.software_camera import EmulatedRealSense

            return EmulatedRealSense(self.emulator, size, settings.camera_timeout)
        from .drivers.realsense import RealSense

        return RealSense(settings.realsense or "any", size, settings.camera_timeout)

    @cached_property
    def emulator(self) -> Remote | None:
        key = self.settings.emulator_key
        return Remote(self.settings.required_address(), key) if key else None

    def operator(self) -> Operator:
        if self.emulator is None:
            return ConsoleOperator()
        return EmulatedOperator(
            self.emulator, self.setup.objects, None if self.settings.unattended else ConsoleOperator()
        )

    def park(self, operator: Operator) -> None:
        """Tie a mobile base's odometry, which starts anywhere, to the cell."""
        if self.is_hsr:
            operator.park()
            self._hsr_arm.mark_parked()

    def close(self) -> None:
        """The arm stops first."""
        for name in ("arm", "gripper", "camera", "emulator"):
            if device := vars(self).get(name):
                device.close()

    def _guards(self, usual_watchdog: float, usual_force: float) -> Guards:
        settings = self.settings
        return Guards(settings.link_timeout, settings.watchdog or usual_watchdog, settings.contact_force or usual_force)

    @cached_property
    def _hsr_arm(self) -> "HsrArm":
        from .drivers.hsr import HsrArm

        return HsrArm(self._hsr_session, self._guards(1, 30))

    @cached_property
    def _hsr_session(self) -> "HsrSession":
        from .drivers.hsr_session import HsrSession
        from .drivers.rosbridge import RosLink

        settings, address = self.settings, self.settings.required_address()
        if settings.ros is None:
            raise InputError("The cell file's [real] table must say which ROS the HSR runs: ros = 1 or ros = 2.")
        usual_namespace = "/hsrb" if settings.ros == 1 else ""
        namespace = usual_namespace if settings.namespace is None else settings.namespace
        connect = partial(RosLink, address, settings.port, settings.ros, namespace, settings.link_timeout)
        return HsrSession(connect, settings.link_timeout)
