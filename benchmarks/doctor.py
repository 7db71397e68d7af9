"""`graspgym doctor`: what works on this machine and in this cell. Nothing is moved."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from ..assets.folders import data_folder
from ..assets.weights import SHIPPED, read_card
from ..core.errors import GraspGymError, InputError
from ..core.render import default_renderer
from ..core.render.select import OPENGL_HINT
from ..envs.cell import load_cell
from ..envs.setup import Setup
from ..hardware.backend import RealBackend, calibrated_offsets
from ..hardware.devices import Devices
from ..hardware.table_check import check_table

_EXTRAS = {"learn": ("torch", "safetensors"), "hardware": ("rtde_control", "roslibpy", "pyrealsense2", "websockets")}


@dataclass(frozen=True)
class Finding:
    subject: str
    state: Literal["ok", "note", "FAULT"]
    """A note names something that graspgym works without."""
    text: str


def examine(config: Path | None = None, weights: Path | None = None) -> Iterator[Finding]:
    yield _opengl()
    yield _data()
    for extra, modules in _EXTRAS.items():
        missing = [module for module in modules if find_spec(module) is None]
        advice = f"{', '.join(missing)} missing: pip install '.[{extra}]'"
        yield Finding(f"{extra} extra", "note", advice) if missing else Finding(f"{extra} extra", "ok", "installed")
    if weights is None and not any(SHIPPED.glob("*/*.json")):
        yield Finding("weights", "note", "none are installed; `graspgym train` makes some")
    else:
        yield _tried("weights", lambda: _weights(weights))
    if config:
        yield from _examine_cell(config)


def _opengl() -> Finding:
    renderer = default_renderer()
    if renderer.name == "opengl":
        return Finding("OpenGL", "ok", getattr(renderer, "device", ""))
    return Finding("OpenGL", "note", f"not in use, so PyBullet's slower renderer draws. {OPENGL_HINT}")


def _data() -> Finding:
    folder = data_folder()
    scans = len(list(folder.glob("ycb/*/google_16k/textured.obj")))
    datasets = sorted(path.parent.name for path in folder.glob("bop/*/models"))
    if not scans:
        return Finding("data", "note", f"{folder} has no YCB scans, so objects are painted: `graspgym fetch ycb`")
    return Finding("data", "ok", f"{folder}: {scans} YCB scans; BOP datasets: {', '.join(datasets) or 'none'}")


def _weights(folder: Path | None) -> str:
    cards = sorted(SHIPPED.glob("*/*.json") if folder is None else folder.glob("*.json"))
    if not cards:
        raise InputError(f"{folder} holds no weights. `graspgym train` writes some.")
    for card in cards:
        read_card(card)
        if not card.with_suffix(".safetensors").is_file():
            raise InputError(f"{card.with_suffix('.safetensors')} is missing.")
    return ", ".join(f"{card.parent.name}/{card.stem}" for card in cards)


def _examine_cell(config: Path) -> Iterator[Finding]:
    def describe() -> str:
        devices = Devices(Setup(load_cell(config), {}))
        return f"{devices.setup.robot.name}, {devices.setup.mount} camera, address {devices.settings.address}"

    yield (cell := _tried("cell file", describe))
    if cell.state != "ok":
        return
    with closing(Devices(Setup(load_cell(config), {}))) as devices:
        if not devices.setup.cell.real:
            yield Finding("devices", "note", "the cell file has no [real] table, so it serves simulation only")
            return
        checks = {
            "arm": lambda: devices.arm.check(),
            "gripper": lambda: devices.gripper.check(),
            "camera": lambda: _camera(devices),
            "calibration": lambda: _calibration(devices),
        }
        healthy = True
        for subject, check in checks.items():
            yield (finding := _tried(subject, check))
            healthy &= finding.state == "ok"
        if healthy:
            yield _table(devices)


def _camera(devices: Devices) -> str:
    frame = devices.camera.capture()
    assert frame.depth is not None
    height, width = frame.depth.shape
    if (share := np.mean(frame.depth > 0)) < 0.05:
        raise GraspGymError(f"only {share:.0%} of the pixels have depth. Is the lens covered, or too near?")
    return f"{width}×{height}, depth in {share:.0%} of the pixels, {np.median(frame.depth[frame.depth > 0]):.2f} m away"


def _calibration(devices: Devices) -> str:
    calibrated_offsets(devices)
    record = devices.settings.calibration
    assert record is not None
    return (
        f"{record.date}, {record.views} views, {record.residual_pixels} px" if record.views else "given, not measured"
    )


def _table(devices: Devices) -> Finding:
    finding = _tried(
        "table", lambda: check_table(RealBackend(devices, devices.operator()).look(), devices.setup.cell.table)
    )
    if finding.state == "FAULT" and devices.setup.mount != "fixed":
        return Finding("table", "note", f"if the robot is looking at its table now, this is a fault: {finding.text}")
    return finding


def _tried(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding(subject, "ok", check())
    except GraspGymError as error:
        return Finding(subject, "FAULT", str(error))
