"""The backend protocol on the PyBullet world."""

import numpy as np

from ...core.frame import Frame
from ..motion.gate import UnsafeMotion
from ..motion.trajectory import Trajectory
from .bodies import TIME_STEP
from .camera import SimCamera, Snapshot
from .world import World

PROTECTIVE_FORCE = 150.0
"""The arm stops when it pushes this hard, as a UR does by default."""
_JAMMED = 0.002
_WATCH_STEPS = 12
_MAX_SNAPSHOTS = 2000


class SimBackend:
    def __init__(self, world: World, camera: SimCamera) -> None:
        self._world, self._camera = world, camera
        self._stopped = False
        self.clear_records()

    def clear_records(self) -> None:
        self.touched: set[int] = set()
        """The objects that the robot has touched."""
        self.snapshots: list[Snapshot] = []
        self.centers_before_grip: dict[int, np.ndarray] = {}
        self.squeezed: set[int] = set()
        """What was between the fingers at any time during their last move."""

    def capture(self) -> Frame:
        return self._camera.capture()

    def joints(self) -> np.ndarray:
        return self._world.joints()

    def gripper_width(self) -> float:
        return self._world.gripper_width()

    def follow(self, trajectory: Trajectory) -> None:
        steps = max(1, round(trajectory.duration / TIME_STEP))
        # A few more steps let the motors catch up, unless the move does not end at rest.
        path = trajectory.at(np.arange(1, steps + 1 + 3 * (len(trajectory.times) > 2)) * trajectory.duration / steps)
        self._stopped, gripping, pushes, start = False, bool(self._world.held()), 0, 0
        while start < len(path) and not self._stopped:
            # An open hand on its way in is watched closely.
            count = 2 if trajectory.straight and not gripping else _WATCH_STEPS
            self._world.track(path[start : start + count])
            start += count
            touched, force = self._watch(start % _WATCH_STEPS == 0)
            pushes = pushes + 1 if force > PROTECTIVE_FORCE else 0
            # The solver lets a light object sink before the force has built up.
            if pushes == 2 or (not gripping and any(self._world.overlap(index) > _JAMMED for index in touched)):
                self.stop()
                raise UnsafeMotion("collision", "The arm ran into something and stopped.")

    def grip(self, width: float, force: float) -> None:
        world = self._world
        self.centers_before_grip, self.squeezed = {index: world.center(index) for index in world.ids}, set()
        world.command_gripper(width, force)
        longest = 0.5 + world.robot.gripper.max_opening / world.setup.cell.gripper.speed
        for count in range(round(longest / TIME_STEP / 4)):
            if not world.gripper_moving():
                return
            world.step(4)
            self.squeezed |= world.held()
            if count % 3 == 0:
                self._watch()

    def wait(self, seconds: float) -> None:
        steps = round(seconds / TIME_STEP)
        for start in range(0, steps, _WATCH_STEPS):
            self._world.step(min(_WATCH_STEPS, steps - start))
            self._watch()

    def stop(self) -> None:
        self._stopped = True
        self._world.teleport(self._world.joints())

    def close(self) -> None:
        self._world.client.close()

    def _watch(self, record: bool = True) -> tuple[set[int], float]:
        touched, force = self._world.contacts()
        self.touched |= touched
        if record and len(self.snapshots) < _MAX_SNAPSHOTS:
            self.snapshots.append(Snapshot.of(self._world))
        return touched, force
