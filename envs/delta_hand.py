"""Small steps of a hand that points down, within the cell's limits."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from math import atan2, cos, dist, hypot, pi, sin

import numpy as np

from ..assets.objects import ObjectModel
from ..core.errors import InputError
from ..core.pose import Pose
from .motion.collision import Checker, body_of
from .sim.world import World

SUBSTEPS = 10
PERIOD = SUBSTEPS * World.TIME_STEP
MAX_PUSH = 50.0
"""Newtons at which the hand gives way."""

Place = tuple[float, float, float, float]
"""x, y and z of the fingertips once closed, and the yaw of the closing direction."""

_STILL: Place = (0.0, 0.0, 0.0, 0.0)
_SHARES = np.arange(1, SUBSTEPS + 1)[:, None] / SUBSTEPS
_WATCHED_STEPS = 2
_TABLE_CLEARANCE, _BLOCKED_REACH = 0.002, 0.003
_FREE_MARGIN, _WIDTH_STEP = 0.02, 0.02


class DeltaHand:
    """A step is cut short where it would break a limit, hit the cell or the robot itself, or push too hard.

    Objects are not avoided: touching them is the point.
    """

    def __init__(self, world: World) -> None:
        self._world, self._robot, self._settings = world, world.robot, world.setup.cell.gripper
        limits, gripper = world.setup.cell.limits, world.robot.gripper
        self.stride, self._stride_change = limits.tool_speed * PERIOD, limits.tool_acceleration * PERIOD**2
        self.turn, self._turn_change = limits.joint_speed * PERIOD, limits.joint_acceleration * PERIOD**2
        self._joint_strides = np.minimum(self._robot.speeds, limits.joint_speed) * PERIOD
        self._tips = float(gripper.reach(0.0)) + gripper.pad_length / 2
        self._cell = Checker(body_of(world.setup), width=gripper.max_opening)
        self._resting: Callable[[int], Checker] | None = None
        self._states: list[tuple] = []
        self._blocked: tuple[Place, Place] | None = None
        """Where the hand last gave way, and in which step. Near there, it does not push that way again."""
        self.place = self.last_step = _STILL
        self.joints, self.width = self._robot.home, gripper.max_opening

    def start(self, point: np.ndarray, target: np.ndarray) -> None:
        """Put the open hand at `point` at once. A mobile robot stands where it can reach `target` too."""
        over_target = np.append(target[:2], point[2])
        starts = [start for share in (0.0, 0.3, 0.6) for start in self._postures(point + share * (over_target - point))]
        if not starts:
            raise InputError("The hand can't be held over the middle of the table. Check robot.position.")
        self.place, self.joints = next((start for start in starts if self._reaches(start[1], target)), starts[0])
        self.last_step, self._blocked, self.width = _STILL, None, self._robot.gripper.max_opening
        self._world.teleport(self.joints, self.width)
        self._states, self._resting = self._object_states(), self._around_objects()

    def step(self, action: list[float]) -> None:
        """Move for `PERIOD`. The five numbers, from −1 to 1, are shares of the greatest step in x, y, z, yaw, width."""
        step = self._within_limits(action)
        if self._blocked is not None and dist(self._blocked[0][:3], self.place[:3]) < _BLOCKED_REACH:
            step = _STILL if np.dot(step[:3], self._blocked[1][:3]) > 0 else step
        width = min(max(self.width + action[4] * self._settings.speed * PERIOD, 0.0), self._robot.gripper.max_opening)
        goal, share = self._joints_after(step)
        free = self._resting is not None and not self._resting(round(width / _WIDTH_STEP)).faults(goal)[0]
        if not free and self._cell.faults(goal)[0]:
            goal, share = self.joints, 0.0
        (x, y, z, yaw), (dx, dy, dz, turn) = self.place, step
        self.last_step = dx, dy, dz, turn = share * dx, share * dy, share * dz, share * turn
        self.place = x + dx, y + dy, z + dz, yaw + turn
        if free:
            # With every object at rest and well clear, physics would only move the robot to where it was sent.
            self._world.teleport(goal, width)
            self.joints, self.width = goal, width
        else:
            self._simulate(goal, width)

    def _postures(self, point: np.ndarray) -> list[tuple[Place, np.ndarray]]:
        x, y, z = point.tolist()
        postures = self._robot.inverse(Pose(self._pose((x, y, z, 0.0))[0]), self._robot.home)
        return [((x, y, z, 0.0), joints) for joints in postures if not self._cell.faults(joints)[0]]

    def _reaches(self, joints: np.ndarray, target: np.ndarray) -> bool:
        goal = self._robot.follow(self._pose((target[0], target[1], target[2], 0.0)), joints)
        return goal is not None and not replace(self._cell, extra_margin=_FREE_MARGIN).faults(goal)[0]

    def _within_limits(self, action: list[float]) -> Place:
        x, y, z, turn = self.last_step
        scale = self.stride / max(1.0, hypot(*action[:3]))
        change = action[0] * scale - x, action[1] * scale - y, action[2] * scale - z
        eased = self._stride_change / max(self._stride_change, hypot(*change))
        turn += min(max(action[3] * self.turn - turn, -self._turn_change), self._turn_change)
        return (
            x + eased * change[0],
            y + eased * change[1],
            max(z + eased * change[2], _TABLE_CLEARANCE - self.place[2]),
            turn,
        )

    def _joints_after(self, step: Place) -> tuple[np.ndarray, float]:
        """Where the joints go, and the share of the step that their speed limits allow."""
        (x, y, z, yaw), (dx, dy, dz, turn) = self.place, step
        for share in (1.0, 0.7, 0.3):
            pose = self._pose((x + share * dx, y + share * dy, z + share * dz, yaw + share * turn))
            goal = self._robot.follow(pose, self.joints)
            if goal is not None and (np.abs(goal[0] - self.joints) <= self._joint_strides).all():
                return goal[0], share
        return self.joints, 0.0

    def _simulate(self, goal: np.ndarray, width: float) -> None:
        world, path = self._world, self.joints + _SHARES * (goal - self.joints)
        world.command_gripper(width, world.setup.grip_force)
        self.joints = goal
        for done in range(_WATCHED_STEPS, SUBSTEPS + 1, _WATCHED_STEPS):
            world.track(path[done - _WATCHED_STEPS : done])
            if world.contacts()[1] > MAX_PUSH:
                self._yield(SUBSTEPS - done)
                break
        self.width = world.gripper_width()
        self._note_objects()

    def _yield(self, substeps: int) -> None:
        """Stop where the arm really is, which ends the push."""
        self.joints = self._world.joints()
        self._world.drive(self.joints)
        self._world.step(substeps)
        hand = self._robot.hand(self.joints)
        (x, y, z), closing = hand.translation.tolist(), hand.rotation[:, 1]
        self.place = x, y, z - self._tips, atan2(closing[1], closing[0])
        self._blocked, self.last_step = (self.place, self.last_step), _STILL

    def _note_objects(self) -> None:
        before, self._states = self._states, self._object_states()
        if before == self._states and self._resting is not None:
            return
        calm = before == self._states or np.abs(np.subtract(before, self._states)).max() < 1e-5
        self._resting = self._around_objects() if calm and not self._world.contacts()[0] else None

    def _object_states(self) -> list[tuple]:
        return [sum(self._world.client.getBasePositionAndOrientation(body), ()) for body in self._world.ids.values()]

    def _around_objects(self) -> Callable[[int], Checker]:
        """Put the objects to sleep, and return for each step of width what tells when the robot comes near them."""
        self._world.sleep()
        clouds = [pose.apply(_surface(self._world.models[index])) for index, pose in self._world.poses().items()]
        near = replace(self._cell, extra_margin=_FREE_MARGIN).with_points(np.concatenate(clouds))
        return cache(lambda steps: replace(near, width=steps * _WIDTH_STEP))

    def _pose(self, place: Place) -> np.ndarray:
        x, y, z, yaw = place
        c, s = cos(yaw + pi / 2), sin(yaw + pi / 2)
        return np.array([[[c, s, 0, x], [s, -c, 0, y], [0, 0, -1, z + self._tips], [0, 0, 0, 1]]])


@lru_cache(maxsize=256)
def _surface(model: ObjectModel) -> np.ndarray:
    """Points about a centimetre apart."""
    mesh = model.simplified(4000)
    return mesh.sample(100 + int(mesh.area * 1e4), np.random.default_rng(0)).points
