import re

import cv2
import numpy as np
import pytest

from graspgym.core import Frame, Intrinsics, Pose
from graspgym.core.render import Instance, default_renderer
from graspgym.hardware.boards import CHARUCO, GRASPA
from graspgym.hardware.sheets import printed_sheet, write_page

CAMERA = Intrinsics(612, 608, 325, 236, 640, 480)


def test_graspa_markers_are_where_the_benchmark_has_them():
    dictionary = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)
    corners, ids, _ = cv2.aruco.ArucoDetector(dictionary).detectMarkers(GRASPA.picture(2))
    assert sorted(ids.ravel()) == list(range(35))
    for marker, index in zip(corners, ids.ravel(), strict=True):
        (u, v), (row, column) = marker.reshape(4, 2)[0] / 2, divmod(index, 7)
        assert (u - 553.5, 390.5 - v) == pytest.approx((76 * column - 513, 361 - 76 * row), abs=0.3)


@pytest.mark.parametrize(("board", "other"), [(CHARUCO, GRASPA), (GRASPA, CHARUCO)], ids=["charuco", "graspa"])
def test_a_partly_covered_board_is_located(board, other, blocks):
    T_board_camera = Pose.look_at(board.centre + np.array([0.15, -0.25, 0.5]), board.centre)
    cover = Instance(blocks.objects["blue"].mesh, Pose.from_translation(board.centre + np.array([0.11, 0.07, 0.03])))
    picture = default_renderer().render(
        [Instance(printed_sheet(board), Pose.identity()), cover], CAMERA, T_board_camera
    )
    frame = Frame(picture.color, None, CAMERA)
    found = board.find(frame).T_camera_board
    assert found.distance_to(T_board_camera.inverse()) < 0.002
    assert np.degrees(found.angle_to(T_board_camera.inverse())) < 0.3
    assert other.find(frame) is None


def test_a_page_is_of_true_size(tmp_path):
    write_page(path := tmp_path / "board.pdf", CHARUCO, "a board")
    points = re.search(rb"MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", path.read_bytes()).groups()
    assert [float(side) / 72 * 25.4 for side in points] == pytest.approx([297, 210], abs=0.01)


def test_an_outline_covers_the_place_of_its_object(blocks):
    texture = printed_sheet(GRASPA, [(blocks.objects["blue"], Pose.from_translation((-0.484, 0.333, 0.03)))]).texture
    changed = np.argwhere((texture != printed_sheet(GRASPA).texture).any(axis=2)) / 2
    assert (changed.min(axis=0) + changed.max(axis=0)) / 2 == pytest.approx((390.5 - 333, 553.5 - 484), abs=1)
    assert np.ptp(changed, axis=0) == pytest.approx((30, 60), abs=4)
