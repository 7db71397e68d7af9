"""The person at the cell."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from rich.console import Console

from ..core.errors import GraspGymError
from ..envs.backend import Outcome
from ..envs.scene import Scene
from .boards import GRASPA


class Declined(GraspGymError):
    """The operator did not agree to go on."""


class Operator(Protocol):
    """Each method returns when the operator has done as asked, and raises `Declined` otherwise."""

    def tell(self, message: str) -> None: ...

    def allow_motion(self, briefing: str) -> None: ...

    def take_from_hand(self) -> None:
        """Be ready for the fingers to open."""
        ...

    def lay_out(self, scene: Scene, rng: np.random.Generator) -> None: ...

    def review(self, outcome: Outcome, names: Sequence[str], wanted: Mapping[str, int]) -> Outcome:
        """The outcome, corrected if need be. `names` are the objects on the table."""
        ...

    def take_away(self, name: str) -> None: ...

    def move_clear(self) -> None:
        """Bring the hand out of a place from which no clear path is known."""
        ...

    def park(self) -> None:
        """Put a mobile robot where the cell file has it."""
        ...

    def show_board(self, mount: str, view: int, views: int) -> None:
        """Bring the robot, by hand, to a new view of the calibration board."""
        ...

    def touch_table(self, touch: int, touches: int) -> None: ...


_FAILURES = ("missed", "slipped", "collision")
_BOARD_INSTRUCTIONS = {
    "fixed": "Fix the board rigidly to the gripper. Move the arm in freedrive so that the camera sees the board",
    "wrist": "Tape the board to the table. Move the arm in freedrive so that the camera sees the board",
    "head": "Tape the board to the table. Drive the base, lift and head so that the camera sees the board",
}


class ConsoleOperator:
    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)

    def tell(self, message: str) -> None:
        self._console.print(message)

    def allow_motion(self, briefing: str) -> None:
        self.tell(briefing)
        # A word, since an Enter left over from an earlier prompt must not start a robot.
        if self._ask("Keep the emergency stop in reach. Type 'move' to let the robot move").lower() != "move":
            raise Declined("The operator did not confirm, so nothing moves.")

    def take_from_hand(self) -> None:
        if self._ask("The gripper holds something. Take hold of it, then type 'open'").lower() != "open":
            raise Declined("The operator did not confirm, so the gripper stays closed.")

    def lay_out(self, scene: Scene, rng: np.random.Generator) -> None:
        self._await(f"{describe(scene)}\nStand clear: the robot moves next.")

    def review(self, outcome: Outcome, names: Sequence[str], wanted: Mapping[str, int]) -> Outcome:
        verdict = "success" if outcome.success else outcome.cause
        self.tell(f"Judged: {verdict}{f' ({outcome.object})' if outcome.object else ''}.")
        answers = {answer.lower(): answer for answer in (*_FAILURES, *names)}
        question = f"Press Enter if so. If not, type what was lifted ({', '.join(names)}), or {', '.join(_FAILURES)}"
        while (typed := self._ask(question).lower()) and typed not in answers:
            self.tell(f"{typed!r} is none of those.")
        return corrected(outcome, answers[typed], wanted) if typed else outcome

    def take_away(self, name: str) -> None:
        self._await(f"Take the {name} that was just put down off the table, and stand clear.")

    def move_clear(self) -> None:
        self._await("No clear path leads back. Move the hand up and away from everything, by hand or teleoperation.")

    def park(self) -> None:
        self._await("Park the HSR where the cell file has it, facing the table. Its odometry is counted from there.")

    def show_board(self, mount: str, view: int, views: int) -> None:
        if view == 0:
            self.tell(f"{_BOARD_INSTRUCTIONS[mount]}: in a new part of the picture each time, tilted another way.")
        self._await(f"View {view + 1} of {views}: move, and let go.")

    def touch_table(self, touch: int, touches: int) -> None:
        place = ("near left", "near right", "far right", "far left", "middle")[touch]
        self._await(
            f"Touch {touch + 1} of {touches}: with the board off, bring a fingertip down on the table, {place}."
        )

    def _await(self, instruction: str) -> None:
        self.tell(instruction)
        if self._ask("Press Enter when done, or type anything to stop"):
            raise Declined("The operator stopped the run.")

    def _ask(self, question: str) -> str:
        _forget_typed_ahead()
        try:
            return self._console.input(f"{question}: ", markup=False).strip()
        except EOFError:
            raise Declined("Nobody answers: a real robot needs an operator at the terminal.") from None


def _forget_typed_ahead() -> None:
    """A key pressed while the robot moved must not answer the next prompt."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def corrected(outcome: Outcome, answer: str, wanted: Mapping[str, int]) -> Outcome:
    """`answer` is a cause of failure, or the name of what was lifted. The judge's verdict stays on record."""
    details = {**outcome.details, "corrected": {"success": outcome.success, "cause": outcome.cause}}
    if answer in _FAILURES:
        return replace(outcome, success=False, cause=answer, object=None, details=details)
    success = wanted.get(answer, 0) > 0
    return replace(outcome, success=success, cause=None if success else "wrong object", object=answer, details=details)


def describe(scene: Scene) -> str:
    """What to put on the table, and where."""
    names = ", ".join(placement.name for placement in scene.objects)
    if scene.T_cell_board is not None:
        x, y, _ = scene.T_cell_board.apply(GRASPA.centre) * 100
        turn = np.degrees(scene.T_cell_board.as_rotvec()[2])
        return (
            f"Lay the layout's sheet with its middle about {x:+.0f} cm right of and {y:+.0f} cm beyond the table's, "
            f"turned {turn:+.0f}° anticlockwise. Stand these on their outlines: {names}."
        )
    return f"{'Pour these into a pile' if scene.settling == 'drop' else 'Stand these on the table'}: {names}."
