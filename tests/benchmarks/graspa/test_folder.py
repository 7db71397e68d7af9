import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from graspgym.assets.graspa.board import graspa_name, pose_set, reachability_sets
from graspgym.assets.graspa.files import Attempt, ObjectGrasps, read_grasps, read_scene, write_grasps, write_scene
from graspgym.assets.layouts import graspa_layout
from graspgym.benchmarks.cli.graspa import app
from graspgym.benchmarks.graspa.folder import Rules, calibration_file, grasps_file, reached_file, score_folder
from graspgym.core import InputError, Pose

SAMPLE = Path(__file__).parent / "sample" / "YcbBanana_grasp.xml"
ICUB = {
    "YcbBanana": (1, 0.32620614, 0.6, 0.2, 0.36367854),
    "YcbMustardBottle": (3, 0.15629088, 1, 0.8, 0.95629088),
    "YcbPottedMeatCan": (3, 0.01447639, 0.8, 0.45, 0.464476324727),
    "YcbGelatinBox": (4, 0.06581102, 0.2, 0, 0.0195307),
    "YcbFoamBrick": (4, 0.2684206, 0.2, 0.2, 0.248715),
}


@pytest.fixture
def lab(tmp_path):
    """A robot that meets every pose, and lifts each object of layout 0 once in two attempts."""
    for number, poses in enumerate(reachability_sets(), start=1):
        write_scene(reached_file(tmp_path, number), f"Set_Poses_{number}", poses)
    write_scene(calibration_file(tmp_path), "Set_Poses_2", pose_set("2"))
    grasps = ObjectGrasps(True, (Attempt(1, 0.6, 2, 0.25), Attempt(0, 0, 0, 0.5)))
    for name in graspa_layout(0):
        write_grasps(grasps_file(tmp_path, 0, graspa_name(name)), grasps, name, 0, "ur5", "2F-85")
    return tmp_path


def layout_0(folder, **rules):
    return score_folder(folder, 0, Rules(**rules))["layouts"]["0"]


def test_the_icubs_published_score_is_reproduced(data):
    icub = data("graspa/icub")
    arguments = [str(icub), "--regions", "2019", "--layouts", str(icub / "layouts_2019")]
    scores = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).output)
    assert scores["layouts"]["0"]["score"] == pytest.approx(0.594815248242, abs=1e-11)
    assert [scores["layouts"][n]["score"] for n in "12"] == pytest.approx([0.513790587, 0.353721200])
    assert [round(12 * region["reachability"]) for region in scores["regions"].values()] == [8, 2, 10, 3, 6, 2]
    assert [round(4 * region["calibration"]) for region in scores["regions"].values()] == [2, 0, 3, 0, 1, 0]
    for name, row in scores["layouts"]["0"]["objects"].items():
        found = [row[key] for key in ("region", "quality", "success", "stability", "composite")]
        assert found == pytest.approx(ICUB[name], abs=1e-6)
    assert "layout 0 in isolation: 0.5948 of 2" in CliRunner().invoke(app, arguments).output
    assert layout_0(icub)["score"] == pytest.approx(0.65998471)


@pytest.mark.parametrize("name", ["1", "2", "3", "2l"])
def test_the_pose_sets_are_the_published_ones(data, name):
    published = read_scene(data(f"graspa/poses/reachability_set_poses_{name}.xml"))
    assert published.keys() == pose_set(name).keys()
    for label, pose in pose_set(name).items():
        assert pose.matrix == pytest.approx(published[label].matrix)


def test_the_composite_by_hand(lab):
    assert layout_0(lab)["score"] == pytest.approx((0.25 + 0.6) / 2)
    assert layout_0(lab, clutter=True)["score"] == pytest.approx((0.25 + 0.6 + 1 - 2 / 5) / 2)


def test_a_hand_turned_right_round_does_not_pass(lab):
    turned = {name: pose @ Pose.from_rotvec((np.pi, 0, 0)) for name, pose in pose_set("2").items()}
    write_scene(calibration_file(lab), "Set_Poses_2", turned)
    assert layout_0(lab)["score"] is None
    assert layout_0(lab)["objects"]["YcbBanana"]["left_out"] == "poorly calibrated"


def test_an_object_that_is_not_graspable_is_left_out_and_one_never_tried_scores_zero(lab):
    path = grasps_file(lab, 0, "YcbBanana")
    path.write_text('<grasp_data><Graspable quality="0"/></grasp_data>')
    assert layout_0(lab)["score"] == pytest.approx(0.425)
    write_grasps(path, ObjectGrasps(True, ()), "banana", 0, "ur5", "2F-85")
    assert layout_0(lab)["score"] == pytest.approx(0.425 * 4 / 5)


@pytest.mark.parametrize(
    "missing",
    [
        "reaching_test/reached_poses2.xml",
        "camera_calibration/cam_calibration_test_output.xml",
        "grasps_data/layout_0/YcbFoamBrick_grasp.xml",
        "grasps_data/layout_0",
    ],
)
def test_what_is_missing_is_named_with_its_place(lab, missing):
    shutil.rmtree(lab / missing) if (lab / missing).is_dir() else (lab / missing).unlink()
    with pytest.raises(InputError, match="Missing") as error:
        score_folder(lab)
    assert str(lab / missing) in str(error.value)


def rootless(text):
    return "\n".join(line for line in text.splitlines() if "grasp_data" not in line)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("utf-8", "utf-16").encode("utf-16"),
        lambda text: rootless(text).encode(),
        lambda text: rootless(text).encode("utf-8-sig"),
    ],
)
def test_the_sample_opens_however_it_was_saved(tmp_path, saved):
    (path := tmp_path / "grasp.xml").write_bytes(saved(SAMPLE.read_text()))
    (attempt,) = read_grasps(path).attempts
    assert (attempt.success, attempt.stability, attempt.hits, attempt.quality) == (1, 0.8, 1, 0.25)
    assert attempt.T_board_hand.translation == pytest.approx([-0.2, 0.1, 0.02])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('format_version="1"', 'format_version="2"', "newer graspgym"),
        ('quality="0.8"', 'quality="80"', "'Grasp 0' in <GraspStability>: quality must be from 0 to 1"),
        ('quality="0.8"', 'quality="0,8"', "found ..0,8"),
        ("ComputedQuality", "Other", "<ComputedQuality>: this entry is missing"),
        ('c1="1"', 'c1="3"', "not a rotation"),
        ("<grasp_data", '<!DOCTYPE a [<!ENTITY b "c">]><grasp_data', "declares XML entities"),
        ("<grasp_data", '<!DOCTYPE a [<!ENTITY b SYSTEM "other.xml">]><grasp_data', "declares XML entities"),
        ("</grasp_data>", "", "not well-formed"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, old, new, message):
    (path := tmp_path / "grasp.xml").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"grasp.xml.*{message}"):
        read_grasps(path)


def test_poses_in_metres_are_refused(lab):
    tiny = {name: Pose.from_parts(pose.rotation, pose.translation / 1000) for name, pose in pose_set("1").items()}
    write_scene(reached_file(lab, 1), "Set_Poses_1", tiny)
    with pytest.raises(InputError, match="millimetres"):
        score_folder(lab)


def test_damaged_files_are_read_or_refused_but_never_crash(tmp_path, rng):
    refused = 0
    for _ in range(500):
        damaged = bytearray(SAMPLE.read_bytes())
        start = rng.integers(len(damaged))
        damaged[start : start + rng.integers(3)] = rng.choice([b"", b"e999", b"-", b"<", b"\xff", b"nan", b"9" * 30])
        (tmp_path / "grasp.xml").write_bytes(damaged)
        try:
            read_grasps(tmp_path / "grasp.xml")
        except InputError:
            refused += 1
    assert refused > 100
