"""Each fault ends in a bounded wait, a message with its likely cause, and no motion afterwards."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from graspgym.core import GraspGymError, InputError, Pose
from graspgym.envs.cell import Cell
from graspgym.envs.make import make_env
from graspgym.envs.motion.gate import Halted
from graspgym.envs.motion.trajectory import timed
from graspgym.envs.scene import FixedScenes, Scene
from graspgym.envs.spaces import grasp_action
from graspgym.hardware.drivers.interfaces import RobotFault, wait_for
from graspgym.hardware.emulators.server import Emulator, spare_address
from graspgym.hardware.operators import Declined

PATIENCE = 45
"""Seconds, on the slowest machine. ur_rtde on its own would wait for 300."""
ASIDE = Pose.from_translation((-0.2, 0, 0))


@contextmanager
def fails(error, match=None):
    began = time.monotonic()
    with pytest.raises(error, match=match):
        yield
    assert time.monotonic() - began < PATIENCE


def at_rest(cell):
    return wait_for(lambda: None if (status := cell.status()).moving else status, PATIENCE, "It keeps moving.")


def assert_stays_still(cell, env, held=()):
    """Though the fault is cleared, and whatever is asked of the robot."""
    before = at_rest(cell)
    cell.remote.call("repair")
    here = np.array([before.joints, before.joints + 0.01])
    with pytest.raises(GraspGymError):
        env.rig.backend.follow(timed(here, False, env.setup.robot, env.setup.cell.limits))
    with pytest.raises(GraspGymError):
        env.rig.backend.grip(0.08, 20)
    time.sleep(0.3)
    after = cell.status()
    assert (after.travel, after.finger_commands, after.held) == (before.travel, before.finger_commands, held)


def holding_the_block(cell):
    env = cell.env()
    env.reset(seed=0)
    env.motion.pick(cell.blocks.grasp("red"))
    return env


@pytest.mark.parametrize(
    ("robot", "fault", "message"),
    [
        ("ur5e", "protective_stop", "protective stop"),
        ("ur5e", "emergency_stop", "emergency stop"),
        ("ur5e", "lost_link", "Lost the link"),
        ("ur5e", "link_reset", "Lost the link"),
        ("hsr-ros1", "link_reset", "Lost the link"),
        ("hsr-ros1", "protective_stop", "protective stop"),
        ("hsr-ros2", "emergency_stop", "emergency stop"),
        ("hsr-ros2", "lost_link", "Lost the link"),
    ],
)
def test_a_fault_while_carrying_stops_the_robot_and_keeps_the_grip(emulated, robot, fault, message):
    cell = emulated(robot)
    env = holding_the_block(cell)
    start = env.motion.hand()
    cell.remote.call("set_speed", 1)
    cell.remote.call("inject", fault, 0.3)
    with fails(RobotFault, message):
        env.motion.move_hand(ASIDE @ start, seconds=30)
    assert_stays_still(cell, env, held=("red",))
    assert env.setup.robot.hand(cell.status().joints).distance_to(start) < 0.1
    with pytest.raises(Halted):
        env.motion.open()


@pytest.mark.parametrize("robot", ["ur5e", "hsr-ros1", "hsr-ros2"])
def test_ctrl_c_stops_a_move(emulated, robot):
    cell = emulated(robot)
    env = holding_the_block(cell)
    start = env.motion.hand()
    cell.remote.call("set_speed", 1)

    def interrupt_once_moving():
        wait_for(lambda: cell.status().moving or over.is_set(), PATIENCE, "It does not start.")
        if not over.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    cell.closing.callback((over := threading.Event()).set)
    threading.Thread(target=interrupt_once_moving).start()
    with fails(KeyboardInterrupt):
        env.motion.move_hand(ASIDE @ start, seconds=10)
    assert_stays_still(cell, env, held=("red",))
    assert env.setup.robot.hand(cell.status().joints).distance_to(start) < 0.045  # short of the HSR's first leg


def test_after_an_exception_only_the_operator_restarts_the_robot(emulated, blocks):
    class Broken:
        lift = 0.15

        def test(self, motion, judge):
            raise ZeroDivisionError

    cell = emulated("ur5e")
    env = cell.env(protocol=Broken())
    env.reset(seed=0)
    with pytest.raises(ZeroDivisionError):
        env.step(grasp_action(blocks.grasp("red")))
    cell.operator.agrees = False
    with pytest.raises(Declined):
        env.reset()
    assert_stays_still(cell, env, held=("red",))

    cell.operator.agrees, cell.operator.asked = True, []
    env.reset()
    assert cell.operator.asked == ["move", "open"]
    env.motion.pick(blocks.grasp("red"))
    assert cell.status().held == ("red",)


@pytest.mark.parametrize(
    ("robot", "fault", "message"),
    [
        ("ur5e", "registers_in_use", "EtherNet/IP"),
        ("ur5e", "local_control", "Remote Control"),
        ("ur5e", "protective_stop", "Unlock it"),
        ("ur5e", "gripper_fault", "fault 14"),
        ("hsr-ros2", "serial_goals", "send_action_goals_in_new_thread"),
    ],
)
def test_a_robot_that_is_not_ready_never_moves(emulated, robot, fault, message):
    cell = emulated(robot)
    cell.remote.call("set_speed", 1)
    cell.remote.call("inject", fault)
    env, before = cell.env(), cell.status()
    with fails(RobotFault, message):
        env.reset(seed=0)
    assert_stays_still(cell, env)
    assert cell.status().joints == pytest.approx(env.setup.robot.home if "hsr" in robot else before.joints, abs=1e-3)


@pytest.mark.parametrize(
    ("robot", "fault", "message"),
    [
        ("ur5e", "camera_stops", "no frame"),
        ("ur5e", "stale_frames", "stale"),
        ("hsr-ros1", "camera_stops", "no frame"),
        ("hsr-ros2", "stale_frames", "stale"),
        ("ur5e", "gripper_fault", "too much current"),
        ("hsr-ros1", "gripper_fault", "gripper's motor"),
        ("ur5e", "ignored_move", "short of its end"),
        ("hsr-ros2", "ignored_move", "short of its end"),
    ],
)
def test_a_device_that_fails_between_moves_halts_the_robot(emulated, blocks, monkeypatch, robot, fault, message):
    cell = emulated(robot)
    env = cell.env()
    env.reset(seed=0)
    monkeypatch.setattr("graspgym.hardware.drivers.ur.STALL_TIMEOUT", 1)
    if "camera" in fault or "frames" in fault:
        monkeypatch.setattr(env.rig.backend.devices.camera, "_timeout", 3 if "hsr" in robot else 1)
    cell.remote.call("inject", fault)
    with fails(RobotFault, message):
        env.motion.observe()
        env.motion.pick(blocks.grasp("red"))
    assert_stays_still(cell, env)


@pytest.mark.parametrize("robot", ["ur5e", "hsr-ros2"])
def test_a_hand_that_meets_something_unseen_stops_and_loses_the_trial(emulated, blocks, robot):
    cell = emulated(robot)
    env = cell.env(scene=Scene(blocks.placements[1:], (0,)))
    env.reset(seed=0)
    cell.remote.call("lay_out", Scene(blocks.placements, (1,), settling="pin"), np.random.default_rng(0))
    observation, *_, info = env.step(grasp_action(blocks.grasp("red", (0, 0.039, -0.02))))
    assert info["cause"] == "collision"
    assert "met something" in info["details"]["message"]
    assert cell.operator.asked == ["move", "move"]
    assert observation["joints"] == pytest.approx(env.setup.views[0], abs=0.005)


def test_a_stop_pressed_while_the_table_is_set_costs_only_a_prompt(emulated, blocks, monkeypatch):
    cell = emulated("ur5e")
    env, operator = cell.env(), cell.operator
    lay_out, briefings = operator.lay_out, []
    monkeypatch.setattr(
        operator, "lay_out", lambda *args: (cell.remote.call("inject", "emergency_stop"), lay_out(*args))
    )
    monkeypatch.setattr(operator, "allow_motion", lambda text: (briefings.append(text), cell.remote.call("repair")))
    env.reset(seed=0)
    assert "emergency stop" in briefings[1]
    env.motion.pick(blocks.grasp("red"))
    assert cell.status().held == ("red",)


def test_a_camera_that_was_knocked_is_noticed_before_the_pick(emulated, blocks):
    cell = emulated("ur5e")
    env, knock = cell.env(), Pose.from_rotvec((0.05, 0, 0))
    cell.remote.call("bump_camera", knock)
    cell.closing.callback(cell.remote.call, "bump_camera", knock.inverse())
    env.reset(seed=0)
    travel = cell.status().travel
    with fails(RobotFault, "graspgym calibrate"):
        env.step(grasp_action(blocks.grasp("red", (0, 0, 0.1))))
    assert cell.status().travel == travel


def test_another_arm_than_the_cell_file_has_is_refused(emulated):
    with fails(RobotFault, "is not a ur5:"):
        emulated("ur5e").env({"robot.model": "ur5", "real.calibration.robot": "ur5"}).reset(seed=0)


def test_another_camera_than_the_calibrated_one_is_refused(emulated):
    with fails(RobotFault, "not the camera that was calibrated"):
        emulated("ur5e").env({"camera.fx": 620}).reset(seed=0)


_LONG_MOVE = """
import sys
from graspgym.core import Pose
from graspgym.envs.make import make_env
from graspgym.envs.scene import FixedScenes, Scene

env = make_env(FixedScenes({}, [Scene((), ())]), backend="real", config=sys.argv[1])
env.reset(seed=0)
print(flush=True)
env.motion.move_hand(Pose.from_translation((0, -0.1, 0)) @ env.motion.hand(), seconds=600)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="finds child processes in /proc")
@pytest.mark.parametrize(
    ("robot", "fate"),
    [("ur5e", "killed"), ("ur5e", "killed with its child"), ("ur5e", "suspended"), ("hsr-ros2", "killed")],
)
def test_the_robot_stops_when_graspgym_dies(emulated, tmp_path, robot, fate):
    with_children = "child" in fate
    cell = emulated(robot)
    cell.emulator.write_cell(config := tmp_path / "cell.toml")
    cell.remote.call("set_speed", 2)
    with subprocess.Popen([sys.executable, "-c", _LONG_MOVE, config], stdout=subprocess.PIPE, cwd=tmp_path) as client:
        cell.closing.callback(client.kill)
        assert client.stdout.readline()
        wait_for(lambda: cell.status().moving, PATIENCE, "It does not start.")
        children = Path(f"/proc/{client.pid}/task/{client.pid}/children").read_text().split()
        assert children or not with_children
        for child in children if with_children else ():
            os.kill(int(child), signal.SIGSTOP)
        client.send_signal(signal.SIGSTOP if fate == "suspended" else signal.SIGKILL)
        for child in children if with_children else ():
            os.kill(int(child), signal.SIGKILL)
        try:
            travel = at_rest(cell).travel
        finally:
            client.kill()
    time.sleep(0.5)
    assert cell.status().travel == travel


@pytest.mark.parametrize(("robot", "port"), [("ur5", 30004), ("hsr", 9090)])
def test_a_refused_connection_names_the_address(emulators, robot, port):
    cell = Emulator(Cell().changed({"robot.model": robot}), address := spare_address(), calibrated=True).client_cell()
    with fails(RobotFault, f"Can't connect .* {address}:{port} .*Check the address"):
        make_env(FixedScenes({}, [Scene((), ())]), backend="real", config=cell).reset()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"real": {}}, "there is no default"),
        ({"real.calibration": None}, "graspgym calibrate"),
        ({"camera.pose": None}, "graspgym calibrate"),
        ({"robot.model": "ur5e"}, "calibrated for the ur5 "),
        ({"real.calibration.joint_offsets": [0.0]}, "6 values"),
        ({"real.adress": "127.0.0.1"}, "Did you mean 'address'"),
        ({"real.emulator_key": None}, "only an emulator may run unattended"),
        ({"real.address": "localhost"}, "loopback"),
        ({"real.watchdog": 60}, "watchdog"),
    ],
)
def test_an_unfit_cell_file_is_refused_before_anything_connects(changes, message):
    cell = Emulator(address=spare_address(), calibrated=True).client_cell().changed(changes)
    with pytest.raises(InputError, match=message):
        make_env(FixedScenes({}, []), backend="real", config=cell)


def test_a_dry_run_plans_and_never_takes_control(emulated, blocks):
    cell = emulated("ur5e")
    env, before = cell.env(dry_run=True), cell.status()
    env.reset(seed=0)
    assert env.step(grasp_action(blocks.grasp("red")))[4]["cause"] == "dry run"
    assert cell.operator.asked == []
    assert_stays_still(cell, env)
    assert (cell.status().travel, cell.status().finger_commands) == (before.travel, before.finger_commands)


def test_the_controller_is_told_the_tool_and_the_payload(emulated):
    cell = emulated("ur5e")
    cell.env({"real.tool_mass": 1.1, "real.tool_centre": (0.01, 0.0, 0.06)}).reset(seed=0)
    settings = cell.status().settings
    assert settings["payload"] == [1.1, 0.01, 0, 0.06]
    assert settings["tcp"][:3] == pytest.approx([0, 0, 0.155], abs=0.01)
