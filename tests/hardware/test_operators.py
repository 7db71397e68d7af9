import io

import numpy as np
import pytest

from graspgym.envs.backend import Outcome
from graspgym.hardware.operators import ConsoleOperator, Declined


@pytest.fixture
def typing(monkeypatch):
    def operator(text):
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        return ConsoleOperator()

    return operator


@pytest.mark.parametrize("typed", ["", "\n", "y\n", "no\n", "don't move\n"])
def test_only_the_word_lets_the_robot_move_or_the_hand_open(typing, typed):
    with pytest.raises(Declined):
        typing(typed).allow_motion("It will move.")
    with pytest.raises(Declined):
        typing(typed).take_from_hand()
    typing(" Move \r\n").allow_motion("It will move.")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("\n", (False, "missed", None, False)),
        ("Cup\n", (True, None, "cup", True)),
        ("cpu\n[bold]\n", (False, "wrong object", "[bold]", True)),
        ("slipped\n", (False, "slipped", None, True)),
    ],
)
def test_the_operator_corrects_a_verdict_which_stays_on_record(typing, capsys, typed, expected):
    outcome = typing(typed).review(Outcome(False, "missed"), ["cup", "[bold]"], {"cup": 1})
    assert (outcome.success, outcome.cause, outcome.object, "corrected" in outcome.details) == expected
    assert "[bold]" in capsys.readouterr().err


def test_the_operator_is_told_what_to_lay_out_and_can_stop(typing, capsys, blocks):
    with pytest.raises(Declined):
        typing("q\n").lay_out(blocks.scene, np.random.default_rng(0))
    assert "red, blue" in capsys.readouterr().err
