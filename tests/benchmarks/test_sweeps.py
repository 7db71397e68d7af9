import json

import pytest
from PIL import Image


def test_a_sweep_finds_the_error_that_each_object_survives(graspgym, tmp_path):
    flags = "--setting translation-error --values 150 0 1 --trials 2 --painted --isolation --workers 0"
    status, text = graspgym("sweep", "graspa", *flags.split(), "--out", tmp_path)
    [curve] = json.loads((tmp_path / "sweep.json").read_text())["sweeps"].values()
    assert status == 0 and "The most that a pick survives" in text
    assert [(point["value"], point["success_rate"]) for point in curve["points"]] == [(0, 1), (1, 1), (150, 0)]
    assert list(curve["survives"].values()) == [1, 1] and Image.open(tmp_path / "sweep.png").width > 500


def test_friction_reaches_the_physics(graspgym, tmp_path):
    flags = "--setting friction --values 0.001 1 --agent oracle --trials 1 --painted --isolation --workers 0"
    assert graspgym("sweep", *flags.split(), "--out", tmp_path)[0] == 0
    points = json.loads((tmp_path / "sweep.json").read_text())["sweeps"]["friction"]["points"]
    assert [point["success_rate"] for point in points] == [0, 1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--setting noise", "depth-noise"),
        ("--setting depth-noise --values 1 1000", "depth_noise"),
        ("--setting depth-noise --look clean", "turns depth-noise off"),
        ("--agent geometric", "true poses"),
        ("--values nan", "--pose-error"),
    ],
)
def test_a_bad_sweep_is_refused_before_it_starts(graspgym, tmp_path, flags, message):
    status, text = graspgym("sweep", *flags.split(), "--out", tmp_path / "out")
    assert status == 1 and message in text and not (tmp_path / "out").exists()
