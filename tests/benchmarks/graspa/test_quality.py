import numpy as np
import pytest

from graspgym.benchmarks.graspa.quality import grasp_quality, wrench_margin
from graspgym.core import Grasp, Pose, shapes
from graspgym.envs import Cell, Setup
from graspgym.envs.motion.collision import Body

BODY = Body(Setup(Cell(), {}))
BAR = shapes.box((0.16, 0.04, 0.04))


def quality(position, turn=0.0, opening=0.08):
    pose = Pose.from_rotvec((0, 0, turn), position) @ Pose.from_rotvec((np.pi, 0, 0))
    return grasp_quality(BAR, Grasp(pose, opening), BODY, np.random.default_rng(0))


def test_the_middle_of_a_bar_beats_its_end_and_air_scores_nothing():
    assert 1 > quality((0, 0, 0)).collision_free > quality((0.065, 0, 0)).collision_free > 0
    assert quality((0, 0, 0.2)).collision_free == 0
    assert quality((0, 0, 0), turn=np.pi / 2).collision_free == 0


def test_draws_that_hit_a_narrow_hand_lower_only_the_overall_quality():
    wide, narrow = quality((0, 0, 0)), quality((0, 0, 0), opening=0.048)
    assert wide.overall == pytest.approx(wide.collision_free)
    assert 0 < narrow.overall < 0.85 * narrow.collision_free


def test_contacts_on_one_side_have_no_force_closure(rng):
    surface = BAR.sample(60, rng)
    top = surface.normals[:, 2] > 0.9
    assert wrench_margin(surface.points[top], surface.normals[top], BAR) == 0
    assert 0.1 < wrench_margin(surface.points, surface.normals, BAR) < 1
