import numpy as np
import pytest

from graspgym.assets.objects import ObjectModel
from graspgym.benchmarks.pose_errors import PoseErrors
from graspgym.core import Intrinsics, Pose, Symmetries
from graspgym.core.render.raster import rasterize_depth
from graspgym.core.shapes import box, cylinder

CAMERA = Intrinsics(1000, 1000, 639.5, 359.5, 1280, 720)
AHEAD = Pose.from_translation((0, 0, 1.01))
PLATE = PoseErrors(box((0.2, 0.1, 0.02)), Symmetries(), 0.2)


def test_a_sideways_shift_gives_hand_worked_errors():
    shifted = Pose.from_translation((0.05, 0, 0)) @ AHEAD
    assert PLATE.add(shifted, AHEAD) == pytest.approx(0.05)
    assert PLATE.mssd(shifted, AHEAD) == pytest.approx(0.05)
    assert PLATE.mspd(shifted, AHEAD, CAMERA) == pytest.approx(25)
    depth = rasterize_depth(PLATE.mesh, AHEAD, CAMERA)
    assert PLATE.vsd(shifted, AHEAD, depth, CAMERA, np.array([0.05])) == pytest.approx(1 - 150 / 250)


def test_vsd_ignores_what_is_hidden_and_counts_depth_against_each_tolerance():
    depth = rasterize_depth(PLATE.mesh, AHEAD, CAMERA)
    farther = Pose.from_translation((0, 0, 0.015)) @ AHEAD
    assert PLATE.vsd(farther, AHEAD, depth, CAMERA, np.array([0.05, 0.1])) == pytest.approx([1, 0], abs=0.04)
    depth[:, :600] = depth[:, 680:] = 0.5
    assert PLATE.vsd(Pose.from_translation((0.05, 0, 0)) @ AHEAD, AHEAD, depth, CAMERA, np.array([0.05])) == 0


def test_symmetric_copies_have_no_error(rng):
    errors, truth = PoseErrors.of(ObjectModel("can", cylinder(0.03, 0.1))), AHEAD @ Pose.random_rotation(rng)
    copy = truth @ Pose.from_rpy((np.pi, 0, 1.234))
    assert errors.add(copy, truth) > 0.05
    assert errors.add_s(copy, truth) < 0.003
    assert errors.mssd(copy, truth) < 0.0005
    assert errors.offset(Pose.from_translation((0, 0.002, 0)) @ copy, truth) == pytest.approx((0.002, 0), abs=0.08)


def test_pruning_symmetries_changes_nothing(rng):
    model = ObjectModel("can", cylinder(0.03, 0.1))
    errors, vertices = PoseErrors.of(model), model.mesh.vertices
    copies = np.array([Pose(matrix).apply(vertices) for matrix in errors._symmetries])
    for _ in range(10):
        estimate, truth = (Pose.from_rotvec(rng.normal(size=3), rng.normal((0, 0, 1), 0.02)) for _ in range(2))
        every = np.linalg.norm(truth.apply(copies) - estimate.apply(vertices), axis=2).max(axis=1)
        assert errors.mssd(estimate, truth) == pytest.approx(every.min())
