"""The cell in PyBullet: fixtures, objects and a robot under motor control."""

from collections.abc import Iterable

import numpy as np

from ...core.pose import Pose
from ..setup import Setup
from .bodies import TIME_STEP, Bodies
from .multibody import add_robot, arm_chain

_ARM_GAIN = 0.6
_CARRIAGE_FORCE = 500.0
_STILL = 0.002
"""m/s, of a finger."""
_FLOOR_SIZE = (20, 20, 0.2)


class World(Bodies):
    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup, self.robot = setup, setup.robot
        self._driven = [self.robot.links[link].joint for link in arm_chain(self.robot)]
        self._motors = list(range(len(self._driven)))
        self._carriage, *self._fingers = range(len(self._driven), len(self._driven) + 3)
        self._motor_settings = {
            "forces": [self.robot.joints[joint].effort for joint in self._driven],
            "positionGains": [_ARM_GAIN] * len(self._driven),
        }
        self.reset()

    def reset(self) -> None:
        """An empty table, and the robot at home with its hand open."""
        self.clear()
        cell = self.setup.cell
        self.fixtures = [self.add_box(box.size, box.T_cell_box, cell.table.friction) for box in self.setup.fixtures]
        self.add_box(_FLOOR_SIZE, Pose.from_translation((0, 0, -cell.table.height - _FLOOR_SIZE[2] / 2)), 1.0)
        self.robot_id = add_robot(self.client, self.robot, cell.gripper.friction)
        self.teleport(self.setup.views[0], self.robot.gripper.max_opening)

    def teleport(self, joints: np.ndarray, width: float | None = None) -> None:
        for motor, joint in enumerate(self._driven):
            self.client.resetJointState(self.robot_id, motor, joints[joint], 0)
        self.drive(joints)
        if width is not None:
            self.client.resetJointState(self.robot_id, self._carriage, self.robot.gripper.reach(width), 0)
            for finger in self._fingers:
                self.client.resetJointState(self.robot_id, finger, width / 2, 0)
            self.command_gripper(width, self.setup.cell.gripper.force)

    def drive(self, joints: np.ndarray) -> None:
        """Set the motors' targets. Joints off the arm, such as a head's, are not simulated, and get there at once."""
        self._targets = np.array(joints, dtype=float)
        self._set_motors(self._targets[self._driven].tolist())

    def track(self, path: np.ndarray) -> None:
        """Step once for each row of joints."""
        for targets in path[:, self._driven].tolist():
            self._set_motors(targets)
            self.client.stepSimulation()
        self._targets = path[-1].copy()
        self._advance_fingers()

    def step(self, count: int = 1) -> None:
        super().step(count)
        self._advance_fingers()

    def joints(self) -> np.ndarray:
        joints = self._targets.copy()
        joints[self._driven] = [state[0] for state in self.client.getJointStates(self.robot_id, self._motors)]
        return joints

    def command_gripper(self, width: float, force: float, speed: float | None = None) -> None:
        """Each pad pushes with `force` at most."""
        speed = speed or self.setup.cell.gripper.speed
        self._carried_width = -1.0
        for finger in self._fingers:
            self.client.setJointMotorControl2(
                self.robot_id,
                finger,
                self.client.POSITION_CONTROL,
                width / 2,
                force=force,
                positionGain=0.5,
                maxVelocity=speed / 2,
            )
        self._commanded_width, self._stalls = width, 0
        self._advance_fingers()

    def gripper_width(self) -> float:
        first, second = self.client.getJointStates(self.robot_id, self._fingers)
        return max(first[0] + second[0], 0.0)

    def gripper_moving(self) -> bool:
        """False once the fingers have arrived, or have stood still for a few steps."""
        return self._stalls < 3 and abs(self.gripper_width() - self._commanded_width) > 2e-4

    def contacts(self) -> tuple[set[int], float]:
        """The objects that the robot touches, and the net force on it, in which a grip's two sides cancel."""
        points = [point for point in self.client.getContactPoints(self.robot_id) if point[9] > 0]
        if not points:
            return set(), 0.0
        force = np.array([point[9] for point in points]) @ np.array([point[7] for point in points])
        return self._indices(point[2] for point in points), float(np.sqrt(force @ force))

    def held(self) -> set[int]:
        """The objects that are squeezed: both fingers press on something, and they on these."""
        touched = [
            self._indices(point[2] for point in self.client.getContactPoints(self.robot_id, -1, finger) if point[9] > 0)
            for finger in self._fingers
        ]
        return touched[0] | touched[1] if all(touched) else set()

    def supported(self, index: int) -> bool:
        """Whether the object touches the table or an obstacle."""
        points = self.client.getContactPoints(self.ids[index])
        return any(point[2] in self.fixtures and point[8] < 0.001 for point in points)

    def _indices(self, bodies: Iterable[int]) -> set[int]:
        found = set(bodies)
        return {index for index, body in self.ids.items() if body in found}

    def _set_motors(self, targets: list[float]) -> None:
        self.client.setJointMotorControlArray(
            self.robot_id, self._motors, self.client.POSITION_CONTROL, targets, **self._motor_settings
        )

    def _advance_fingers(self) -> None:
        width = self.gripper_width()
        if abs(width - self._carried_width) < _STILL * TIME_STEP * 4:
            self._stalls += 1
            return
        self._carried_width, self._stalls = width, 0
        reach = float(self.robot.gripper.reach(width))
        self.client.setJointMotorControl2(
            self.robot_id, self._carriage, self.client.POSITION_CONTROL, reach, force=_CARRIAGE_FORCE, positionGain=0.3
        )
