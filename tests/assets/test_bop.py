import json
import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

from graspgym.assets.bop import (
    BopDataset,
    ImageId,
    ImageResult,
    read_results,
    scene_folder,
    write_models,
    write_results,
    write_scene,
    write_targets,
)
from graspgym.assets.bop.visibility import render_visibility
from graspgym.assets.objects import ObjectModel, catalogue
from graspgym.core import Frame, InputError, Intrinsics, Label, LabelledFrame, Pose, PoseEstimate
from graspgym.core.render.raster import rasterize_depth
from graspgym.core.shapes import box, cylinder, joined

CAMERA = Intrinsics(200, 210, 79.5, 59.5, 160, 120)
FIRST = ImageId(1, 0)
OFF_CENTRE = Pose.from_translation((0.01, 0.02, 0))
OBJECTS = catalogue(
    [
        ObjectModel("brick", box((0.1, 0.05, 0.02), (200, 30, 30))),
        ObjectModel("can", cylinder(0.02, 0.06, (20, 40, 220)).transformed(OFF_CENTRE)),
    ]
)
LABELS = (
    Label("brick", Pose.from_translation((0, 0, 0.51))),
    Label("brick", Pose.from_translation((0.06, 0, 0.61))),
    Label("can", Pose.from_rotvec((1, 0.2, 0), (-0.1, 0.05, 0.5))),
    Label("can", Pose.from_translation((3, 0, 0.5))),
)
ROW = "1,0,2,0.5,0 -1 0 1 0 0 0 0 1,10.5 -20 500,0.25"
HEADER = "scene_id,im_id,obj_id,score,R,t,time"


@pytest.fixture(scope="module")
def labelled():
    together = joined(*(OBJECTS[label.name].mesh.transformed(label.T_camera_object) for label in LABELS))
    depth = rasterize_depth(together, Pose.identity(), CAMERA)
    color = np.random.default_rng(0).integers(0, 255, (120, 160, 3), np.uint8)
    return LabelledFrame(Frame(color, depth, CAMERA), *render_visibility(LABELS, OBJECTS, CAMERA, None))


@pytest.fixture
def root(tmp_path, labelled):
    write_models(tmp_path / "set", OBJECTS)
    write_scene(scene_folder(tmp_path / "set", "test", 1), [labelled] * 2, OBJECTS)
    write_targets(tmp_path / "set")
    return tmp_path / "set"


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_what_is_written_is_read_back(root, labelled):
    dataset = pickle.loads(pickle.dumps(BopDataset(root)))
    read = dataset.labelled_frames()[1]
    assert dataset.targets[FIRST] == {"brick": 2, "can": 1}
    assert read.frame.intrinsics == CAMERA
    assert np.array_equal(read.frame.color, labelled.frame.color)
    assert np.array_equal(read.instances, labelled.instances)
    assert np.abs(read.frame.depth - labelled.frame.depth).max() < 6e-5
    assert np.allclose(read.labels[2].T_camera_object.matrix, LABELS[2].T_camera_object.matrix)
    can = dataset.objects["can"]
    assert np.allclose(can.mesh.bounds, OBJECTS["can"].mesh.bounds)
    assert can.mesh.colors[0].tolist() == [20, 40, 220]
    assert can.symmetries.continuous[0].point == pytest.approx([0.01, 0.02, 0], abs=1e-6)
    assert can.symmetries.discrete[0].apply((0.01, 0.02, 0)) == pytest.approx([0.01, 0.02, 0], abs=1e-6)


def test_the_files_hold_millimetres_and_hand_worked_boxes(root):
    scene = root / "test" / "000001"
    assert json.loads((scene / "scene_gt.json").read_text())["0"][0]["cam_t_m2c"] == [0, 0, 510]
    assert json.loads((root / "models/models_info.json").read_text())["1"]["size_x"] == pytest.approx(100)
    front, behind, _, outside = json.loads((scene / "scene_gt_info.json").read_text())["0"]
    # The front face is 100 mm wide at 500 mm: 40 pixels. It hides about half of the second brick.
    assert (front["bbox_obj"][0], front["bbox_obj"][2], front["visib_fract"]) == (60, 39, 1)
    assert behind["visib_fract"] == pytest.approx(0.5, abs=0.03)
    assert (outside["bbox_visib"], outside["visib_fract"]) == ([-1] * 4, 0)


def test_without_masks_or_visibility_the_most_visible_instance_still_counts(root, labelled):
    scene = root / "test" / "000001"
    shutil.rmtree(scene / "mask_visib")
    (scene / "scene_gt_info.json").unlink()
    edit_json(scene / "scene_gt.json", lambda truths: truths["0"].reverse())
    [can] = [label for label in BopDataset(root).target_labels(FIRST) if label.name == "can"]
    assert can.T_camera_object.translation[0] == pytest.approx(-0.1)
    assert np.array_equal(BopDataset(root).labelled_frame(ImageId(1, 1)).instances, labelled.instances)


def test_a_labelled_split_is_preferred_as_in_homebreweddb(root, labelled):
    (root / "test").rename(root / "val_primesense")
    write_scene(scene_folder(root, "test_primesense", 7), [labelled.frame])
    write_scene(scene_folder(root, "train_pbr", 0), [labelled], OBJECTS, jpeg=True)
    assert BopDataset(root).split == "val_primesense"
    assert BopDataset(root).targets[FIRST] == {"brick": 2, "can": 1}
    assert not BopDataset(root, "test").has_truth
    assert BopDataset(root / "train_pbr").frame(ImageId(0, 0)).color.shape == (120, 160, 3)
    with pytest.raises(InputError, match="train_pbr, val_primesense"):
        BopDataset(root, "validation")


def test_grey_tiffs_another_depth_scale_and_a_sensor_suffix(root, labelled):
    scene = root / "test" / "000001"
    for old, new, pixels in [("rgb", "gray", labelled.frame.color[..., 0]), ("depth", "depth", labelled.frame.depth)]:
        shutil.rmtree(scene / old)
        (scene / f"{new}_3dlong").mkdir()
        Image.fromarray(pixels).save(scene / f"{new}_3dlong" / "000000.tif")
    edit_json(scene / "scene_camera.json", lambda cameras: cameras["0"].update(depth_scale=1000))
    (scene / "scene_camera.json").rename(scene / "scene_camera_3dlong.json")
    frame = BopDataset(root).frame(FIRST)
    assert np.array_equal(frame.color[..., 2], labelled.frame.color[..., 0])
    assert np.allclose(frame.depth, labelled.frame.depth)


@pytest.mark.parametrize("factor", [0.001, 0.1, 10, 1000])
def test_depth_in_other_units_is_refused(root, factor):
    edit_json(root / "test/000001/scene_camera.json", lambda cameras: cameras["0"].update(depth_scale=0.1 * factor))
    with pytest.raises(InputError, match="units"):
        BopDataset(root).frame(FIRST)


def test_a_damaged_record_is_named(root):
    edit_json(root / "test/000001/scene_camera.json", lambda cameras: cameras["1"]["cam_K"].pop())
    with pytest.raises(InputError, match=r"scene_camera\.json.*1/cam_K"):
        BopDataset(root).frame(FIRST)


def test_a_scene_that_fails_midway_leaves_nothing(tmp_path, labelled):
    def frames():
        yield labelled.frame
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_scene(tmp_path / "000001", frames())
    assert not list(tmp_path.iterdir())


def test_results_survive_a_round_trip(root):
    dataset, estimate = BopDataset(root), PoseEstimate("can", LABELS[2].T_camera_object, 0.75)
    write_results(root / "r.csv", dataset, {FIRST: ImageResult([estimate], 0.1)})
    [read] = read_results(root / "r.csv", dataset)[FIRST]
    assert (read.name, read.score) == ("can", 0.75)
    assert np.allclose(read.T_camera_object.matrix, estimate.T_camera_object.matrix)


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n{ROW}\n",
        f"\ufeff{HEADER}\r\n{ROW}\r\n",
        f"\ufeff{ROW}",
        ROW.removesuffix("0.25"),
        f"\n{HEADER}\n\n,,,,,,\n{ROW}\n\n",
        f"{HEADER}\n{ROW}".replace(",", ";"),
        f"{HEADER}\n{ROW}".replace(",", ";").replace(".", ","),
        f"{HEADER}\r{ROW}".replace(",", "\t"),
        f"My method\n{HEADER.upper()}\n" + ", ".join(f'"{cell}"' for cell in ROW.split(",")),
        "\n".join(",".join(reversed(line.split(","))) for line in (HEADER, ROW)),
    ],
)
def test_results_as_people_save_them(root, text):
    (root / "any name.txt").write_bytes(text.encode())
    [read] = read_results(root / "any name.txt", BopDataset(root))[FIRST]
    assert (read.name, read.score) == ("can", 0.5)
    assert read.T_camera_object.apply((1, 0, 0)) == pytest.approx([0.0105, 0.98, 0.5])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (ROW.rpartition(",")[0], "line 3: expected 7 columns, found 6"),
        (ROW.replace("10.5", "nan"), "line 3: t is NaN"),
        (ROW.replace("10.5 ", ""), "line 3: t has 2 numbers"),
        (ROW.replace("0 -1 0", "0 -2 0"), "line 3: R is not a rotation"),
        (ROW.replace("0 -1 0", "0 1 0"), "line 3: R is a reflection"),
        (ROW.replace("1,0,2", "1,0,can"), "line 3: obj_id is not numeric"),
        (ROW.replace("10.5 -20 500", "0.0105 -0.02 0.5"), "units"),
    ],
)
def test_a_bad_row_is_named(root, row, message):
    (root / "r.csv").write_text(f"{HEADER}\n\n{row}\n")
    with pytest.raises(InputError, match=message):
        read_results(root / "r.csv", BopDataset(root))


def test_mangled_results_give_poses_or_a_clear_error(root, rng):
    dataset, clean, outcomes = BopDataset(root), f"{HEADER}\n{ROW}\n{ROW}\n".encode(), set()
    for _ in range(400):
        mangled = bytearray(clean)
        for place in rng.integers(len(clean), size=2):
            mangled[place] = rng.choice(list(b',;"\n\r\x00\xff -e9.n'))
        (root / "r.csv").write_bytes(mangled)
        try:
            found = read_results(root / "r.csv", dataset)
            outcomes.add(all(np.isfinite(one.T_camera_object.matrix).all() for ones in found.values() for one in ones))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_the_published_sets_load(data):
    lmo, real = BopDataset(data("bop/lmo")), BopDataset(data("bop/ycb-real"))
    assert (len(lmo.targets), sum(sum(wanted.values()) for wanted in lmo.targets.values())) == (100, 720)
    assert lmo.frame(lmo.images[0]).depth is None
    assert lmo.objects["obj_000001"].mesh.diameter == pytest.approx(0.102099, abs=1e-5)
    assert real.objects["obj_000002"].mesh.texture is not None
    assert all(real.depth(image).max() > 0.5 for image in real.images)


def test_rendered_visibility_agrees_with_lm_os_own(data):
    lmo = BopDataset(data("bop/lmo"))
    image = lmo.images[0]
    published = lmo.labels(image)
    rendered, _ = render_visibility(published, lmo.eval_objects, lmo.intrinsics(image), None)
    # With no depth, only labelled objects can hide each other.
    gaps = [ours.visible_fraction - theirs.visible_fraction for ours, theirs in zip(rendered, published, strict=True)]
    assert min(gaps) > -0.05
    assert np.median(gaps) < 0.1
