"""The shipped weights on frames that they were not trained on, and weights stored by earlier releases."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from graspgym.assets import builtin_objects
from graspgym.assets.weights import SHIPPED, find_weights
from graspgym.benchmarks.learning.sources import Generated
from graspgym.benchmarks.learning.train import Budget, Job, train
from graspgym.benchmarks.pose_errors import PoseErrors
from graspgym.core import Frame, GraspGymError, InputError
from graspgym.envs.make import make_env
from graspgym.envs.spaces import frame_of
from graspgym.envs.synthetic import SceneSettings
from graspgym.perception import make_estimator, make_translator
from graspgym.perception.ccm.translator import Translator
from graspgym.perception.learning.anchors import encode_points
from graspgym.perception.learning.history import History
from graspgym.perception.learning.resnet import BackboneConfig, pretrained_tensors
from graspgym.perception.learning.storage import load_frozen, read_checkpoint
from graspgym.perception.pyrapose.network import PyraPose
from graspgym.perception.refinement.network import Refiner

SAMPLE = Path(__file__).parent / "samples" / "weights-1"


def test_weights_and_checkpoints_of_format_1_open():
    translator = load_frozen(Translator, builtin_objects(["lotion"]), SAMPLE)
    translated = translator(torch.full((1, 3, 128, 128), 0.5), torch.ones(1, 1, 128, 128))
    assert translated.mean((0, 2, 3)).tolist() == pytest.approx([0.408, 0.587, 0.522], abs=0.01)
    parameters, moments, state = read_checkpoint(SAMPLE / "training" / "translator.checkpoint.safetensors")
    Translator(translator.config, ["lotion"]).load_state_dict(parameters)
    assert moments[0]["step"] == History(**state["history"]).steps == 2


def test_pyrapose_and_refiner_of_format_1_give_what_they_gave(backbone):
    objects, image = builtin_objects(["lotion"]), torch.linspace(0, 1, 3 * 64 * 64).view(1, 3, 64, 64)
    detector, first = load_frozen(PyraPose, objects, SAMPLE), torch.zeros(1, dtype=torch.long)
    maps = detector(image)
    offsets = encode_points(detector.corners(maps, first, first + 100, first), maps.anchors[100])
    assert maps.logits.float().mean() == pytest.approx(-4.594, abs=0.01)
    assert offsets[0, 0].tolist() == pytest.approx([-3e-4, -3e-4], abs=1e-4)
    surface = load_frozen(Refiner, objects, SAMPLE).look(image, first)(torch.full((1, 1, 2), 33.5))
    assert surface.points[0, 0].tolist() == pytest.approx([-7.9e-5, -1.85e-4, 0.06454], abs=1e-4)
    assert surface.hiding < -3


@pytest.mark.parametrize("kind", ["pyrapose", "refiner"])
def test_a_training_of_format_1_goes_on(backbone, tmp_path, kind):
    settings = SceneSettings(("alone",), "plain", 96, 96, (30, 30), (0.4, 0.42), depth_noise=False)
    source = Generated({"lotion": list(builtin_objects(["lotion"]).values())}, settings)
    folder = shutil.copytree(SAMPLE, tmp_path / "weights")
    checkpoint = folder / "training" / f"{kind}.checkpoint.safetensors"
    before = read_checkpoint(checkpoint)[0]
    assert train(kind, Job(source, folder, Budget(1, pool_gigabytes=0.002))).steps == 2
    assert json.loads((folder / f"{kind}.json").read_text())["format_version"] == 2
    assert all(tensor.equal(before[name]) for name, tensor in read_checkpoint(checkpoint)[0].items())


@pytest.mark.parametrize("painted", [False, True])
@pytest.mark.parametrize("kind", ["pyrapose", "segmenter", "densefusion", "translator"])
def test_shipped_weights_know_scans_and_stand_ins(kind, painted):
    objects = builtin_objects(
        ["banana", "mustard_bottle", "potted_meat_can", "gelatin_box", "foam_brick", "lotion"], painted
    )
    assert find_weights(kind, objects, None).path == SHIPPED / "tabletop" / f"{kind}.safetensors"


def test_an_untrained_object_says_how_to_train():
    with pytest.raises(InputError, match=r"025_mug.*graspgym train all"):
        make_estimator("pyrapose", builtin_objects(["banana", "mug"]))


@pytest.fixture(scope="module")
def backbone():
    try:
        pretrained_tensors(BackboneConfig().name)
    except GraspGymError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def trio(backbone):
    with make_env("trio", painted=True) as env:
        frame, truth = frame_of(env.reset(seed=3)[0]), env.truth()
        poses = {label.name: label.T_camera_object for label in truth.labels}
        return frame, poses, truth.instances, env.setup.objects


@pytest.mark.parametrize(("estimator", "metres"), [("fused", 0.005), ("pyrapose-icp", 0.05), ("ccm", 0.05)])
def test_estimators_with_depth_place_the_trio(trio, estimator, metres):
    frame, poses, _, objects = trio
    estimates = make_estimator(estimator, objects).estimate(frame, dict.fromkeys(objects, 1))
    assert len(estimates) >= 2
    for each in estimates:
        assert PoseErrors.of(objects[each.name]).offset(each.T_camera_object, poses[each.name])[0] < metres


def test_without_depth_fused_still_finds_the_objects_and_ccm_says_why_it_cannot(trio):
    frame, poses, _, objects = trio
    flat, wanted = Frame(frame.color, None, frame.intrinsics), dict.fromkeys(objects, 1)
    estimates = make_estimator("fused", objects).estimate(flat, wanted)
    assert sorted(each.name for each in estimates) == sorted(objects)
    for each in estimates:
        centers = [pose.apply(objects[each.name].mesh.center) for pose in (each.T_camera_object, poses[each.name])]
        assert np.linalg.norm(np.diff(frame.intrinsics.project(centers), axis=0)) < 25
    with pytest.raises(InputError, match="needs depth"):
        make_estimator("ccm", objects).estimate(flat, wanted)


def test_a_translated_frame_changes_on_the_objects_alone(trio):
    frame, _, instances, objects = trio
    translated = make_translator("ccm", objects).translate(frame)
    changed = (translated.color != frame.color).any(axis=2)
    assert translated.depth is frame.depth
    assert changed[instances > 0].mean() > 0.6
    assert (instances[changed] > 0).mean() > 0.8
