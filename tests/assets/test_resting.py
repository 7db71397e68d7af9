import numpy as np
import pytest

from graspgym.assets.builtin import builtin_object
from graspgym.assets.convex import convex_parts, mass_properties
from graspgym.assets.gripper_fit import fits_at_half_height, fits_gripper
from graspgym.assets.layouts import graspa_layout
from graspgym.assets.objects import ObjectModel
from graspgym.assets.pools import HOUSEHOLD
from graspgym.assets.resting import resting_poses
from graspgym.core import shapes
from graspgym.core.pose import Pose

OPENING = 0.085


def on_table(mesh):
    return ObjectModel("thing", mesh), Pose.from_translation((0, 0, -mesh.bounds[0, 2]))


def test_a_box_far_from_its_origin_has_the_textbook_inertia():
    mesh = shapes.box((0.02, 0.04, 0.1)).transformed(Pose.from_rotvec((0.3, 0.2, 1), (1, 2, 3)))
    found = mass_properties(ObjectModel("box", mesh))
    assert found.mass == pytest.approx(500 * 0.02 * 0.04 * 0.1, rel=1e-4)
    np.testing.assert_allclose(found.center, (1, 2, 3), atol=1e-6)
    np.testing.assert_allclose(found.inertia, found.mass / 12 * np.array([0.002, 0.0104, 0.0116]), rtol=1e-3)
    assert len(convex_parts(ObjectModel("box", mesh))) == 1


def test_a_cube_rests_on_each_face_equally_often():
    poses = resting_poses(ObjectModel("cube", shapes.box((0.05, 0.05, 0.05))))
    np.testing.assert_allclose([pose.probability for pose in poses], [1 / 6] * 6, atol=1e-3)
    np.testing.assert_allclose([pose.T_table_object.translation for pose in poses], [(0, 0, 0.025)] * 6, atol=1e-5)


def test_a_slab_mostly_lies_flat():
    first, second, *rest = resting_poses(ObjectModel("slab", shapes.box((0.1, 0.1, 0.01))))
    # A square of side a, seen from a distance d, fills 4 asin(a² / (a² + 4 d²)) of the sphere.
    assert first.probability == pytest.approx(np.arcsin(0.01 / 0.0101) / np.pi, abs=1e-3)
    assert second.T_table_object.translation[2] == pytest.approx(0.005, abs=1e-5)
    assert len(rest) == 4


@pytest.mark.parametrize(
    ("size", "fits"), [((0.078, 0.2, 0.05), True), ((0.083, 0.2, 0.05), False), ((0.02, 0.02, 0.004), False)]
)
def test_a_box_fits_if_it_is_narrow_and_tall_enough(size, fits):
    assert fits_gripper(*on_table(shapes.box(size)), OPENING) is fits


def test_a_wide_bowl_fits_by_its_wall():
    bowl = builtin_object("bowl", painted=True)
    assert bowl.mesh.extents[:2].min() > OPENING
    assert fits_at_half_height(bowl, Pose.identity(), OPENING)
    assert not fits_at_half_height(bowl, Pose.from_rotvec((np.pi, 0, 0), (0, 0, 0.055)), OPENING)


def test_a_knob_makes_a_wide_lid_fit_but_not_at_half_height():
    knob = shapes.cylinder(0.01, 0.02).transformed(Pose.from_translation((0, 0, 0.03)))
    lid = on_table(shapes.joined(shapes.cylinder(0.1, 0.04), knob))
    assert fits_gripper(*lid, OPENING)
    assert not fits_at_half_height(*lid, OPENING)


def test_the_gripper_fits_the_household_pool_however_it_lies():
    assert len(HOUSEHOLD) >= 15
    for name in HOUSEHOLD[::4]:
        model = builtin_object(name, painted=True)
        assert all(fits_at_half_height(model, pose.T_table_object, OPENING) for pose in resting_poses(model)), name


@pytest.mark.parametrize(("layout", "count"), [(0, 5), (1, 7), (2, 11)])
def test_layouts_stand_on_the_board(layout, count):
    assert len(graspa_layout(layout)) == count
    for name, pose in graspa_layout(layout).items():
        points = pose.apply(builtin_object(name, painted=True).mesh.vertices)
        assert -0.007 < points[:, 2].min() < 0.004, name
        assert (points[:, :2].min(axis=0) > (-0.57, -0.06)).all() and (points[:, :2].max(axis=0) < (0.06, 0.4)).all()
