"""Judging a real pick from the gripper and the camera."""

import numpy as np

from ..core.frame import Frame
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.backend import Cause, Outcome
from ..envs.motion.motion import Motion
from .recognition import Patch, recognise, things_on_table
from .stage import RealStage
from .table_check import check_table

_BY_THE_FINGERS = 0.05
_MIN_POINTS = 15
_LEFT_BEHIND = 0.7
"""With this share of the surface by the fingers still in its place, nothing was lifted."""


class RealJudge:
    """The gripper says whether something is held. The camera says whether it left the table, and what it is."""

    def __init__(self, stage: RealStage, review: bool) -> None:
        self._stage, self._backend, self._review = stage, stage.backend, review
        self._setup = stage.backend.devices.setup
        self._ever_held = False

    def begin(self, grasp: Grasp, frame: Frame) -> None:
        check_table(frame, self._setup.cell.table)
        self._stage.locate_board(frame)
        self._stage.fingers_closed = False
        self._centre, self._before, self._ever_held = grasp.pose.translation, frame, False

    def holding(self) -> bool:
        self._stage.fingers_closed = True
        holding = self._backend.holding()
        self._ever_held |= holding
        return holding

    def verdict(self, motion: Motion) -> Outcome:
        outcome = self._judge(self._stage.T_cell_board)
        if not self._review:
            return outcome
        return self._stage.operator.review(outcome, sorted(set(self._stage.on_table)), self._stage.wanted)

    def _judge(self, T_cell_board: Pose | None) -> Outcome:
        failure: Cause = "slipped" if self._ever_held else "missed"
        if not self._backend.holding():
            return Outcome(False, failure)
        after, nearby = self._backend.look(), things_on_table(self._before).around(self._centre, 0.3)
        gripped = nearby.joined_to(self._centre).around(self._centre, _BY_THE_FINGERS)
        if len(gripped.points) >= _MIN_POINTS and gripped.unmoved(after).mean() > _LEFT_BEHIND:
            return Outcome(False, failure)
        if T_cell_board is None:
            name = self._by_looks(nearby.where(~nearby.unmoved(after)).joined_to(self._centre))
        else:
            name = self._by_layout(T_cell_board)
        wanted = self._stage.wanted.get(name, 0) > 0
        return Outcome(wanted, None if wanted else "wrong object", name)

    def _by_layout(self, T_cell_board: Pose) -> str:
        """The object whose outline on the sheet is nearest. Where the sheet lies is seen, never taken on trust."""
        scene = self._stage.scene
        assert scene.T_cell_board is not None
        centre = (scene.T_cell_board @ T_cell_board.inverse()).apply(self._centre)

        def distance(index: int) -> float:
            placement = scene.objects[index]
            samples = self._setup.objects[placement.name].simplified(4000).sample(1000, np.random.default_rng(0))
            return float(np.linalg.norm(placement.T_cell_object.apply(samples.points) - centre, axis=1).min())

        return scene.objects[min(range(len(scene.objects)), key=distance)].name

    def _by_looks(self, lifted: Patch) -> str:
        names = sorted(set(self._stage.on_table))
        if len(lifted.points) < _MIN_POINTS:
            # Depth misses thin and shiny things; something is held all the same.
            return max(names, key=lambda name: self._stage.wanted.get(name, 0))
        return recognise(lifted, [self._setup.objects[name] for name in names])
