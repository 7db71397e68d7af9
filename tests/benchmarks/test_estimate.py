import json
import shutil

import numpy as np
import pytest

from graspgym.assets.bop import BopDataset, read_results, scene_folder, write_models, write_scene, write_targets
from graspgym.assets.builtin import builtin_objects
from graspgym.assets.images import read_color
from graspgym.benchmarks.cli import main
from graspgym.benchmarks.estimate import Method, estimate_dataset
from graspgym.benchmarks.overlay import ESTIMATE_COLOR
from graspgym.envs.synthetic.generator import FrameGenerator
from graspgym.envs.synthetic.settings import SceneSettings


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root, objects = tmp_path_factory.mktemp("set"), builtin_objects(["banana", "mustard_bottle"], painted=True)
    settings = SceneSettings(("resting",), style="plain", distance=(0.7, 0.8), elevation=(55, 75))
    generate = FrameGenerator({name: [model] for name, model in objects.items()}, settings)
    write_models(root, objects)
    write_scene(scene_folder(root, "test", 1), map(generate, range(3)), objects)
    write_targets(root)
    return root


@pytest.fixture
def root(original, tmp_path):
    return shutil.copytree(original, tmp_path / "set")


@pytest.fixture
def run(capsys):
    def command(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([*map(str, arguments), *(["--workers", "0"] if arguments[0] == "estimate" else [])])
        return stop.value.code or 0, *capsys.readouterr()

    return command


def test_poses_from_a_dataset_with_no_truth_score_well(original, root, run):
    for path in root.glob("test/*/scene_gt*"):
        path.unlink()
    assert run("estimate", root, "--out", root / "r.csv", "--overlays", root / "pictures")[0] == 0
    scores = json.loads(run("score", original, root / "r.csv", "--json")[1])
    assert scores["add"] == 1
    assert scores["ar"] > 0.9
    picture = read_color(root / "pictures" / "000001_000002.png").astype(int)
    assert np.count_nonzero(np.abs(picture - ESTIMATE_COLOR).max(axis=2) < 80) > 200
    status, _, errors = run("score", root, root / "r.csv")
    assert status == 1
    assert "no scene_gt.json" in errors


def test_a_truncated_image_is_named_and_the_rest_are_kept(original, root, run):
    broken, out = root / "test/000001/rgb/000001.png", root / "r.csv"
    broken.write_bytes(broken.read_bytes()[:2000])
    status, _, errors = run("estimate", root, "--out", out)
    assert status == 1
    assert str(broken) in errors
    assert [image.image for image in read_results(out, BopDataset(root))] == [0, 2]

    kept = set(out.read_text().splitlines())
    shutil.copy(original / broken.relative_to(root), broken)
    assert run("estimate", root, "--out", out, "--resume")[0] == 0
    assert kept < set(out.read_text().splitlines())


def test_an_interrupt_keeps_finished_images_and_the_earlier_file(root, monkeypatch):
    frame = BopDataset.frame

    def interrupted(dataset, image):
        if image.image == 2:
            raise KeyboardInterrupt
        return frame(dataset, image)

    monkeypatch.setattr(BopDataset, "frame", interrupted)
    (root / "r.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        estimate_dataset(BopDataset(root), root / "r.csv", Method(), workers=0)
    assert len(read_results(root / "r.csv", BopDataset(root))) == 2
    assert (root / "r.csv.1.bak").read_text() == "earlier"


def test_a_header_alone_scores_zero_and_no_depth_gives_nulls(root, run):
    shutil.rmtree(root / "test/000001/depth")
    (root / "r.csv").write_text("scene_id,im_id,obj_id,score,R,t,time\n")
    scores = json.loads(run("score", root, root / "r.csv", "--json")[1])
    assert [scores[key] for key in ("add", "ar_mssd", "ar_mspd", "ar_vsd", "ar")] == [0, 0, 0, None, None]
    assert "need depth" in run("score", root, root / "r.csv")[1]
    assert "need depth" in run("estimate", root, "--estimator", "geometric", "--out", root / "r.csv")[2]
    assert (root / "r.csv").exists()
