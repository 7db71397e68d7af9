"""The gripper's motors in PyBullet.

Bullet's iterative solver passes only so much force through a light body in one step, and heavy, strong fingers would
close right through it. So while they squeeze an object, the fingers take on its mass, and push with no more than
200 times its weight.
"""

from ...assets.robots import Gripper
from .bodies import GRAVITY, Client
from .multibody import FINGER_MASS

MAX_FORCE_IN_WEIGHTS = 200
_SQUEEZING_SPEED = 0.3
"""The motors' target while they squeeze. It is never reached, but makes them push with all their force."""
_CARRIAGE_FORCE = 500.0
_STILL = 3e-5
_STALLED_UPDATES = 3


class Fingers:
    def __init__(self, client: Client, body: int, carriage: int, gripper: Gripper) -> None:
        self._client, self._body, self._gripper = client, body, gripper
        self._carriage, self._joints = carriage, (carriage + 1, carriage + 2)
        self._target, self._force, self._speed = 0.0, 0.0, 0.0
        self._squeezed_mass: float | None = None
        self._last_width, self._stalls = -1.0, 0

    def teleport(self, width: float) -> None:
        self._client.resetJointState(self._body, self._carriage, self._gripper.reach(width), 0)
        for joint in self._joints:
            self._client.resetJointState(self._body, joint, width / 2, 0)

    def command(self, width: float, force: float, speed: float) -> None:
        """`force` is each pad's; `speed` is the gap's."""
        self._target, self._force, self._speed, self._last_width = width, force, speed, -1.0
        self.update()
        self._drive()

    def width(self) -> float:
        first, second = self._client.getJointStates(self._body, self._joints)
        return max(first[0] + second[0], 0.0)

    def moving(self) -> bool:
        """False once the fingers have arrived, or have stood still for a few updates."""
        return self._stalls < _STALLED_UPDATES and abs(self.width() - self._target) > 2e-4

    def squeezed(self) -> set[int]:
        """Bullet's ids of the bodies that the fingers press on, if both do."""
        first, second = (
            {point[2] for point in self._client.getContactPoints(self._body, -1, joint) if point[9] > 0}
            for joint in self._joints
        )
        return first | second if first and second else set()

    def update(self) -> None:
        """Call it every few steps."""
        width = self.width()
        if abs(width - self._last_width) < _STILL:
            self._stalls += 1
            return
        self._last_width, self._stalls = width, 0
        self._set_motor(self._carriage, float(self._gripper.reach(width)), force=_CARRIAGE_FORCE, positionGain=0.3)
        bodies = self.squeezed() if self._target < width else ()
        mass = min(filter(None, (self._client.getDynamicsInfo(body, -1)[0] for body in bodies)), default=None)
        if mass != self._squeezed_mass:
            self._squeezed_mass = mass
            for joint in self._joints:
                self._client.changeDynamics(self._body, joint, mass=min(mass or FINGER_MASS, FINGER_MASS))
            self._drive()

    def _drive(self) -> None:
        force, speed = self._force, self._speed / 2
        if self._squeezed_mass is not None:
            force, speed = min(force, MAX_FORCE_IN_WEIGHTS * self._squeezed_mass * GRAVITY), _SQUEEZING_SPEED
        for joint in self._joints:
            self._set_motor(joint, self._target / 2, force=force, positionGain=0.5, maxVelocity=speed)

    def _set_motor(self, joint: int, position: float, **settings: float) -> None:
        self._client.setJointMotorControl2(self._body, joint, self._client.POSITION_CONTROL, position, **settings)
