from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from graspgym.agents import make_agent
from graspgym.agents.antipodal_proposals import graspnet_grasps, propose_grasps
from graspgym.assets.builtin import builtin_objects
from graspgym.assets.graspnet import from_graspnet, read_example
from graspgym.assets.robots.gripper import ROBOTIQ_2F_85
from graspgym.benchmarks.graspnet.precision import best_distinct
from graspgym.core import Pose, shapes
from graspgym.core.cloud import depth_points
from graspgym.core.planes import support_plane
from graspgym.envs import Cell
from graspgym.envs.make import make_env


def boxes_on_a_table(rng, *boxes):
    table = np.column_stack([rng.uniform(-0.2, 0.2, (60_000, 2)), np.zeros(60_000)])
    clouds = [pose.apply(shapes.box(size).sample(40_000, rng).points) for size, pose in boxes]
    return np.concatenate([table, *clouds]) + rng.normal(0, 0.0005, (60_000 + 40_000 * len(boxes), 3))


@pytest.mark.parametrize("turn", [0.0, 0.6, 2.0])
def test_a_box_is_pinched_across_its_narrow_side_at_its_middle(rng, turn):
    pose = Pose.from_rotvec((0, 0, turn), (0.03, -0.02, 0.025))
    points = boxes_on_a_table(rng, ((0.15, 0.04, 0.05), pose))
    best = propose_grasps(points, np.ones(len(points), bool), ROBOTIQ_2F_85).grasps()[0].transformed(pose.inverse())
    assert abs(best.pose.rotation[1, 1]) > np.cos(np.radians(8))
    assert np.abs(best.pose.translation[:2]).max() < 0.006
    assert -0.006 < best.pose.translation[2] < 0.025
    assert 0.05 < best.opening <= 0.085


def test_nothing_is_proposed_on_a_bare_table_a_wide_box_or_what_may_not_be_picked(rng):
    for size, pickable in [((0.1, 0.1, 0.001), True), ((0.1, 0.1, 0.05), False)]:
        points = boxes_on_a_table(rng, (size, Pose.from_translation((0, 0, size[2] / 2))))
        assert not propose_grasps(points, np.full(len(points), pickable), ROBOTIQ_2F_85).grasps()
    assert (propose_grasps(points, np.ones(len(points), bool), ROBOTIQ_2F_85).scores < 0.1).all()


def test_grasps_on_the_real_graspnet_frame_lie_on_objects_and_clear_the_table(data):
    frame, labels = read_example(data("graspnet/example"))
    beside_the_robot = np.broadcast_to(np.arange(1280) < 900, frame.depth.shape)
    rows = best_distinct(graspnet_grasps(frame, mask=beside_the_robot))[:15]
    table, points = support_plane(frame.depth, frame.intrinsics), depth_points(frame.depth, frame.intrinsics, 2)
    raised = points[table.height(points) > 0.006]
    for grasp in (from_graspnet(row, fingertip=0) for row in rows):
        half = grasp.opening / 2
        assert table.height(grasp.pose.apply([(0, half, 0), (0, -half, 0)])).min() > 0.002
        x, y, z = grasp.pose.inverse().apply(raised).T
        swept = (np.abs(x) < 0.011) & (z < 0)
        assert (swept & (np.abs(y) < half)).sum() > 20
        assert (swept & (np.abs(np.abs(y) - half - 0.004) < 0.004)).sum() < 5
    pads = [from_graspnet(row, ROBOTIQ_2F_85.pad_length / 2).pose.translation for row in rows]
    distances, nearest = KDTree([label.T_camera_object.translation for label in labels]).query(pads)
    assert distances.max() < 0.1
    assert len(set(nearest)) >= 4


def test_the_agent_clears_a_table_with_no_meshes_and_leaves_a_wall_alone():
    wall = {"size": (0.2, 0.02, 0.12), "position": (0, -0.26, 0.06)}
    objects = builtin_objects(["shampoo", "lotion", "foam_brick"], painted=True)
    with closing(make_env("packed", objects=objects, config=Cell().changed({"obstacles": [wall]}))) as env:
        agent, (observation, _), over = (
            make_agent("antipodal", replace(env.setup, objects={})),
            env.reset(seed=0),
            False,
        )
        while not over:
            observation, _, over, _, info = env.step(agent.act(observation))
            assert agent.trace.grasp is None or agent.trace.grasp.pose.translation[1] > -0.23
    assert info["cleared"] >= 4
