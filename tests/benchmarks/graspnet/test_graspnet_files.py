import shutil

import numpy as np
import pytest

from graspgym.assets.graspnet import GraspNet, from_graspnet, read_example, read_predictions, to_graspnet
from graspgym.core import Grasp, InputError, Pose

PIXELS = [(807, 416), (543, 440), (519, 245), (503, 534), (642, 308), (364, 374), (627, 136), (415, 298), (690, 412)]


def test_the_real_frames_poses_project_to_the_known_pixels(data):
    frame, labels = read_example(data("graspnet/example"))
    pixels = frame.intrinsics.project([label.T_camera_object.translation for label in labels])
    assert pixels == pytest.approx(np.array(PIXELS), abs=1)
    assert [label.name for label in labels][1:3] == ["graspnet_002_tomato_soup_can", "graspnet_005_banana"]
    assert np.mean(frame.depth == 0) == pytest.approx(0.105, abs=0.001)
    assert 0.35 < frame.depth[440, 543] < 0.5


@pytest.mark.parametrize("z_down", [False, True])
def test_every_view_puts_the_objects_at_one_place_on_the_table(published, z_down):
    if z_down:
        np.save(published.folder / "cam0_wrt_table.npy", np.diag([1, -1, -1, 1]) @ published.cameras[0].matrix)
    dataset = GraspNet(published.root)
    assert (dataset.scenes, dataset.views(100)) == ([100], [0, 1])
    for view in (dataset.view(100, 0), dataset.view(100, 1)):
        for number, label in zip(view.object_ids, view.labels, strict=True):
            found = view.T_table_camera @ label.T_camera_object
            assert found.matrix == pytest.approx(published.objects[number].matrix, abs=5e-4)
    frame = dataset.frame(100, 1)
    assert (frame.color[0, 0].tolist(), frame.depth[0, 0], frame.intrinsics.cy) == ([200, 0, 0], 0.5, 366.5)
    assert (dataset.model(2).mass, dataset.model(2).mesh.extents[2]) == pytest.approx((0.349, 0.1))


def load_all(root, camera="kinect"):
    dataset = GraspNet(root, camera)
    return dataset.views(100), dataset.frame(100, 0), [dataset.model(i) for i in dataset.view(100, 0).object_ids]


@pytest.mark.parametrize(
    "missing",
    [
        "scenes",
        "models/058",
        *(f"scenes/scene_0100/kinect/{name}" for name in ("", "camK.npy", "camera_poses.npy", "cam0_wrt_table.npy")),
        *(f"scenes/scene_0100/kinect/{name}" for name in ("annotations", "annotations/0000.xml", "depth/0000.png")),
    ],
)
def test_what_is_missing_is_named_with_its_place(published, missing):
    path = published.root / missing
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(InputError) as error:
        load_all(published.root)
    assert str(path) in str(error.value)


@pytest.mark.parametrize("name", ["annotations/0000.xml", "camK.npy", "camera_poses.npy"])
def test_damaged_files_are_read_or_refused_but_never_crash(published, rng, name):
    path, dataset = published.folder / name, GraspNet(published.root)
    content, refused = path.read_bytes(), 0
    for _ in range(150):
        damaged = bytearray(content[: None if rng.random() < 0.8 else rng.integers(1, len(content))])
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            dataset.view(100, 0)
        except InputError:
            refused += 1
    assert refused > 30


def test_a_grasp_has_the_same_fingertips_and_axes_in_both_conventions(rng):
    grasp = Grasp(Pose.from_translation(rng.normal(size=3)) @ Pose.random_rotation(rng), 0.06)
    (row,) = to_graspnet([grasp], fingertip=0.015, scores=[0.7])
    rotation = row[4:13].reshape(3, 3)
    assert row[:2] == pytest.approx([0.7, 0.06])
    assert row[13:16] + row[3] * rotation[:, 0] == pytest.approx(grasp.pose.apply((0, 0, 0.015)))
    assert rotation[:, :2] == pytest.approx(grasp.pose.rotation[:, [2, 1]])
    assert from_graspnet(row, 0.015).pose.matrix == pytest.approx(grasp.pose.matrix)


def test_predictions_come_best_first_and_may_be_empty(published, tmp_path):
    path = tmp_path / "0000.npy"
    np.save(path, np.float32([published.from_above(2, score=score) for score in (0.25, 0.75)]))
    assert read_predictions(path)[:, 0].tolist() == [0.75, 0.25]
    for empty in ([], np.zeros((0, 17))):
        np.save(path, empty)
        assert read_predictions(path).shape == (0, 17)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:, :16], r"shape \(n, 17\)"),
        (lambda rows: rows * [[1], [np.nan]], "row 1 is not finite"),
        (lambda rows: rows * [[1], [2]], "row 1 has no rotation"),
        (lambda rows: rows * ([1] * 13 + [1000] * 4), "units are metres"),
        (lambda rows: rows.astype(object), "plain NumPy array"),
    ],
)
def test_bad_predictions_name_the_file_and_the_cause(published, tmp_path, change, message):
    np.save(tmp_path / "0000.npy", change(np.array([published.from_above(2)] * 2)))
    with pytest.raises(InputError, match=f"0000.npy.*{message}"):
        read_predictions(tmp_path / "0000.npy")
