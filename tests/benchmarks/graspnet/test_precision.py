import numpy as np
import pytest

from graspgym.assets.graspnet import GraspNet
from graspgym.benchmarks.graspnet.precision import Surface, average_precisions, needed_frictions


@pytest.fixture
def frictions(published):
    dataset = GraspNet(published.root)
    view = dataset.view(100, 0)
    surfaces = [Surface.from_mesh(dataset.model(number).mesh) for number in view.object_ids]
    objects = [(surface, label.T_camera_object) for surface, label in zip(surfaces, view.labels, strict=True)]
    return lambda *rows: needed_frictions(np.reshape(rows, (-1, 17)), objects, view.T_table_camera)


@pytest.mark.parametrize("degrees", [0, 15, 35])
def test_jaws_askew_on_a_box_need_the_tangent_of_their_angle(published, frictions, degrees):
    row = published.from_above(58, (0, 0, 0.02), np.radians(degrees))
    assert frictions(row) == pytest.approx([np.tan(np.radians(degrees))], abs=0.002)


def test_jaws_off_a_cans_middle_need_the_slope_of_its_side(published, frictions):
    assert frictions(published.from_above(2, (0, 0.02, 0.04))) == pytest.approx([np.tan(np.arcsin(2 / 3))], abs=0.1)


def test_grasps_that_collide_or_hold_nothing_fail(published, frictions):
    finger_inside = published.from_above(58, (0, 0, 0.02), width=0.03)
    palm_inside = published.from_above(58, (0, 0, 0.005))
    air = published.from_above(58, (0, 0, 0.1))
    too_wide = published.from_above(58, (0, 0, 0.02), np.pi / 2, width=0.2)
    too_wide[13:16] += 0.002 * too_wide[[5, 8, 11]]
    through_table = published.from_above(58, (0, 0, 0.02))
    through_table[3] = 0.06
    for row in (finger_inside, palm_inside, air, too_wide, through_table):
        assert frictions(row).tolist() == [np.inf]


def test_duplicates_are_dropped_and_each_object_counts_ten_times_at_most(published, frictions):
    twins = [
        published.from_above(58, (0, y, 0.02), turn, score=score) for y, turn, score in [(0, 0, 1), (0.02, 0.3, 2)]
    ]
    assert frictions(*twins) == pytest.approx([np.tan(0.3)], abs=0.002)
    fan = [published.from_above(2, (0, 0, z), turn) for z in (0.04, 0.08) for turn in np.arange(10) * 0.6]
    assert len(frictions(*fan, *twins)) == 11
    assert len(frictions()) == 0


def test_average_precision_by_hand():
    tail = np.sum(1 / np.arange(3, 51))
    one, both = (1 + 1 / 2 + tail) / 50, (1 + 1 / 2 + 2 * tail) / 50
    assert average_precisions(np.array([0.3, np.inf, 0.9])) == pytest.approx([0, one, one, one, both, both])
    assert average_precisions(np.zeros(50)).tolist() == [1] * 6
    assert average_precisions(np.zeros(0)).tolist() == [0] * 6
