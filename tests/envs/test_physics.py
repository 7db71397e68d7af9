"""The simulator must be able to say no."""

import numpy as np
import pytest

from graspgym.assets.builtin import builtin_objects
from graspgym.assets.objects import ObjectModel, catalogue
from graspgym.assets.resting import resting_poses
from graspgym.core import shapes
from graspgym.core.grasp import Grasp
from graspgym.core.pose import Pose
from graspgym.envs import Cell, FixedScenes, Placement, Scene, grasp_action, make_env
from graspgym.envs.motion.gate import UnsafeMotion
from graspgym.envs.motion.paths import hand_line
from graspgym.envs.motion.trajectory import timed
from graspgym.envs.sim.drop import drop_objects

CAN_MASS, CAN_FRICTION, CAN_HEIGHT = 0.37, 0.5, 0.1
OBJECTS = catalogue(
    [
        ObjectModel("can", shapes.cylinder(0.033, CAN_HEIGHT), mass=CAN_MASS, friction=CAN_FRICTION),
        ObjectModel("block", shapes.box((0.04, 0.04, 0.04)), mass=0.05),
        ObjectModel("feather", shapes.box((0.04, 0.04, 0.04)), mass=0.005),
        ObjectModel("crate", shapes.box((0.1, 0.1, 0.06)), mass=0.1),
    ]
)


def standing(name, x=0.0, y=0.0):
    return Placement(name, Pose.from_translation((x, y, OBJECTS[name].mesh.extents[2] / 2)))


def from_above(x, y, z):
    return Grasp(Pose.from_rotvec((np.pi, 0, 0), (x, y, z)), 0.085)


def started(*placements, robot="ur5", **changes):
    task = FixedScenes(OBJECTS, [Scene(placements, (0,))])
    env = make_env(task, look="clean", robot=robot, config=Cell().changed(changes))
    env.reset(seed=0)
    return env


def outcome(env, grasp):
    *_, info = env.step(grasp_action(grasp))
    return info["success"], info["cause"]


def ram(env, T_cell_hand):
    """Straight to the pose, as no agent could: past the safety gate."""
    robot = env.setup.robot
    above = robot.inverse(Pose.from_translation((0, 0, 0.15)) @ T_cell_hand, robot.home)[0]
    env.rig.simulation.world.teleport(above)
    env.rig.backend.follow(timed(hand_line(robot, above, T_cell_hand), True, robot, env.setup.cell.limits))


@pytest.mark.parametrize("robot", ["ur5", "ur5e", "hsr"])
@pytest.mark.parametrize("name", ["block", "feather"])
def test_a_centred_grasp_succeeds(robot, name):
    assert outcome(started(standing(name), robot=robot), from_above(0, 0, 0.03)) == (True, None)


@pytest.mark.parametrize("offset", [(0.05, 0, 0), (-0.05, 0, 0), (0, 0.05, 0), (0, 0, 0.05)])
def test_a_grasp_five_centimetres_off_fails(offset):
    success, cause = outcome(started(standing("block")), from_above(*np.add((0, 0, 0.03), offset)))
    assert not success
    assert cause in ("missed", "collision")


def test_a_grasp_on_empty_air_misses():
    assert outcome(started(standing("block")), from_above(0.2, 0, 0.1)) == (False, "missed")


def test_an_object_wider_than_the_opening_is_refused():
    assert outcome(started(standing("crate")), from_above(0, 0, 0.045)) == (False, "collision")


def test_lifting_another_object_fails():
    env = started(standing("can", x=0.2), standing("block"))
    assert outcome(env, from_above(0, 0, 0.03)) == (False, "wrong object")


def test_a_grasp_out_of_reach_is_not_tried():
    assert outcome(started(standing("block")), from_above(0.8, 0.8, 0.1)) == (False, "unreachable")


def test_frictionless_pads_hold_nothing():
    env = started(standing("can"), **{"gripper.friction": 0.0})
    assert outcome(env, from_above(0, 0, 0.075)) == (False, "slipped")


def slide(force, seconds):
    """How far a lifted can slides down once the grip is set to `force`."""
    env = started(standing("can"))
    env.motion.pick(from_above(0, 0, 0.075))
    env.motion.wait(0.2)
    world = env.rig.simulation.world
    before = world.center(0)[2]
    world.command_gripper(0, force)
    env.motion.wait(seconds)
    return before - world.center(0)[2]


def test_a_can_slips_at_coulombs_force():
    coulomb = CAN_MASS * 9.81 / (2 * CAN_FRICTION)
    assert slide(0.85 * coulomb, 1) > 0.02
    assert abs(slide(1.15 * coulomb, 1)) < 0.002


def test_a_firm_grip_does_not_creep():
    assert abs(slide(40, 10)) < 0.0002


def test_objects_at_rest_stay_at_rest():
    env = make_env("graspa", look="clean", painted=True)
    env.reset(seed=0)
    world = env.rig.simulation.world
    before = world.poses()
    world.wake()
    world.step(240 * 3)
    for index, pose in world.poses().items():
        assert pose.distance_to(before[index]) < 0.001
        assert pose.angle_to(before[index]) < 0.02
        assert abs(pose.apply(world.models[index].mesh.vertices)[:, 2].min()) < 0.0015


def test_a_finger_does_not_push_an_object_through_the_table():
    env = started(standing("crate"))
    with pytest.raises(UnsafeMotion, match="ran into"):
        ram(env, env.setup.robot.gripper.hand_pose(from_above(0, 0, 0.025)))
    env.motion.wait(0.2)
    gripper = env.setup.robot.gripper
    tips = env.motion.hand().apply((0, 0, gripper.reach(0.085) + gripper.pad_length / 2))
    assert env.rig.simulation.world.center(0)[2] > 0.026
    assert tips[2] > 0.054


@pytest.mark.parametrize("name", ["block", "feather"])
@pytest.mark.parametrize("force", [40.0, 235.0])
def test_fingers_stop_at_the_surface(name, force):
    env = started(standing(name), **{"gripper.force": force})
    env.motion.pick(from_above(0, 0, 0.03))
    assert env.motion.gripper_width() == pytest.approx(0.04, abs=0.002)


def test_a_mug_is_hollow():
    objects = builtin_objects(["mug"], painted=True) | {"pea": ObjectModel("pea", shapes.sphere(0.008), mass=0.005)}
    middle = objects["025_mug"].mesh.vertices.mean(axis=0)
    placements = Placement("025_mug", Pose.identity()), Placement("pea", Pose.from_translation((*middle[:2], 0.1)))
    env = make_env(FixedScenes(objects, [Scene(placements, (0,))]), look="clean")
    env.reset(seed=0)
    assert 0.008 < env.rig.simulation.world.center(1)[2] < 0.03


def test_dropped_objects_end_on_a_stable_face(rng):
    block = OBJECTS["block"]
    assert len(resting_poses(block)) == 6
    for _ in range(3):
        (pose,) = drop_objects([block], rng)
        assert pose.translation[2] == pytest.approx(0.02, abs=0.001)
    heap = drop_objects([block, OBJECTS["can"], OBJECTS["crate"]], rng, radius=0.02)
    assert heap[0].distance_to(heap[2]) > 0.045
