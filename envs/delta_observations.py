"""What a policy sees under low-level control: the camera's images, or the simulator's true state."""

from collections.abc import Mapping
from functools import lru_cache
from math import cos, dist, sin

import numpy as np
from gymnasium import spaces

from ..assets.convex import mass_properties
from ..assets.objects import ObjectModel
from ..core.camera import Intrinsics
from ..core.errors import InputError
from .delta_hand import DeltaHand
from .sim.simulation import Simulation
from .sim.world import World
from .spaces import MAX_DEPTH

Centers = Mapping[int, tuple[float, float, float]]

NEIGHBOURS = 4
_UNIT = 0.1
"""Lengths are given in this many metres, so that every number is of order one."""
_BOUND = 100.0
_HAND_SIZE = 10
_ORIGIN = (0, 0, 0)


class StateObserver:
    """Privileged: a real cell has no such sensor."""

    def __init__(self, world: World, hand: DeltaHand) -> None:
        self._world, self._hand = world, hand
        self.space = spaces.Box(-_BOUND, _BOUND, (_HAND_SIZE + 8 + 3 * (1 + NEIGHBOURS),), np.float32)

    def observe(self, wanted: Mapping[str, int], centers: Centers, target: int, held: bool, risen: float) -> np.ndarray:
        x, y, z, _ = self._hand.place
        others = sorted((c for index, c in centers.items() if index != target), key=lambda c: dist(c, (x, y, z)))
        offsets = [
            (value - own) / _UNIT
            for c in (centers[target], *others[:NEIGHBOURS])
            for value, own in zip(c, (x, y, z), strict=True)
        ]
        values = [*hand_state(self._hand), float(held), risen / _UNIT, *self._shape(target), *offsets]
        return np.array(values + [0.0] * (3 * (NEIGHBOURS + 1) - len(offsets)), np.float32)

    def _shape(self, target: int) -> list[float]:
        """The box with the target's inertia, as a symmetric matrix of half sizes in the hand's yawed frame.

        Unlike a rotation, it is the same for poses that a symmetry makes alike.
        """
        world, yaw = self._world, self._hand.place[3]
        orientation = world.client.getBasePositionAndOrientation(world.ids[target])[1]
        unyawed = world.client.multiplyTransforms(_ORIGIN, (0, 0, -sin(yaw / 2), cos(yaw / 2)), _ORIGIN, orientation)[1]
        axes = np.array(world.client.getMatrixFromQuaternion(unyawed)).reshape(3, 3)
        (xx, xy, xz), (_, yy, yz), (_, _, zz) = ((axes * _half_sizes(world.models[target])) @ axes.T).tolist()
        return [xx, yy, zz, xy, xz, yz]


class ImageObserver:
    """The cell's camera at a small size, with its width of view and its noise."""

    def __init__(self, simulation: Simulation, hand: DeltaHand, size: int | tuple[int, int]) -> None:
        width, height = (size, size) if isinstance(size, int) else size
        if not 16 <= min(width, height) <= max(width, height) <= 4096:
            raise InputError(f"image_size is a side, or a width and height, from 16 to 4096 pixels; got {size}.")
        self._camera, self._hand, setup = simulation.camera, hand, simulation.world.setup
        self._names = list(setup.objects)
        scaled = setup.intrinsics.resized(width, round(setup.intrinsics.height * width / setup.intrinsics.width))
        self.intrinsics: Intrinsics = scaled.cropped(0, (scaled.height - height) / 2, width, height)
        self.space = spaces.Dict(
            color=spaces.Box(0, 255, (height, width, 3), np.uint8),
            depth=spaces.Box(0, MAX_DEPTH, (height, width), np.float32),
            hand=spaces.Box(-_BOUND, _BOUND, (_HAND_SIZE,), np.float32),
            wanted=spaces.Box(0, 255, (len(self._names),), np.int64),
        )

    def observe(self, wanted: Mapping[str, int], *_privileged: object) -> dict[str, np.ndarray]:
        color, depth = self._camera.develop(self._camera.picture(self.intrinsics), self.intrinsics)
        return {
            "color": color,
            "depth": depth,
            "hand": np.array(hand_state(self._hand), np.float32),
            "wanted": np.array([wanted.get(name, 0) for name in self._names], np.int64),
        }


def hand_state(hand: DeltaHand) -> list[float]:
    (x, y, z, yaw), (dx, dy, dz, turn) = hand.place, hand.last_step
    step = dx / hand.stride, dy / hand.stride, dz / hand.stride, turn / hand.turn
    return [x / _UNIT, y / _UNIT, z / _UNIT, cos(yaw), sin(yaw), *step, hand.width / _UNIT]


@lru_cache(maxsize=256)
def _half_sizes(model: ObjectModel) -> np.ndarray:
    body = mass_properties(model)
    return np.sqrt(3 * np.maximum(body.inertia.sum() / 2 - body.inertia, 0) / body.mass) / _UNIT
