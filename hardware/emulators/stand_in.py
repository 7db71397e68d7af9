"""An operator for an emulated cell, whose hands are the emulator's."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...assets.objects import Catalogue
from ...envs.backend import Outcome
from ...envs.scene import Scene
from ..operators import Operator
from .remote import Remote


class EmulatedOperator:
    """With a `person`, every prompt goes to them first. Without, it agrees to all, and corrects nothing."""

    def __init__(self, remote: Remote, objects: Catalogue, person: Operator | None) -> None:
        self._remote, self._objects, self._person = remote, objects, person
        self._stocked = False

    def tell(self, message: str) -> None:
        if self._person:
            self._person.tell(message)
        else:
            logging.getLogger("graspgym").info(message)

    def allow_motion(self, briefing: str) -> None:
        if self._person:
            self._person.allow_motion(briefing)

    def take_from_hand(self) -> None:
        if self._person:
            self._person.take_from_hand()
        self._remote.call("take_from_hand")

    def lay_out(self, scene: Scene, rng: np.random.Generator) -> None:
        if self._person:
            self._person.lay_out(scene, rng)
        if not self._stocked:
            self._remote.call("stock", dict(self._objects))
            self._stocked = True
        self._remote.call("lay_out", scene, rng)

    def review(self, outcome: Outcome, names: Sequence[str], wanted: Mapping[str, int]) -> Outcome:
        """Records the truth beside the verdict, which it leaves alone, so that the judge can be scored."""
        if self._person:
            outcome = self._person.review(outcome, names, wanted)
        success, lifted = self._remote.call("lifted")
        return replace(outcome, details={**outcome.details, "emulator_success": success, "emulator_object": lifted})

    def take_away(self, name: str) -> None:
        if self._person:
            self._person.take_away(name)
        self._remote.call("take_away")

    def move_clear(self) -> None:
        if self._person:
            self._person.move_clear()
        self._remote.call("park")

    def park(self) -> None:
        if self._person:
            self._person.park()
        self._remote.call("park")

    def show_board(self, mount: str, view: int, views: int) -> None:
        if self._person:
            self._person.show_board(mount, view, views)
        self._remote.call("show_board")

    def touch_table(self, touch: int, touches: int) -> None:
        if self._person:
            self._person.touch_table(touch, touches)
        self._remote.call("touch_table", touch)
