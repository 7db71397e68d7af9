"""Setting a real table, through its operator."""

from collections import Counter
from contextlib import suppress

import numpy as np

from ..core.frame import Frame
from ..core.pose import Pose
from ..envs.backend import Outcome
from ..envs.motion.collision import APPROACH
from ..envs.motion.gate import UnsafeMotion
from ..envs.motion.motion import Motion
from ..envs.scene import Scene
from .backend import RealBackend
from .boards import GRASPA
from .drivers.interfaces import RobotFault
from .frame_log import FrameLog


class RealStage:
    def __init__(self, backend: RealBackend, log: FrameLog | None, dry_run: bool) -> None:
        self.backend, self.operator = backend, backend.operator
        self._log, self._dry_run = log, dry_run
        self.scene = Scene((), ())
        self.on_table: list[str] = []
        self.wanted: Counter[str] = Counter()
        self.fingers_closed = False
        self.T_cell_board: Pose | None = None
        """Where GRASPA's sheet was seen in this episode."""

    def reset(self, scene: Scene, rng: np.random.Generator) -> dict[str, int]:
        if not (self.backend.enabled or self._dry_run):
            self._start()
        self.scene, self.on_table = scene, [placement.name for placement in scene.objects]
        self.T_cell_board = None
        self.wanted = Counter(scene.objects[index].name for index in scene.targets)
        if self._log:
            self._log.wanted = Counter(self.on_table)
        self.operator.lay_out(scene, rng)
        self._restart_if_stopped()
        return dict(self.wanted)

    def after_pick(self, motion: Motion, outcome: Outcome) -> dict[str, int]:
        if self.fingers_closed:
            self._empty_hand(motion)
        self._withdraw(motion, outcome)
        if outcome.success and outcome.object:
            self.picked(outcome.object)
            if self.wanted:
                self.operator.take_away(outcome.object)
                self._restart_if_stopped()
        return dict(self.wanted)

    def _empty_hand(self, motion: Motion) -> None:
        """Even after a miss the hand goes down before it opens, in case the gripper is wrong."""
        try:
            motion.put_down()
        except UnsafeMotion:
            if self.backend.holding():
                self.operator.take_from_hand()
                motion.open()

    def _withdraw(self, motion: Motion, outcome: Outcome) -> None:
        if outcome.cause == "collision" and not self.fingers_closed:
            with suppress(UnsafeMotion):
                motion.move_hand(motion.hand() @ Pose.from_translation((0, 0, -APPROACH)))
        try:
            motion.move_joints(motion.setup.views[0])
        except UnsafeMotion:
            self.backend.stop()
            self.operator.move_clear()
            self.operator.allow_motion(self._briefing())
            self.backend.enable()
            motion.observe()
            motion.move_joints(motion.setup.views[0])

    def locate_board(self, frame: Frame) -> None:
        assert frame.T_cell_camera is not None
        if self.scene.T_cell_board is not None and (sighting := GRASPA.find(frame)):
            self.T_cell_board = frame.T_cell_camera @ sighting.T_camera_board

    def picked(self, name: str) -> None:
        self.wanted -= Counter([name])
        self.on_table.remove(name)
        if self._log:
            self._log.wanted = Counter(self.on_table)

    def _restart_if_stopped(self) -> None:
        """An operator who reaches into the cell may well have pressed a stop, or opened a guard."""
        if self._dry_run:
            return
        try:
            self.backend.wait(0)
        except RobotFault as fault:
            self.operator.allow_motion(str(fault))
            self.backend.enable()

    def _start(self) -> None:
        """At first, and after every stop."""
        backend = self.backend
        setup = backend.devices.setup
        backend.check()
        backend.devices.park(self.operator)
        self.operator.allow_motion(self._briefing())
        holding = backend.holding()
        backend.enable()
        if holding:
            self.operator.take_from_hand()
            backend.grip(setup.robot.gripper.max_opening, setup.grip_force)

    def _briefing(self) -> str:
        devices = self.backend.devices
        cell = devices.setup.cell
        return (
            f"The {cell.robot.model} at {devices.settings.address} will move: joints at up to "
            f"{cell.limits.joint_speed:g} rad/s, the hand's approach at {cell.limits.tool_speed:g} m/s, and the "
            f"fingers with {devices.setup.grip_force:g} N. The gripper is {devices.gripper.check()}. "
            "Clear the space around it."
        )
