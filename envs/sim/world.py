"""The cell in PyBullet: fixtures, objects and a robot under motor control."""

from math import hypot

import numpy as np

from ...core.pose import Pose
from ..setup import Setup
from .bodies import Bodies
from .fingers import Fingers
from .multibody import add_robot, arm_chain

_ARM_GAIN = 0.6
_FLOOR_SIZE = (20, 20, 0.2)


class World(Bodies):
    def __init__(self, setup: Setup) -> None:
        super().__init__()
        self.setup, self.robot = setup, setup.robot
        self._driven = [self.robot.links[link].joint for link in arm_chain(self.robot)]
        self._motors = list(range(len(self._driven)))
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
        self.fingers = Fingers(self.client, self.robot_id, len(self._driven), self.robot.gripper)
        self.teleport(self.setup.views[0], self.robot.gripper.max_opening)

    def teleport(self, joints: np.ndarray, width: float | None = None) -> None:
        for motor, joint in enumerate(self._driven):
            self.client.resetJointState(self.robot_id, motor, joints[joint], 0)
        self.drive(joints)
        if width is not None:
            self.fingers.teleport(width)
            self.command_gripper(width, self.setup.grip_force)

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
        self.fingers.update()

    def step(self, count: int = 1) -> None:
        super().step(count)
        self.fingers.update()

    def joints(self) -> np.ndarray:
        joints = self._targets.copy()
        joints[self._driven] = [state[0] for state in self.client.getJointStates(self.robot_id, self._motors)]
        return joints

    def command_gripper(self, width: float, force: float, speed: float | None = None) -> None:
        self.fingers.command(width, force, speed or self.setup.cell.gripper.speed)

    def gripper_width(self) -> float:
        return self.fingers.width()

    def gripper_moving(self) -> bool:
        return self.fingers.moving()

    def held(self) -> set[int]:
        """The objects that are squeezed: both fingers press on something, and they on these."""
        return self._indices(self.fingers.squeezed())

    def contacts(self) -> tuple[set[int], float]:
        """The objects that the robot touches, and the net force on it, in which a grip's two sides cancel."""
        bodies, x, y, z = set(), 0.0, 0.0, 0.0
        for _, _, body, _, _, _, _, normal, _, force, *_ in self.client.getContactPoints(self.robot_id):
            if force > 0:
                bodies.add(body)
                x, y, z = x + force * normal[0], y + force * normal[1], z + force * normal[2]
        return self._indices(bodies), hypot(x, y, z)

    def overlap(self, index: int) -> float:
        """How deep the object is in anything else."""
        return -min((point[8] for point in self.client.getContactPoints(self.ids[index])), default=0.0)

    def supported(self, index: int) -> bool:
        """Whether the object touches the table or an obstacle."""
        points = self.client.getContactPoints(self.ids[index])
        return any(point[2] in self.fixtures and point[8] < 0.001 for point in points)

    def _indices(self, bodies: set[int]) -> set[int]:
        return {index for index, body in self.ids.items() if body in bodies} if bodies else set()

    def _set_motors(self, targets: list[float]) -> None:
        self.client.setJointMotorControlArray(
            self.robot_id, self._motors, self.client.POSITION_CONTROL, targets, **self._motor_settings
        )
