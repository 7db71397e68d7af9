"""Setting the simulated table, and judging picks by the truth."""

from collections import Counter

import numpy as np

from ...assets.gripper_fit import fits_gripper
from ...core.errors import unknown_name
from ...core.frame import Frame
from ...core.grasp import Grasp
from ...core.pose import Pose
from ..backend import SUCCESS_HEIGHT, Cause, Outcome
from ..motion.motion import Motion
from ..scene import Scene
from .camera import SimCamera
from .drop import drop_in_turn
from .looks import Look
from .robot import SimBackend
from .world import World

_FRICTION_SPREAD, _MASS_SPREAD = 0.15, 0.1
_KNOCKED = 0.01
"""An object that moves this far before the fingers close was run into."""


class SimStage:
    def __init__(self, world: World, camera: SimCamera, look: Look) -> None:
        self._world, self._camera, self._look = world, camera, look
        self.scene = Scene((), ())
        self.targets: list[int] = []
        """The objects that are still asked for, by their index in the scene."""
        self.picked: int | None = None

    def reset(self, scene: Scene, rng: np.random.Generator) -> dict[str, int]:
        world, catalogue = self._world, self._world.setup.objects
        for placement in scene.objects:
            if placement.name not in catalogue:
                raise unknown_name("object", placement.name, catalogue)
        self.scene, self.targets, self.picked = scene, list(scene.targets), None
        world.reset()
        self._camera.reset(scene, rng)
        self._fill(scene, rng)
        if scene.only_fitting:
            poses, opening = world.poses(), world.robot.gripper.max_opening
            self.targets = [i for i in self.targets if fits_gripper(world.models[i], poses[i], opening)] or self.targets
        world.sleep()
        return self._wanted()

    def after_pick(self, motion: Motion, outcome: Outcome) -> dict[str, int]:
        world = self._world
        if outcome.success and self.picked is not None:
            world.remove(self.picked)
            self.targets.remove(self.picked)
        self.picked, self._camera.photograph = None, None
        world.teleport(world.setup.views[0], world.robot.gripper.max_opening)
        motion.open()
        if self.targets:
            world.wake()
            world.settle(2.0)
            world.sleep()
        return self._wanted()

    def name(self, index: int) -> str:
        return self.scene.objects[index].name

    def _fill(self, scene: Scene, rng: np.random.Generator) -> None:
        world = self._world
        models = [world.setup.objects[placement.name] for placement in scene.objects]
        poses = [placement.T_cell_object for placement in scene.objects]
        spreads = 1 + rng.uniform(-1, 1, (len(models), 2)) * (_MASS_SPREAD, _FRICTION_SPREAD) * self._look.imperfect

        def add(index: int, pose: Pose) -> None:
            movable = scene.settling != "pin" or index in scene.targets
            world.add(index, models[index], pose, spreads[index, 0] * movable, spreads[index, 1])

        if scene.settling == "drop":
            drop_in_turn(world, models, poses, add)
            return
        for index, (model, pose) in enumerate(zip(models, poses, strict=True)):
            sunk = -pose.apply(model.mesh.hull_vertices)[:, 2].min() if scene.settling == "settle" else 0
            add(index, Pose.from_translation((0, 0, max(sunk, 0))) @ pose)
        if scene.settling == "settle":
            world.settle(2.0)

    def _wanted(self) -> dict[str, int]:
        return Counter(self.name(index) for index in self.targets)


class SimJudge:
    def __init__(self, world: World, backend: SimBackend, stage: SimStage) -> None:
        self._world, self._backend, self._stage = world, backend, stage
        self._starts: dict[int, np.ndarray] = {}
        self._gripped: set[int] | None = None
        self._knocked = False
        self.focus = np.zeros(3)
        """Where the last grasp was."""

    def begin(self, grasp: Grasp, frame: Frame | None = None) -> None:
        self._backend.clear_records()
        self._starts = {index: self._world.center(index) for index in self._world.ids}
        self._gripped, self.focus = None, grasp.pose.translation

    def holding(self) -> bool:
        held = self._world.held()
        if self._gripped is None:
            self._gripped, before = held or self._backend.squeezed, self._backend.centers_before_grip
            self._knocked = any(
                np.linalg.norm(before[i] - self._starts[i]) > _KNOCKED for i in before.keys() & self._starts
            )
        return bool(held)

    def verdict(self, motion: Motion) -> Outcome:
        stage, held = self._stage, self._world.held()
        lifted = [i for i in sorted(held) if self._moved(i)[2] >= SUCCESS_HEIGHT and not self._world.supported(i)]
        stage.picked = next((index for index in lifted if index in stage.targets), None)
        handled = stage.picked if stage.picked is not None else min(lifted or self._gripped or (), default=None)
        aimed_at = set(stage.targets) if len(stage.targets) == 1 else {handled}
        hit = tuple(stage.name(index) for index in sorted(self._backend.touched - aimed_at))
        name = None if handled is None else stage.name(handled)
        return Outcome(stage.picked is not None, None if stage.picked is not None else self._cause(lifted), name, hit)

    def _cause(self, lifted: list[int]) -> Cause:
        if lifted or (self._gripped and self._gripped.isdisjoint(self._stage.targets)):
            return "wrong object"
        if self._gripped:
            return "slipped"
        return "collision" if self._knocked else "missed"

    def _moved(self, index: int) -> np.ndarray:
        return self._world.center(index) - self._starts[index]
