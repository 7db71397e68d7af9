from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import pytest

from graspgym.assets import ObjectModel
from graspgym.core import Grasp, Pose, shapes
from graspgym.envs.cell import Cell
from graspgym.envs.make import make_env
from graspgym.envs.scene import FixedScenes, Placement, Scene
from graspgym.hardware.emulators.remote import Remote
from graspgym.hardware.emulators.server import Emulator, spare_address
from graspgym.hardware.emulators.stand_in import EmulatedOperator
from graspgym.hardware.operators import Declined

ROBOTS = {"ur5": ("ur5", 2), "ur5e": ("ur5e", 2), "hsr-ros1": ("hsr", 1), "hsr-ros2": ("hsr", 2)}
FAST = 30
BRISK = {
    "limits": {"joint_speed": 2.0, "joint_acceleration": 6.0, "tool_speed": 0.25, "tool_acceleration": 2.0},
    "real.watchdog": 4.0,
}
"""Less to simulate, and fewer of the HSR's pauses."""


@pytest.fixture(scope="session")
def blocks():
    """Two upright blocks, of which the red one is asked for, and a grasp from above for any place."""
    objects = {
        "red": ObjectModel("red", shapes.box((0.04, 0.04, 0.08), (200, 30, 30))),
        "blue": ObjectModel("blue", shapes.box((0.06, 0.03, 0.06), (30, 60, 200))),
    }
    places = {"red": (0.06, -0.05, 0.04), "blue": (-0.1, -0.05, 0.03)}
    placements = tuple(Placement(name, Pose.from_translation(place)) for name, place in places.items())

    def grasp(name, shift=(0, 0, 0)):
        x, y, z = places[name]
        return Grasp(Pose.from_translation(shift) @ Pose.from_rotvec((3.14159265, 0, 0), (x, y, 2 * z - 0.02)), 0.07)

    return SimpleNamespace(objects=objects, placements=placements, grasp=grasp, scene=Scene(placements, (0,)))


class Witness(EmulatedOperator):
    """The stand-in, which also notes what it was asked, and can say no."""

    def __init__(self, remote, objects):
        super().__init__(remote, objects, None)
        self.asked, self.agrees = [], True

    def allow_motion(self, briefing):
        self.asked.append("move")
        if not self.agrees:
            raise Declined("no")

    def take_from_hand(self):
        self.asked.append("open")
        super().take_from_hand()


@dataclass
class Emulated:
    emulator: Emulator
    remote: Remote
    blocks: SimpleNamespace
    closing: ExitStack

    def status(self):
        return self.remote.call("status")

    def env(self, changes=None, scene=None, clears=False, **options):
        """An environment on the blocks, with `self.operator` as its operator."""
        self.operator = Witness(self.remote, self.blocks.objects)
        task = FixedScenes(self.blocks.objects, [scene or self.blocks.scene], clears=clears)
        cell = self.emulator.client_cell().changed(BRISK | (changes or {}))
        backend_options = {"operator": self.operator, "frames": options.pop("frames", None)}
        env = make_env(task, backend="real", config=cell, backend_options=backend_options, **options)
        self.closing.callback(env.close)
        return env


@pytest.fixture(scope="session")
def emulators():
    for library in ("rtde_control", "roslibpy", "pyrealsense2", "websockets"):
        pytest.importorskip(library)
    with ExitStack() as stack:

        @cache
        def start(name):
            robot, ros = ROBOTS[name]
            emulator = Emulator(Cell().changed({"robot.model": robot}), spare_address(), ros, FAST, calibrated=True)
            return emulator, stack.enter_context(emulator.running())

        yield start


@pytest.fixture
def emulated(emulators, blocks):
    """Gives an emulator by its robot's name. Tests share them, so each is put in order first."""
    with ExitStack() as stack:

        def fresh(name):
            emulator, remote = emulators(name)
            remote.call("repair")
            remote.call("set_speed", FAST)
            remote.call("clear_table")
            return Emulated(emulator, remote, blocks, stack)

        yield fresh
