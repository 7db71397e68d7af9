"""Generating and training, with networks small enough to learn in seconds."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from graspgym.assets import builtin_objects
from graspgym.assets.bop import BopDataset
from graspgym.benchmarks.cli import main
from graspgym.benchmarks.learning.generate import generate
from graspgym.benchmarks.learning.sources import Generated, Stored
from graspgym.benchmarks.learning.train import Budget, Job, train, train_all
from graspgym.benchmarks.pose_errors import PoseErrors
from graspgym.core import GraspGymError, InputError
from graspgym.envs.synthetic import SceneSettings
from graspgym.perception import make_estimator
from graspgym.perception.learning.storage import load_frozen
from graspgym.perception.pyrapose.network import PyraPose

SMALL = SceneSettings(("alone",), "plain", 96, 96, (30, 30), (0.4, 0.42), depth_noise=False)
FOCAL = 179


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    """A narrow, random ResNet in the hub's layout."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    tensors, widths = {}, (16, 16, 32, 32, 32)

    def add(conv, norm, inputs, outputs, kernel):
        tensors[f"{conv}.weight"] = torch.randn(outputs, inputs, kernel, kernel) / (kernel * inputs**0.5)
        for part, value in (("weight", 1.0), ("bias", 0.0), ("running_mean", 0.0), ("running_var", 1.0)):
            tensors[f"{norm}.{part}"] = torch.full((outputs,), value)

    add("conv1", "bn1", 3, widths[0], 7)
    for stage in range(1, 5):
        block, inputs, outputs = f"layer{stage}.0", widths[stage - 1], widths[stage]
        add(f"{block}.conv1", f"{block}.bn1", inputs, outputs, 3)
        add(f"{block}.conv2", f"{block}.bn2", outputs, outputs, 3)
        add(f"{block}.downsample.0", f"{block}.downsample.1", inputs, outputs, 1)
    path = tmp_path_factory.mktemp("backbone") / "tiny.safetensors"
    save_file(tensors, path)
    return str(path)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    generate(builtin_objects(["lotion"]), 3, folder, SMALL, seed=2, workers=0)
    return folder


def tiny(backbone, steps, **changes):
    return {
        "backbone": {"name": backbone, "frozen_convolutions": 0, "rank": None},
        "recipe": {
            "batch_size": 4,
            "gpu_batch_size": 4,
            "learning_rate": 3e-3,
            "epochs": steps,
            "epoch_frames": 4,
            "blur": 0,
            "muon": True,
        },
        **changes,
    }


def pyrapose_job(dataset, backbone, out, steps):
    narrow = {"width": 24, "class_width": 24, "correspondence_width": 48, "surface_width": 48, "window": 96}
    changes = tiny(backbone, steps, zoom=0, turn=0, harsh_camera=False, focal=FOCAL, **narrow)
    # The paper's loss: with so few views, the size term holds one of them in a wrong rotation.
    changes |= {"correspondence_weight": 0.125, "size_weight": 0}
    return Job(Stored.open(dataset, None), out, Budget(10, pool_gigabytes=0.002), changes=changes)


def assert_poses_are_right(estimator, dataset, weights, diameters=0.1, depth=True):
    frames = BopDataset(dataset, "train_pbr")
    errors, estimator = PoseErrors.of(frames.objects["lotion"]), make_estimator(estimator, frames.objects, weights)
    for image in frames.images:
        frame = frames.frame(image) if depth else replace(frames.frame(image), depth=None, T_cell_camera=None)
        (label,), (estimate,) = frames.labels(image), estimator.estimate(frame, {"lotion": 1})
        assert errors.add_s(estimate.T_camera_object, label.T_camera_object) < diameters * errors.diameter


def test_tiny_models_learn_a_tiny_set_until_their_poses_are_right(dataset, backbone, tmp_path):
    job = pyrapose_job(dataset, backbone, tmp_path, 500)
    train("pyrapose", job)
    assert_poses_are_right("pyrapose", dataset, tmp_path)
    assert_poses_are_right("pyrapose-icp", dataset, tmp_path, diameters=0.03)
    assert_poses_are_right("fused", dataset, tmp_path, diameters=0.3, depth=False)

    train(
        "segmenter",
        replace(job, changes=tiny(backbone, 150, width=16, mask_width=8, head_depth=1, window=96, focal=FOCAL)),
    )
    train("densefusion", replace(job, changes=tiny(backbone, 400, decoder_width=8, width=16, points=64)))
    assert_poses_are_right("densefusion", dataset, tmp_path)

    train("refiner", replace(job, changes=tiny(backbone, 300, width=24, crop=64)))
    assert_poses_are_right("fused", dataset, tmp_path, diameters=0.5, depth=False)

    photographs, color = tmp_path / "my photographs", BopDataset(dataset, "train_pbr").labelled_frames()[0].frame.color
    photographs.mkdir()
    (photographs / "notes.txt").write_text("not a photograph")
    Image.new("L", (90, 50)).save(photographs / "dark.png")
    changes = {"width": 4, "blocks": 1, "discriminator_width": 4, "recipe.epochs": 2, "recipe.epoch_frames": 4}
    with pytest.raises(InputError, match="Nothing was detected in the 1 photographs"):
        train("translator", replace(job, changes=changes, photographs=photographs))
    assert not list(tmp_path.rglob("translator*"))
    for name, mode, side in (("a.JPG", "RGB", 640), ("b.png", "RGBA", 1280)):
        canvas = np.zeros((144, 192, 3), np.uint8)
        canvas[:96, :96] = color
        Image.fromarray(canvas).resize((side, side * 3 // 4)).convert(mode).save(photographs / name)
    train("translator", replace(job, changes=changes, photographs=photographs))
    assert_poses_are_right("ccm", dataset, tmp_path, diameters=0.2)


@pytest.fixture(scope="module")
def trained(dataset, backbone, tmp_path_factory):
    job = pyrapose_job(dataset, backbone, tmp_path_factory.mktemp("weights"), 3)
    train("pyrapose", job)
    return job


@pytest.fixture
def job(trained, tmp_path):
    return replace(trained, out=shutil.copytree(trained.out, tmp_path / "weights"))


def interrupted(job, monkeypatch, interruption):
    """Train afresh, with a checkpoint at every step, until `interruption` replaces the third step's losses."""
    shutil.rmtree(job.out)
    losses, calls = PyraPose.losses, []

    def failing(self, batch, progress):
        calls.append(1)
        return losses(self, batch, progress) if len(calls) < 3 else interruption(losses(self, batch, progress))

    with monkeypatch.context() as patch:
        patch.setattr(PyraPose, "losses", failing)
        train("pyrapose", replace(job, budget=replace(job.budget, checkpoint_seconds=0)))


def test_a_nan_stops_the_run_and_the_last_good_checkpoint_resumes(job, monkeypatch):
    with pytest.raises(GraspGymError, match=r"NaN.*last good checkpoint"):
        interrupted(job, monkeypatch, lambda terms: {name: term * float("nan") for name, term in terms.items()})
    assert json.loads((job.out / "pyrapose.json").read_text())["budget"][0]["steps"] == 2
    history = train("pyrapose", job)
    assert history.steps == 3
    assert [point["samples"] for point in history.curve] == [4, 8, 12]
    assert {path.name for path in (job.out / "training").iterdir()} >= {"pyrapose-curves.png", "pyrapose-samples.jpg"}


def test_a_damaged_or_foreign_checkpoint_is_refused_and_kept(job):
    with pytest.raises(InputError, match="other objects or settings"):
        train("pyrapose", replace(job, changes={**job.changes, "aggregation": "fpn"}))
    checkpoint = job.out / "training" / "pyrapose.checkpoint.safetensors"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"checkpoint\.safetensors is missing or damaged"):
        train("pyrapose", job)
    assert checkpoint.stat().st_size == 5000


def test_weights_are_found_by_mesh_not_by_name(job):
    lotion, shampoo = builtin_objects(["lotion", "shampoo"]).values()
    make_estimator("pyrapose", {"my bottle": replace(lotion, name="my bottle")}, job.out)
    repainted = replace(lotion, mesh=replace(lotion.mesh, colors=255 - lotion.mesh.colors))
    for other in (shampoo, repainted):
        with pytest.raises(InputError, match="trained for other objects"):
            make_estimator("pyrapose", {"lotion": other}, job.out)


def test_weights_for_one_object_start_a_training_for_others(job, tmp_path):
    objects = builtin_objects(["shampoo", "banana"], painted=True)
    source = Generated({name: [model] for name, model in objects.items()}, SMALL)
    changes = {"recipe.learning_rate": 0.0}
    train("pyrapose", Job(source, tmp_path / "others", job.budget, changes=changes, start_from=job.out))
    first, second = load_frozen(PyraPose, job.objects, job.out), load_frozen(PyraPose, objects, tmp_path / "others")
    assert second.config.width == 24
    torch.testing.assert_close(second.pyramid.laterals[0].weight, first.pyramid.laterals[0].weight)
    assert second.shapes.diameters.tolist() == pytest.approx([model.mesh.diameter for model in objects.values()])


def test_train_all_gives_every_estimator_its_weights(dataset, backbone, tmp_path):
    changes = {"backbone.name": backbone, "recipe.batch_size": 2, "recipe.epochs": 1, "recipe.epoch_frames": 2}
    job = Job(Stored.open(dataset, None), tmp_path, Budget(10, pool_gigabytes=0.002), changes=changes)
    assert list(train_all(job)) == ["segmenter", "densefusion", "pyrapose"]
    frames = BopDataset(dataset, "train_pbr")
    for name in ("densefusion", "pyrapose", "pyrapose-icp"):
        assert make_estimator(name, job.objects, tmp_path).estimate(frames.frame(frames.images[0]), {"lotion": 1}) == []


def test_the_commands_for_the_papers_tables_run_on_a_set_of_their_layout(job, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(job.source.dataset.root, "lm")
    generate(builtin_objects(["lotion"]), 2, Path("lm"), SMALL, seed=3, split="test", workers=0)
    settings = [f"{key}={json.dumps(value)}" for key, value in job.changes.items()]
    for command in (
        ["train", "pyrapose", "--data", "lm", "--config", "paper", "--pool", "0.01", "--out", "w", "--set", *settings],
        ["estimate", "lm", "--estimator", "pyrapose", "--weights", "w", "--workers", "0", "--out", "pyrapose.csv"],
        ["score", "lm", "pyrapose.csv", "--json"],
    ):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(command)
        assert not stop.value.code
    assert json.loads(capsys.readouterr().out)["targets"] == 2


def test_newer_weights_ask_for_an_upgrade(job):
    card = job.out / "pyrapose.json"
    card.write_text(json.dumps(json.loads(card.read_text()) | {"format_version": 3}))
    with pytest.raises(InputError, match="newer weights format"):
        make_estimator("pyrapose", job.objects, job.out)


def test_bad_training_input_names_its_cause(job, tmp_path):
    with pytest.raises(InputError, match="no training images"):
        Stored.open(tmp_path, None)
    with pytest.raises(InputError, match="Did you mean 'aggregation'"):
        train("pyrapose", replace(job, changes={"agregation": "fpn"}))
    with pytest.raises(InputError, match="aggregation is wrong"):
        train("pyrapose", replace(job, changes={"aggregation": "bifpn"}))
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match=r"no .* photographs"):
        train_all(replace(job, photographs=tmp_path / "empty"))


def test_torchrun_trains_one_network_on_two_processes(job, dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    settings = [word for key, value in job.changes.items() for word in ("--set", f"{key}={json.dumps(value)}")]
    launcher = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
    ]
    command = [
        "--local-addr=127.0.0.1",
        "--no-python",
        Path(sys.executable).with_name("graspgym"),
        "train",
        "pyrapose",
        "--data",
        dataset,
    ]
    subprocess.run(
        [sys.executable, *launcher, *command, "--pool", "0.01", "--out", tmp_path / "w", *settings], check=True
    )
    (spent,) = json.loads((tmp_path / "w" / "pyrapose.json").read_text())["budget"]
    assert (spent["processes"], spent["steps"], spent["samples"]) == (2, 2, 16)


def test_generate_resumes_to_the_same_files_on_any_number_of_workers(tmp_path, capsys):
    def run(workers, seed="0"):
        options = ["--style", "plain", "--size", "64", "48", "--split", "test", "--seed", seed, "--workers", workers]
        with pytest.raises(SystemExit) as stop:
            main(["generate", "--objects", "lotion", "shampoo", "--frames", "30", "--out", str(tmp_path), *options])
        return stop.value.code or 0, {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    first = run("0")
    shutil.rmtree(tmp_path / "test" / "000001")
    assert run("1") == first
    assert "Wrote 5 of 30" in capsys.readouterr().out
    assert len(BopDataset(tmp_path).images) == 30
    assert run("0", seed="1") == (1, first[1])
    assert "other objects or settings" in capsys.readouterr().err
