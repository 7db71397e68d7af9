"""Objects and fixtures in PyBullet, with no robot."""

from __future__ import annotations

import hashlib
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import ConvexHull

from ...assets.convex import convex_parts, mass_properties
from ...assets.folders import cache_folder
from ...assets.objects import ObjectModel
from ...core.bullet import connect
from ...core.files import write_atomically
from ...core.pose import Pose

TIME_STEP = 1 / 240
GRAVITY = 9.81
_HULL_MARGIN = 0.001
"""Bullet wraps every hull in this."""
_ROLLING_FRICTION, _SPINNING_FRICTION = 0.0006, 0.001
_AT_REST = (0.004, 0.06)
"""m/s and rad/s."""


class Client:
    """A PyBullet connection that looks each function up only once."""

    def __init__(self) -> None:
        self._bullet = connect()
        self.close = weakref.finalize(self, _disconnect, self._bullet)

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = value = getattr(self._bullet, name)
        return value


class Bodies:
    """Objects are known by the index that they were added under."""

    TIME_STEP = TIME_STEP

    def __init__(self) -> None:
        self.client = Client()
        self.models: dict[int, ObjectModel] = {}
        self.ids: dict[int, int] = {}

    def clear(self) -> None:
        """Start from nothing: only a new world keeps one episode from leaving a trace in the next."""
        self.client.resetSimulation()
        self.client.setGravity(0, 0, -GRAVITY)
        self.client.setPhysicsEngineParameter(
            fixedTimeStep=TIME_STEP, numSolverIterations=50, deterministicOverlappingPairs=1
        )
        self.models, self.ids = {}, {}

    def add_box(self, size: ArrayLike, T_cell_box: Pose, friction: float) -> int:
        """A fixed box; returns Bullet's id."""
        shape = self.client.createCollisionShape(self.client.GEOM_BOX, halfExtents=np.divide(size, 2))
        body = self.client.createMultiBody(0, shape, -1, *bullet_pose(T_cell_box), useMaximalCoordinates=True)
        self.client.changeDynamics(body, -1, lateralFriction=friction)
        return body

    def add(self, index: int, model: ObjectModel, T_cell_object: Pose, mass: float = 1, friction: float = 1) -> None:
        """`mass` and `friction` multiply the model's own. A mass of 0 pins it."""
        inertial = mass_properties(model)
        shape = self.client.createCollisionShape(self.client.GEOM_MESH, fileName=str(_hull_file(model)))
        pose = bullet_pose(T_cell_object @ inertial.T_object_inertial)
        body = self.client.createMultiBody(inertial.mass * mass, shape, -1, *pose, useMaximalCoordinates=True)
        self.client.changeDynamics(
            body,
            -1,
            mass=inertial.mass * mass,
            localInertiaDiagonal=inertial.inertia * mass,
            lateralFriction=model.friction * friction,
            rollingFriction=_ROLLING_FRICTION,
            spinningFriction=_SPINNING_FRICTION,
            linearDamping=0.04,
            angularDamping=0.1,
        )
        self.models[index], self.ids[index] = model, body

    def remove(self, index: int) -> None:
        self.client.removeBody(self.ids.pop(index))
        del self.models[index]
        self.wake()

    def center(self, index: int) -> np.ndarray:
        """Where the object's centre of mass is."""
        return np.array(self.client.getBasePositionAndOrientation(self.ids[index])[0])

    def poses(self) -> dict[int, Pose]:
        """`T_cell_object` of every object."""
        return self.poses_later()()

    def poses_later(self) -> Callable[[], dict[int, Pose]]:
        """Note the poses now, cheaply, and convert them when asked."""
        states = [(i, self.models[i], self.client.getBasePositionAndOrientation(body)) for i, body in self.ids.items()]
        return lambda: {index: _object_pose(model, *state) for index, model, state in states}

    def velocity(self, index: int) -> np.ndarray:
        """Linear, then angular."""
        return np.ravel(self.client.getBaseVelocity(self.ids[index]))

    def step(self, count: int = 1) -> None:
        for _ in range(count):
            self.client.stepSimulation()

    def settle(self, seconds: float, braked: bool = False) -> None:
        """Step until nothing moves, or for `seconds`. `braked` keeps round things from rolling far."""
        calm = 0
        for _ in range(round(seconds / TIME_STEP / 12)):
            self.step(12)
            velocities = np.reshape([self.velocity(index) for index in self.ids], (-1, 2, 3))
            calm = calm + 1 if (np.linalg.norm(velocities, axis=2) < _AT_REST).all() else 0
            if calm == 2:
                return
            for body, (linear, angular) in zip(self.ids.values(), velocities, strict=True) if braked else ():
                self.client.resetBaseVelocity(body, linear * (0.4, 0.4, 1), angular * 0.4)

    def sleep(self) -> None:
        """Stop simulating the objects until something comes near them."""
        self._set_activation(self.client.ACTIVATION_STATE_ENABLE_SLEEPING | self.client.ACTIVATION_STATE_SLEEP)

    def wake(self) -> None:
        self._set_activation(self.client.ACTIVATION_STATE_DISABLE_SLEEPING | self.client.ACTIVATION_STATE_WAKE_UP)

    def _set_activation(self, state: int) -> None:
        for body in self.ids.values():
            self.client.changeDynamics(body, -1, activationState=state)


def bullet_pose(pose: Pose) -> tuple[list[float], list[float]]:
    return pose.translation.tolist(), pose.as_quaternion_xyzw().tolist()


def _object_pose(model: ObjectModel, position: ArrayLike, quaternion: ArrayLike) -> Pose:
    return Pose.from_quaternion_xyzw(quaternion, position) @ mass_properties(model).T_object_inertial.inverse()


def _disconnect(bullet: Any) -> None:
    with suppress(Exception):
        bullet.disconnect()


@lru_cache(maxsize=256)
def _hull_file(model: ObjectModel) -> Path:
    """Bullet takes an object of several hulls only as an OBJ file. It is in the inertial frame."""
    T_inertial_object, lines, count = mass_properties(model).T_object_inertial.inverse(), [], 1
    for index, part in enumerate(convex_parts(model)):
        points = _inset(T_inertial_object.apply(part))
        faces = ConvexHull(points, qhull_options="QJ").simplices + count
        lines += [f"o part{index}", *("v {:.6f} {:.6f} {:.6f}".format(*point) for point in points)]
        lines += ["f {} {} {}".format(*face) for face in faces]
        count += len(points)
    text = "\n".join(lines) + "\n"
    path = cache_folder() / "hulls" / f"{hashlib.sha256(text.encode()).hexdigest()[:24]}.obj"
    write_atomically(path, text)
    return path


def _inset(points: np.ndarray) -> np.ndarray:
    """Shrink a hull along its principal axes by Bullet's margin."""
    axes = np.linalg.eigh(np.cov(points.T))[1]
    along = points @ axes
    middle, half = (along.max(axis=0) + along.min(axis=0)) / 2, np.maximum(np.ptp(along, axis=0) / 2, 1e-6)
    return (middle + (along - middle) * np.maximum(1 - _HULL_MARGIN / half, 0.2)) @ axes.T
