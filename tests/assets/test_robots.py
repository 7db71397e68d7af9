from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from graspgym.assets.robots import ROBOTS, make_robot
from graspgym.core.bullet import connect
from graspgym.core.errors import InputError
from graspgym.core.pose import Pose


def packaged(package, relative):
    if (spec := find_spec(package)) is None:
        pytest.skip(f"needs {package}")
    return Path(spec.origin).parent / relative


def bare_urdf(path, folder):
    """The URDF's joints alone, so that its meshes need not be found."""
    tree = ElementTree.ElementTree(ElementTree.fromstring(path.read_text().replace("drake:", "drake_")))
    for link in tree.iter("link"):
        link[:] = []
    tree.write(folder / "bare.urdf")
    client = connect()
    body = client.loadURDF(str(folder / "bare.urdf"), useFixedBase=True)
    infos = [client.getJointInfo(body, index) for index in range(client.getNumJoints(body))]

    def pose(link, **joints):
        for info in infos:
            if info[1].decode() in joints:
                client.resetJointState(body, info[0], joints[info[1].decode()])
        index = next(info[0] for info in infos if info[12].decode() == link)
        position, orientation = client.getLinkState(body, index, computeForwardKinematics=True)[4:6]
        return Pose.from_quaternion_xyzw(orientation, position)

    return pose


@pytest.mark.parametrize(
    ("name", "package", "urdf"),
    [
        ("ur5", "compas_fab", "data/robot_library/ur5_robot/urdf/robot_description.urdf"),
        ("ur5e", "airo_models", "arms/ur5e/ur5e.urdf"),
    ],
)
def test_forward_kinematics_agree_with_the_published_urdf(name, package, urdf, rng, tmp_path):
    robot, pose = make_robot(name), bare_urdf(packaged(package, urdf), tmp_path)
    for joints in rng.uniform(-3, 3, (10, 6)):
        expected = pose("base").inverse() @ pose("tool0", **dict(zip(robot.joint_names, joints, strict=True)))
        np.testing.assert_allclose(robot.flange(joints).matrix, expected.matrix, atol=1e-4)


def test_the_pads_follow_the_published_linkage(tmp_path):
    pose = bare_urdf(packaged("airo_models", "grippers/robotiq_2f_85/urdf/robotiq_2f_85.urdf"), tmp_path)
    gripper = make_robot("ur5").gripper
    for angle in np.linspace(0, 0.79, 6):
        pad = pose("left_inner_finger_pad", finger_joint=angle, left_inner_finger_joint=-angle).translation
        assert gripper.reach(2 * np.hypot(*pad[:2]) - 0.00635) == pytest.approx(pad[2], abs=0.001)


def test_the_hsr_at_zero_is_the_sum_of_its_published_offsets():
    robot = make_robot("hsr")
    np.testing.assert_allclose(robot.flange(np.zeros(10)).translation, (0.158, 0.078, 0.8255), atol=1e-9)
    raised = robot.head(np.eye(10)[3] * 0.4)
    np.testing.assert_allclose(raised.translation, (-0.059796, 0.022, 0.752 + 0.2 + 0.215172), atol=1e-9)
    np.testing.assert_allclose(raised.rotation[:, 2], (1, 0, 0), atol=1e-9)


@pytest.mark.parametrize("name", ROBOTS)
def test_inverse_kinematics_undo_forward_kinematics(name, rng):
    robot = make_robot(name, Pose.from_rotvec((0.01, 0, 1), (0.1, -0.5, 0)))
    for joints in rng.uniform(robot.lower, robot.upper, (100, len(robot.joints))):
        hand = robot.hand(joints)
        solutions = robot.inverse(hand, joints)
        np.testing.assert_allclose(solutions[0], joints, atol=1e-5)
        assert np.abs(robot.hands(solutions) - hand.matrix).max() < 1e-7
        assert robot.within_limits(solutions)


@pytest.mark.parametrize("name", ROBOTS)
def test_a_pose_out_of_reach_has_no_solution(name):
    robot = make_robot(name)
    assert len(robot.inverse(Pose.from_translation((0.3, 0, 2)), robot.home)) == 0


def test_an_unknown_robot_lists_the_known_ones():
    with pytest.raises(InputError, match="ur5, ur5e, hsr"):
        make_robot("panda")
