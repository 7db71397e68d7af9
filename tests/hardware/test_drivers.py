"""The drivers' parts that need no robot."""

import socketserver
import threading
from base64 import b64encode
from contextlib import closing

import numpy as np
import pytest

from graspgym.assets.robots import make_robot
from graspgym.core import Pose
from graspgym.envs.cell import Cell
from graspgym.envs.motion.paths import hand_line
from graspgym.envs.motion.trajectory import timed
from graspgym.hardware.drivers import robotiq
from graspgym.hardware.drivers.interfaces import RobotFault
from graspgym.hardware.drivers.pieces import straight_pieces
from graspgym.hardware.emulators.server import spare_address


def test_pieces_keep_to_a_line_of_the_hand_and_to_its_speed():
    robot, limits = make_robot("ur5"), Cell().cautious().limits
    start = robot.hand(robot.home)
    trajectory = timed(hand_line(robot, robot.home, Pose.from_translation((0.25, 0, 0)) @ start), True, robot, limits)
    pieces = straight_pieces(trajectory)
    assert 1 < len(pieces) < 20
    assert pieces[-1][1] == pytest.approx(trajectory.joints[-1])
    for first, last, seconds in pieces:
        assert robot.hand((first + last) / 2).translation[1:] == pytest.approx(start.translation[1:], abs=0.002)
        assert np.abs(last - first).max() / seconds <= 1.001 * limits.joint_speed
    assert len(straight_pieces(timed(trajectory.joints[[0, -1]], False, robot, limits))) == 1


@pytest.mark.parametrize(
    ("encoding", "row", "big", "expected"),
    [
        ("rgb8", bytes([1, 2, 3, 0]), 0, [1, 2, 3]),
        ("bgr8", bytes([1, 2, 3]), 0, [3, 2, 1]),
        ("16UC1", bytes([0xE8, 0x03]), 0, 1.0),
        ("16UC1", bytes([0x01, 0xF4, 0, 0]), 1, 0.5),
        ("32FC1", bytes([0, 0, 0x40, 0x3F]), 0, 0.75),
    ],
)
def test_ros_images_are_read_in_any_order_of_bytes_and_with_padding(encoding, row, big, expected):
    pytest.importorskip("roslibpy")
    from graspgym.hardware.drivers.head_camera import decode_image

    message = {"encoding": encoding, "height": 2, "width": 1, "is_bigendian": big, "data": b64encode(row * 2)}
    assert decode_image(message)[1, 0] == pytest.approx(expected)
    for flaw in ({"width": 7}, {"encoding": "yuv422"}):
        with pytest.raises(RobotFault, match="head camera"):
            decode_image(message | flaw)


def test_no_answer_from_the_gripper_socket_is_misread(rng):
    garbage = [rng.bytes(rng.integers(1, 600)) for _ in range(40)]
    answers = [b"POS ?\n", b"STA 3\n", b"", b"POS 1 2\n", "POS ²\n".encode(), *garbage, b"POS 230\n"]
    count = len(answers)

    class Answer(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.readline()
            self.wfile.write(answers.pop(0))

    with socketserver.TCPServer((address := spare_address(), robotiq.PORT), Answer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for _ in range(count - 1):
            with closing(robotiq.RobotiqGripper(address, 0.1, 10)) as gripper, pytest.raises(RobotFault, match="2F-85"):
                gripper.width()
        with closing(robotiq.RobotiqGripper(address, 0.1, 10)) as gripper:
            assert gripper.width() == 0
        server.shutdown()
