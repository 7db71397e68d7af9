"""The parts of the simulator, put together; and what it alone can tell."""

import cv2
import numpy as np

from ...core.camera import Intrinsics
from ...core.errors import GraspGymError
from ...core.pose import Pose
from ..backend import Rig
from ..scene import Placement, Truth
from ..setup import Setup
from .camera import SimCamera
from .looks import find_look
from .referee import SimJudge, SimStage
from .robot import SimBackend
from .world import World

_SPECTATOR = np.array([0.42, 0.5, 0.3])
"""Where a clip's camera is, from the grasp."""


class Simulation:
    def __init__(self, setup: Setup, look: str = "realistic") -> None:
        appearance = find_look(look)
        self.world = World(setup)
        self.camera = SimCamera(self.world, appearance)
        self.backend = SimBackend(self.world, self.camera)
        self.stage = SimStage(self.world, self.camera, appearance)
        self.judge = SimJudge(self.world, self.backend, self.stage)

    def truth(self) -> Truth:
        if self.camera.last is None:
            raise GraspGymError("There is no truth before the first frame: reset the environment.")
        T_cell_camera, drawn, ids = self.camera.last
        poses = self.world.poses()
        places = {index: place for place, index in enumerate(poses)}
        renumbered = np.zeros(256, np.uint8)
        renumbered[1 : len(drawn) + 1] = [places.get(index, -1) + 1 for index in drawn]
        return Truth(
            tuple(Placement(self.stage.name(index), pose) for index, pose in poses.items()),
            tuple(places[index] for index in self.stage.targets),
            T_cell_camera,
            cv2.LUT(ids, renumbered),
        )

    def clip(self, width: int = 240, count: int = 16) -> list[np.ndarray]:
        """RGB pictures of the last pick, evenly spaced in time."""
        snapshots, height = self.backend.snapshots, width * 3 // 4
        intrinsics = Intrinsics(1.05 * width, 1.05 * width, width / 2, height / 2, width, height)
        focus = self.judge.focus * (1, 1, 0.5) + (0, 0, 0.12)
        view = Pose.look_at(focus + _SPECTATOR, focus)
        moments = np.linspace(0, len(snapshots) - 1, min(count, len(snapshots))).round().astype(int)
        return [self.camera.picture(intrinsics, view, snapshots[moment]).color for moment in moments]


def open_sim(setup: Setup, *, look: str = "realistic", dry_run: bool = False) -> Rig:
    simulation = Simulation(setup, look)
    return Rig(simulation.backend, simulation.stage, simulation.judge, simulation)
