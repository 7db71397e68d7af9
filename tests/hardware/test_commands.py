"""The commands, as the manual gives them."""

import io
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from graspgym.assets.bop import BopDataset
from graspgym.benchmarks.cli import main
from graspgym.core import InputError
from graspgym.envs.cell import load_cell
from graspgym.envs.setup import Setup
from graspgym.hardware.backend import calibrated_offsets
from graspgym.hardware.devices import Devices
from graspgym.hardware.emulators.remote import Remote
from graspgym.hardware.emulators.server import Emulator, spare_address


@pytest.fixture
def graspgym(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        output = "".join(capsys.readouterr())
        assert (stop.value.code or 0) == status, output
        return " ".join(output.split())

    return run


def trials_of(folder):
    return [json.loads(line) for line in Path(folder, "trials.jsonl").read_text().splitlines()]


def test_from_an_uncalibrated_cell_to_a_run_beside_its_twin(graspgym, emulators, tmp_path):
    address, config = spare_address(), tmp_path / "emulated.toml"
    command = [sys.executable, "-c", "from graspgym.benchmarks.cli import main; main()", "emulate"]
    with subprocess.Popen([*command, "--address", address, "--speed", "30"], stdout=subprocess.PIPE) as emulator:
        try:
            assert address.encode() in emulator.stdout.readline()
            config.write_bytes(b"\xef\xbb\xbf# my bench\r\n" + config.read_bytes().replace(b"\n", b"\r\n"))
            assert "FAULT calibration" in graspgym("doctor --config emulated.toml", status=1)
            assert "graspgym calibrate" in graspgym("run graspa --backend real --config emulated.toml", status=1)
            assert "Residual" in graspgym("calibrate --config emulated.toml --views 14")
            assert config.read_text().startswith("# my bench")
            assert "pose" not in Path("emulated.toml.bak").read_text()

            setup = Setup(cell := load_cell(config), {})
            remote = Remote(address, cell.real["emulator_key"])
            remote.call("clear_table")
            truth = remote.call("status")
            found = setup.robot.T_cell_base.inverse() @ setup.T_mount_camera
            true = truth.T_cell_base.inverse() @ truth.T_cell_camera
            assert found.distance_to(true) < 0.002
            assert np.degrees(found.angle_to(true)) < 0.3
            assert setup.robot.T_cell_base.distance_to(truth.T_cell_base) < 0.002
            assert "ok table" in graspgym("doctor --config emulated.toml")
            assert (truth.travel, truth.finger_commands, remote.call("status").travel) == (0, 0, 0)

            run = "run graspa --painted --config emulated.toml --trials 2 --workers 0"
            graspgym(f"{run} --backend real --out real")
            graspgym(f"{run} --out twin")
        finally:
            emulator.send_signal(signal.SIGINT)
    assert [(trial["success"], trial["details"]["emulator_success"]) for trial in trials_of("real")] == [
        (True, True)
    ] * 2
    assert cell.real["emulator_key"] not in Path("real/summary.json").read_text()
    assert "2 of 2 after" in graspgym("compare twin real")
    frames = BopDataset(tmp_path / "real" / "frames")
    assert [len(frames.targets[image]) for image in frames.images] == [5, 5]
    assert frames.frame(frames.images[0]).intrinsics == setup.intrinsics


def test_a_run_asks_the_operator_and_keeps_its_trials_when_they_stop(graspgym, emulated, monkeypatch):
    cell = emulated("ur5")
    cell.emulator.write_cell(Path("cell.toml"), unattended=False)
    run, travel = "run graspa --painted --backend real --config cell.toml --trials 3", cell.status().travel
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert "needs an operator" in graspgym(f"{run} --out nobody", status=1)
    assert cell.status().travel == travel

    monkeypatch.setattr("sys.stdin", io.StringIO("move\n\nslipped\nstop\n"))
    assert "Stand these on their outlines" in graspgym(f"{run} --out stopped", status=1)
    (trial,) = trials_of("stopped")
    assert (trial["success"], trial["details"]["corrected"]["success"]) == (False, True)


@pytest.mark.parametrize("backend", ["sim", "real"])
def test_pick_moves_objects_to_the_place_until_none_is_left(graspgym, emulated, backend):
    cell = emulated("ur5")
    cell.emulator.write_cell(Path("cell.toml"))
    output = graspgym(f"pick --objects foam_brick --place 0.25 -0.12 0 --config cell.toml --backend {backend}")
    assert "Placed 061_foam_brick. Placed 1; none is left" in output
    if backend == "real":
        (brick,) = cell.status().objects.values()
        assert brick.translation[:2] == pytest.approx((0.25, -0.12), abs=0.06)


def test_capture_needs_only_a_camera(graspgym, emulated):
    cell = emulated("ur5")
    cell.emulator.write_cell(Path("cell.toml"))
    graspgym("pick --objects foam_brick --place 0.25 -0.12 0 --config cell.toml --backend real --dry-run")
    cell.remote.call("inject", "lost_link")
    assert "061_foam_brick" in graspgym(
        "capture --config cell.toml --objects foam_brick --frames 2 --every 0 --out seen"
    )
    assert len(BopDataset(Path("seen")).images) == len(list(Path("seen/overlays").iterdir())) == 2
    assert "not empty" in graspgym("capture --config cell.toml --out seen", status=1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("emulate --fault lost_lnk", "Did you mean 'lost_link'"),
        ("emulate --fault lost_link@soon", "NAME@SECONDS"),
        ("emulate --out mine.toml", "no emulator wrote it"),
        ("calibrate --config mine.toml", "there is no default"),
        ("run graspa --backend real --painted", "there is no default"),
        ("pick --objects banana --place 300 100 0", "metres"),
        ("pick --objects banana --place 0.3 0.1 -0.05", "under the table"),
        ("doctor --config missing.toml", "missing.toml"),
    ],
)
def test_bad_input_gets_a_message(graspgym, line, message):
    Path("mine.toml").write_text("[table]\nheight = 0.7\n")
    assert message in graspgym(line, status=1)
    assert Path("mine.toml").read_text() == "[table]\nheight = 0.7\n"


def test_emulators_survive_noise_on_their_ports(emulated, rng):
    for robot, ports in (("ur5", (29999, 30003, 30004, 63352, 30100)), ("hsr-ros2", (9090,))):
        cell = emulated(robot)
        for port in ports * 5:
            with socket.create_connection((cell.emulator.address, port)) as link:
                link.sendall(rng.bytes(rng.integers(1, 300)))
        assert cell.env().reset(seed=0)[0]["depth"].any()


@pytest.mark.parametrize("address", ["0.0.0.0", "192.0.2.1", "localhost", "127.0.0.1.example", ""])
def test_an_emulator_cannot_be_described_off_loopback(address):
    with pytest.raises(InputError, match="loopback"):
        Emulator(address=address)


def test_a_cell_calibrated_by_the_first_release_opens():
    devices = Devices(Setup(load_cell(Path(__file__).parent / "calibrated-v1.toml"), {}))
    assert calibrated_offsets(devices).shape == (6,)
    assert devices.settings.calibration.views == 20
