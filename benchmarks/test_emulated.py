"""The real backend against its targets, on the emulators. `pytest -s` prints the figures."""

# pyright: reportMissingImports=false
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from graspgym.benchmarks import Run
from graspgym.envs.cell import load_cell
from graspgym.envs.make import make_cell
from graspgym.envs.setup import Setup
from graspgym.hardware.calibration.session import calibrate
from graspgym.hardware.emulators.remote import Remote
from graspgym.hardware.emulators.server import Emulator, spare_address

TRIALS = 100
SEED = 20_000

pytest.importorskip("rtde_control")


@contextmanager
def calibrated(path: Path, robot: str, mount: str | None, seed: int, ros: int = 2) -> Iterator[Remote]:
    cell = make_cell(robot=robot).changed({"camera.mount": mount})
    emulator = Emulator(cell, spare_address(), ros, speed=30, seed=seed)
    with emulator.running() as remote:
        emulator.write_cell(path)
        calibrate(path)
        yield remote


@pytest.mark.parametrize(("robot", "ros"), [("ur5", 2), ("hsr", 1), ("hsr", 2)], ids=["ur5", "hsr-ros1", "hsr-ros2"])
def test_graspa_emulated(
    run_suite: Callable[..., Run], tmp_path: Path, monkeypatch: pytest.MonkeyPatch, robot: str, ros: int
) -> None:
    monkeypatch.chdir(tmp_path)  # The results table shows the command, and so the cell file's path.
    with calibrated(config := Path("emulated.toml"), robot, None, SEED, ros):
        real = run_suite("graspa", backend="real", config=config, trials=TRIALS, seed=SEED)
    twin = run_suite("graspa", config=config, trials=TRIALS, seed=SEED)
    judged = [trial for trial in real.trials if "emulator_success" in trial.get("details", {})]
    agreed = sum(trial["success"] == trial["details"]["emulator_success"] for trial in judged)
    print(f"\n{robot}: the judge agrees with the truth on {agreed} of {len(judged)} picks")
    assert agreed >= 0.98 * len(judged) > 0
    assert abs(real.summary["success_rate"] - twin.summary["success_rate"]) <= 0.05


@pytest.mark.parametrize(("robot", "mount"), [("ur5", "fixed"), ("ur5e", "wrist"), ("hsr", "head")])
def test_calibration(tmp_path: Path, robot: str, mount: str) -> None:
    errors = []
    for seed in range(SEED, SEED + 5):
        with calibrated(config := tmp_path / "cell.toml", robot, mount, seed) as remote:
            remote.call("clear_table")
            truth, cell = remote.call("status"), load_cell(config)
        setup = Setup(cell, {})
        T_cell_camera = setup.camera_pose(truth.joints + cell.real["calibration"]["joint_offsets"])
        found, true = (
            setup.robot.T_cell_base.inverse() @ T_cell_camera,
            truth.T_cell_base.inverse() @ truth.T_cell_camera,
        )
        errors.append((1000 * found.distance_to(true), np.degrees(found.angle_to(true))))
    print(f"\n{robot}, {mount}, from the base: " + "; ".join(f"{mm:.2f} mm {degrees:.3f}°" for mm, degrees in errors))
    assert (np.max(errors, axis=0) <= (2, 0.3)).all()
