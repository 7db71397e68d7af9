import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([EXAMPLES / "rollout.py"], "011_banana: picked"),
        ([EXAMPLES / "own_meshes.py"], "bushing: "),
        (["-m", "pytest", "-p", "no:cacheprovider", EXAMPLES / "test_gate.py"], "1 passed"),
    ],
    ids=["rollout", "own_meshes", "test_gate"],
)
def test_example(tmp_path, arguments, expected):
    done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and expected in done.stdout, done.stdout + done.stderr


def test_own_estimator_picks_from_its_folder(graspgym, monkeypatch, tmp_path):
    monkeypatch.chdir(EXAMPLES)
    flags = "--isolation --estimator own_estimator:UprightEstimator --trials 3 --painted --workers 1"
    status, text = graspgym("run", "graspa", *flags.split(), "--out", tmp_path)
    assert status == 0 and "100%" in text and "agent error" not in text
