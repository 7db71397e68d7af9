import numpy as np
import pytest

from graspgym.assets.bop import BopDataset
from graspgym.assets.builtin import builtin_object
from graspgym.assets.objects import ObjectModel
from graspgym.assets.symmetry import detect_symmetries, symmetries_of
from graspgym.core import Pose, Symmetries
from graspgym.core.shapes import box, cylinder, loft, sphere

ASKEW = Pose.from_rotvec((0.4, -0.9, 1.7), (0.3, -0.1, 0.2))


@pytest.mark.parametrize(
    ("mesh", "discrete", "continuous"),
    [
        (box((0.04, 0.07, 0.11)), 3, 0),
        (box((0.05, 0.05, 0.11)), 7, 0),
        (box((0.05, 0.05, 0.05)), 23, 0),
        (cylinder(0.05, 0.04, segments=3), 5, 0),
        (cylinder(0.04, 0.03, segments=6), 11, 0),
        (cylinder(0.03, 0.1), 1, 1),
        (loft([(0, 0.04, 0.04), (0.1, 0.01, 0.01)]), 0, 1),
    ],
)
def test_solids_have_their_known_groups_in_any_frame(mesh, discrete, continuous):
    found = detect_symmetries(mesh.transformed(ASKEW))
    assert (len(found.discrete), len(found.continuous)) == (discrete, continuous)
    for axis in found.continuous:
        assert abs(axis.direction @ ASKEW.rotation[:, 2]) == pytest.approx(1)
        assert ASKEW.inverse().apply(axis.point)[:2] == pytest.approx([0, 0], abs=1e-6)


def test_every_rotation_of_a_ball_is_near_a_listed_one(rng):
    rotations = detect_symmetries(sphere(0.03)).matrices(36)[:, :3, :3]
    for _ in range(20):
        traces = np.einsum("nij,ij->n", rotations, Pose.random_rotation(rng).rotation)
        assert np.degrees(np.arccos((traces.max() - 1) / 2)) < 25


@pytest.mark.parametrize("name", ["mug", "banana", "power_drill"])
def test_a_handle_or_a_bend_leaves_no_symmetry(name):
    assert not symmetries_of(builtin_object(name, painted=True))


def test_given_symmetries_are_kept_even_if_empty():
    assert not symmetries_of(ObjectModel("box", box((0.04, 0.07, 0.11)), symmetries=Symmetries()))


def test_the_eggbox_has_the_half_turn_that_bop_lists(data):
    eggbox = BopDataset(data("bop/lmo")).eval_objects["obj_000010"]
    [found], [listed] = detect_symmetries(eggbox.mesh).discrete, eggbox.symmetries.discrete
    assert found.angle_to(listed) < np.radians(5)
