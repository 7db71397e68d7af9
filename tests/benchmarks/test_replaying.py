import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from graspgym.assets.bop import BopDataset, ImageResult, write_results
from graspgym.benchmarks import compare_runs, export, replay
from graspgym.benchmarks.replaying.support import SupportFinder
from graspgym.core import InputError, Pose, PoseEstimate


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    return export("graspa", trials=4, seed=5, painted=True, workers=0, out=tmp_path_factory.mktemp("exported"))


@pytest.fixture
def photographs(exported, tmp_path):
    """The same frames, as a dataset that graspgym knows nothing about, and without depth."""
    return shutil.copytree(exported, tmp_path / "photographs", ignore=shutil.ignore_patterns("graspgym.json", "depth"))


def results_file(root, path, shifts):
    """True poses, each image's moved sideways by its shift. None leaves the image out."""
    dataset, results = BopDataset(root), {}
    for image, shift in zip(dataset.targets, shifts, strict=False):
        if shift is not None:
            moved = Pose.from_translation((shift, 0, 0))
            labels = dataset.target_labels(image)
            results[image] = ImageResult([PoseEstimate(x.name, moved @ x.T_camera_object, -3) for x in labels])
    write_results(path, dataset, results)
    return path


def test_detections_are_the_targets_true_masks(exported):
    dataset, detections = BopDataset(exported), json.loads((exported / "detections.json").read_text())
    assert [sum(wanted.values()) for wanted in dataset.targets.values()] == [1] * 4 and len(detections) == 4
    for image, found in zip(dataset.images, detections, strict=True):
        item, runs = dataset.labelled_frame(image), found["segmentation"]
        mask = np.repeat(np.arange(len(runs["counts"])) % 2, runs["counts"]).reshape(runs["size"], order="F")
        index = [dataset.ids[label.name] for label in item.labels].index(found["category_id"])
        np.testing.assert_array_equal(mask, item.instances == index + 1)
        rows, columns = np.nonzero(mask)
        assert found["bbox"] == [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]


def test_an_export_is_replayed_on_exactly_its_scenes(exported, tmp_path):
    results = results_file(exported, tmp_path / "r.csv", [0, 0.1, None, 0.001])
    run = replay(exported, results, workers=0, out=tmp_path / "run")
    assert [trial["cause"] for trial in run.trials] == [None, "wrong pose", "not detected", None]
    assert [trial["passes_add"] for trial in run.trials] == [True, False, None, True]
    errors = [trial["pose_error"]["translation"] for trial in run.trials if "pose_error" in trial]
    assert errors == pytest.approx([0, 0.1, 0.001], abs=1e-5)
    assert run.summary["true_poses"]["successes"] == 4 and "--episode 1" in run.report.read_text()
    again = replay(exported, results, episode=1, workers=0, out=tmp_path / "again")
    assert again.trials == [run.trials[1] | {"index": 0}] and not compare_runs(run, again).changed
    with pytest.raises(InputError, match="differs in files"):
        replay(exported, results_file(exported, results, [0]), workers=0, out=run.folder, resume=True)


def test_an_export_whose_meshes_changed_is_refused(exported, tmp_path):
    root = shutil.copytree(exported, tmp_path / "copy")
    manifest = json.loads((root / "graspgym.json").read_text())
    manifest["objects"]["011_banana"]["hash"] = "other"
    (root / "graspgym.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="011_banana have changed"):
        replay(root, results_file(root, tmp_path / "r.csv", [0]))


def test_the_table_is_found_from_poses_alone(exported):
    dataset = BopDataset(exported)
    finder = SupportFinder(dataset.objects)
    for image in dataset.images:
        frame, labels = dataset.frame(image), dataset.labels(image)
        seen = finder.plane(frame, labels)
        for few in (labels, labels[1:2]):
            implied = finder.plane(replace(frame, depth=None), few)
            assert implied.normal @ seen.normal > np.cos(np.radians(3))
            assert (
                abs(
                    implied.height(few[0].T_camera_object.translation) - seen.height(few[0].T_camera_object.translation)
                )
                < 0.005
            )


def test_scenes_are_rebuilt_without_depth_and_keep_the_pose_error(photographs, tmp_path):
    results = results_file(photographs, tmp_path / "r.csv", [0.002, 0.1])
    run = replay(photographs, results, trials=2, workers=0, out=tmp_path / "run")
    assert [trial["success"] for trial in run.trials] == [True, False] and run.summary["true_poses"]["successes"] == 2
    assert [trial["pose_error"]["translation"] for trial in run.trials] == pytest.approx([0.002, 0.1], abs=1e-5)
    assert "depth rendered" in " ".join(run.summary["notes"])


def test_targets_too_wide_for_the_gripper_are_listed_apart(photographs, tmp_path):
    (tmp_path / "cell.toml").write_text("[gripper]\nmax_opening = 0.012\n")
    results = results_file(photographs, tmp_path / "r.csv", [0] * 4)
    run = replay(photographs, results, config=tmp_path / "cell.toml", workers=0, out=tmp_path / "run")
    assert run.summary["trials"] + sum(run.summary["too_wide"].values()) == 4 and run.summary["too_wide"]


def test_true_poses_pick_in_a_real_photograph(data, tmp_path):
    results = results_file(data("bop/lmo"), tmp_path / "r.csv", [0])
    run = replay(data("bop/lmo"), results, episode=0, workers=0, out=tmp_path / "run")
    assert run.summary["trials"] == 8 and run.summary["successes"] >= 6
