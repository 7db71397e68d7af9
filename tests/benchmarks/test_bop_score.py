import numpy as np
import pytest

from graspgym.assets.bop import BopDataset, ImageId, read_results, scene_folder, write_models, write_scene
from graspgym.assets.bop.visibility import render_visibility
from graspgym.assets.objects import ObjectModel
from graspgym.benchmarks.bop_score import dataset_errors, pair_estimates, score_results
from graspgym.core import Frame, Intrinsics, Label, LabelledFrame, Pose, PoseEstimate
from graspgym.core.shapes import box

RECALLS = ("add", "ar", "ar_vsd", "ar_mssd", "ar_mspd")
LEFT, RIGHT = (Pose.from_translation((x, 0, 0.6)) for x in (-0.1, 0.1))
IMAGE = ImageId(1, 0)


@pytest.fixture(scope="module")
def two_bricks(tmp_path_factory):
    root, camera = tmp_path_factory.mktemp("bricks"), Intrinsics(300, 300, 160, 120, 320, 240)
    objects = {"brick": ObjectModel("brick", box((0.08, 0.04, 0.02)))}
    frame = Frame(np.zeros((240, 320, 3), np.uint8), np.full((240, 320), 0.61, np.float32), camera)
    labelled = LabelledFrame(
        frame, *render_visibility([Label("brick", LEFT), Label("brick", RIGHT)], objects, camera, None)
    )
    write_models(root, objects)
    write_scene(scene_folder(root, "test", 1), [labelled], objects)
    return BopDataset(root)


@pytest.mark.parametrize(
    ("poses_and_scores", "recall"),
    [
        ([(RIGHT, 0.9), (LEFT, 0.1)], 1),
        ([(LEFT, 0.9), (LEFT, 0.8)], 0.5),
        ([(RIGHT, 0.1), (LEFT, 0.9), (LEFT, 0.8)], 0.5),
        ([(LEFT, 0.5), (RIGHT, 0.5), (LEFT, 0.5)], 1),
        ([], 0),
    ],
)
def test_each_instance_is_matched_once_by_the_best_scored_estimates(two_bricks, poses_and_scores, recall):
    scores = score_results(two_bricks, {IMAGE: [PoseEstimate("brick", *one) for one in poses_and_scores]})
    assert [scores[key] for key in RECALLS] == pytest.approx([recall] * 5)


def test_an_estimate_is_paired_with_the_instance_it_is_near(two_bricks):
    estimate = PoseEstimate("brick", RIGHT)
    assert pair_estimates(dataset_errors(two_bricks, "brick"), [estimate], two_bricks.labels(IMAGE)) == [None, estimate]


def test_megapose_scores_as_in_the_bop_toolkit(data):
    dataset = BopDataset(data("bop/lmo"))
    scores = score_results(dataset, read_results(data("bop/results/megapose_lmo-test.csv"), dataset))
    assert [scores[key] for key in RECALLS] == pytest.approx([0.44013, None, None, 0.48639, 0.58792], abs=1e-5)


def test_noisy_labels_score_as_in_the_bop_toolkit(data):
    dataset = BopDataset(data("bop/ycb-real"))
    scores = score_results(dataset, read_results(data("bop/results/noisy_ycb-real-test.csv"), dataset))
    assert [scores[key] for key in ("add", "ar_mssd", "ar_mspd")] == pytest.approx([0.8125, 0.74231, 0.59615], abs=1e-5)
    assert scores["ar_vsd"] == pytest.approx(0.485, abs=0.01)


def test_true_poses_score_one(data):
    dataset = BopDataset(data("bop/ycb-real"))
    truths = {
        image: [PoseEstimate(x.name, x.T_camera_object) for x in dataset.labels(image)] for image in dataset.images
    }
    assert [score_results(dataset, truths)[key] for key in RECALLS] == pytest.approx([1] * 5)
