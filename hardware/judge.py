"""Judging a real pick from the gripper and the camera."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from ..assets.objects import Catalogue
from ..core.frame import Frame
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.backend import Outcome
from ..envs.motion.motion import Motion
from ..envs.scene import Scene
from .recognition import Patch, recognise, things_on_table
from .stage import RealStage
from .table_check import check_table

_BY_THE_FINGERS, _SURROUNDINGS = 0.05, 0.4
_SAMPLES, _ON_OBJECT = 1000, 0.015
_MOVED = 0.25
"""An object was moved if the camera now sees through this share of where its surface was."""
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
        stage, after = self._stage, self._backend.look()
        things = things_on_table(self._before).around(self._centre, _SURROUNDINGS)
        layout = None if stage.T_cell_board is None else _Layout(stage.scene, stage.T_cell_board, self._setup.objects)
        if self._lifted_something(things, after):
            gone = things.where(~things.unmoved(after))
            name = layout.name_at(self._centre) if layout else self._by_looks(gone.joined_to(self._centre))
            wanted = stage.wanted[name] > 0
            outcome = Outcome(wanted, None if wanted else "wrong object", name)
        else:
            outcome = Outcome(False, "slipped" if self._ever_held else "missed")
        if layout:
            outcome = replace(
                outcome, hit=tuple(name for name in layout.moved(things, after) if not stage.wanted[name])
            )
        return stage.operator.review(outcome, sorted(set(stage.on_table)), stage.wanted) if self._review else outcome

    def _lifted_something(self, things: Patch, after: Frame) -> bool:
        gripped = things.joined_to(self._centre).around(self._centre, _BY_THE_FINGERS)
        left_behind = len(gripped.points) >= _MIN_POINTS and gripped.unmoved(after).mean() > _LEFT_BEHIND
        return self._backend.holding() and not left_behind

    def _by_looks(self, lifted: Patch) -> str:
        names = sorted(set(self._stage.on_table))
        if len(lifted.points) < _MIN_POINTS:
            # Depth misses thin and shiny things; something is held all the same.
            return max(names, key=lambda name: self._stage.wanted.get(name, 0))
        return recognise(lifted, [self._setup.objects[name] for name in names])


class _Layout:
    """The objects as their outlines on the sheet have them. Where the sheet lies is seen, never taken on trust."""

    def __init__(self, scene: Scene, T_cell_board: Pose, objects: Catalogue) -> None:
        assert scene.T_cell_board is not None
        T_seen_asked, rng = T_cell_board @ scene.T_cell_board.inverse(), np.random.default_rng(0)
        surfaces = [
            (T_seen_asked @ each.T_cell_object).apply(objects[each.name].simplified(4000).sample(_SAMPLES, rng).points)
            for each in scene.objects
        ]
        self._names, self._tree = [each.name for each in scene.objects], KDTree(np.concatenate(surfaces))

    def name_at(self, point: np.ndarray) -> str:
        return self._names[int(self._tree.query(point)[1]) // _SAMPLES]

    def moved(self, things: Patch, after: Frame) -> list[str]:
        """A touch that moves nothing can't be seen."""
        distances, nearest = self._tree.query(things.points)
        owners, vanished = np.where(distances < _ON_OBJECT, nearest // _SAMPLES, -1), things.vanished(after)
        return [
            name
            for index, name in enumerate(self._names)
            if vanished[owners == index].sum() > max(_MIN_POINTS, _MOVED * (owners == index).sum())
        ]
