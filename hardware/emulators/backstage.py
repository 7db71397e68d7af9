"""The emulated cell, and all that can be done to it other than through the robot's own protocols."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...assets.objects import Catalogue
from ...core.camera import Intrinsics
from ...core.pose import Pose
from ...core.render import Instance
from ...envs.backend import SUCCESS_HEIGHT
from ...envs.cell import Cell
from ...envs.scene import Scene
from ...envs.setup import Setup
from ...envs.sim import Simulation
from ..boards import CHARUCO, GRASPA
from ..sheets import printed_sheet
from .eye import Eye
from .plant import Plant
from .posing import board_view, table_touch
from .serving import IDLE_PERIOD

_PAPER = Pose.from_translation((0, 0, 0.0003))


@dataclass(frozen=True, eq=False)
class Status:
    """The truth, for tests and measurements."""

    moving: bool
    travel: float
    finger_commands: int
    held: tuple[str, ...]
    settings: dict[str, list[float]]
    joints: np.ndarray
    T_cell_camera: Pose
    T_cell_base: Pose
    objects: dict[int, Pose]


class Backstage:
    """Its public methods are what a `Remote` may call. They run on the world's thread."""

    def __init__(self, cell: Cell, seed: int, speed: float, exact: bool) -> None:
        """The camera and the robot's height and tilt are not quite as the cell has them, unless `exact`."""
        self._rng = rng = np.random.default_rng(seed)
        error = 0 if exact else 1
        nominal = Setup(cell, {})
        x, y, z = nominal.robot.T_cell_base.translation.tolist()
        tilt = np.add(cell.robot.tilt_degrees, error * rng.normal(0, 0.1, 2)).tolist()
        place = {"robot.position": (x, y, z + error * rng.normal(0, 0.003)), "robot.tilt_degrees": tilt}
        self._setup = Setup(cell.changed(place), {})
        self._T_mount_camera = nominal.T_mount_camera @ Pose.from_rotvec(
            error * rng.normal(0, 0.015, 3), error * rng.normal(0, 0.01, 3)
        )
        self._simulation = Simulation(self._setup)
        self._reset(Scene((), ()), rng)
        self.plant = Plant(self._simulation.world, self._setup.robot, speed, rng)
        self.eye = Eye(self._simulation, self.plant, rng)
        self._charuco, self._sheets = printed_sheet(CHARUCO), {}

    def answer(self, name: str, arguments: tuple[Any, ...]) -> object:
        """For other threads."""
        before = self.plant.placements
        result = self.plant.submit(lambda: getattr(self, name)(*arguments)).result()
        if self.plant.placements != before:
            # No hand is quicker than the robot's next reports of its state.
            time.sleep(2 * IDLE_PERIOD)
        return result

    def color_intrinsics(self) -> Intrinsics:
        return self.eye.intrinsics

    def realsense_frames(self, known_epoch: int) -> tuple[frozenset[str], int, tuple[np.ndarray, np.ndarray] | None]:
        plant = self.plant
        return plant.faults, plant.epoch, None if plant.epoch == known_epoch else self.eye.raw()

    def inject(self, fault: str, after: float = 0.0) -> None:
        self.plant.inject(fault, after)

    def repair(self) -> None:
        self.plant.repair()

    def set_speed(self, speed: float) -> None:
        self.plant.speed = speed

    def bump_camera(self, T_old_new: Pose) -> None:
        self._simulation.camera.T_mount_camera = self._T_mount_camera = self._T_mount_camera @ T_old_new
        self.plant.epoch += 1

    def status(self) -> Status:
        plant, world = self.plant, self.plant.world
        held = tuple(self._scene.objects[index].name for index in world.held())
        T_cell_camera = self._simulation.camera.pose()
        counts = plant.moving, plant.travel, plant.finger_commands
        return Status(
            *counts, held, plant.settings, plant.joints, T_cell_camera, world.robot.T_cell_base, world.poses()
        )

    def stock(self, objects: Catalogue) -> None:
        if _fingerprint(objects) != _fingerprint(self._setup.objects):
            self._setup, self._sheets = Setup(self._setup.cell, objects), {}
            self._simulation.backend.close()
            self._simulation = Simulation(self._setup)
            self.plant.world, self.eye.simulation = self._simulation.world, self._simulation
            self.lay_out(Scene((), ()), self._rng)

    def lay_out(self, scene: Scene, rng: np.random.Generator) -> None:
        """A hand that was stopped low over the table is moved out of the way first."""
        plant, robot = self.plant, self._setup.robot
        joints = plant.commanded if robot.hand(plant.commanded).translation[2] > 0.35 else self._setup.views[0]
        self._reset(scene, rng)
        plant.place(joints, plant.width)
        if scene.T_cell_board is not None:
            self._lay_sheet(scene, scene.T_cell_board)

    def clear_table(self) -> None:
        """And put the robot where it looks from, with its hand open."""
        self._reset(Scene((), ()), self._rng)
        self.plant.place(self._setup.views[0], self._setup.robot.gripper.max_opening)

    def park(self) -> None:
        self.plant.place(self._setup.robot.home, self.plant.width)

    def take_from_hand(self) -> None:
        for index in self.plant.world.held():
            self._remove(index)

    def lifted(self) -> tuple[bool, str | None]:
        """Whether the pick truly succeeded, and what is held."""
        world = self.plant.world
        risen = [i for i in world.held() if world.center(i)[2] - self._heights[i] >= SUCCESS_HEIGHT]
        self._last_lifted = next((i for i in risen if i in self._scene.targets), risen[0] if risen else None)
        name = None if self._last_lifted is None else self._scene.objects[self._last_lifted].name
        return self._last_lifted in self._scene.targets, name

    def take_away(self) -> None:
        if self._last_lifted is not None:
            self._remove(self._last_lifted)

    def show_board(self) -> None:
        joints, T_cell_board = board_view(self._setup, self.plant, self._rng)
        self._simulation.camera.extras[:] = [Instance(self._charuco, T_cell_board)]
        self.plant.place(joints, self.plant.width)

    def touch_table(self, index: int) -> None:
        self._simulation.camera.extras[:] = []
        self.plant.place(table_touch(self._setup, self.plant, index, self._rng), self.plant.width)

    def _reset(self, scene: Scene, rng: np.random.Generator) -> None:
        self._simulation.stage.reset(scene, rng)
        camera = self._simulation.camera
        camera.T_mount_camera, camera.extras[:] = self._T_mount_camera, []
        self._scene, self._last_lifted = scene, None
        self._heights = {index: self._simulation.world.center(index)[2] for index in self._simulation.world.ids}

    def _remove(self, index: int) -> None:
        self.plant.world.remove(index)
        self.plant.epoch += 1

    def _lay_sheet(self, scene: Scene, T_cell_board: Pose) -> None:
        names = tuple(placement.name for placement in scene.objects)
        if names not in self._sheets:
            objects, T_board_cell = self._setup.objects, T_cell_board.inverse()
            footprints = [(objects[each.name], T_board_cell @ each.T_cell_object) for each in scene.objects]
            self._sheets[names] = printed_sheet(GRASPA, footprints)
        self._simulation.camera.extras.append(Instance(self._sheets[names], T_cell_board @ _PAPER, casts_shadow=False))


def _fingerprint(objects: Catalogue) -> list[tuple[object, ...]]:
    return [(name, model.mesh.digest, model.mass, model.friction) for name, model in objects.items()]
