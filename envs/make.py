"""Making an environment from its keyword arguments."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..assets.objects import Catalogue
from ..core.errors import InputError, unknown_name
from .backend import Rig, find_backend
from .base import CellEnv
from .cell import Cell, load_cell
from .graspa_protocol import GraspaProtocol
from .pick import PickEnv, ShakeTest
from .scene import Task
from .setup import CAMERA_ELEVATION, Setup
from .tasks import make_task
from .tasks.graspa import GraspaLayout

CONTROLS = ("pick", "delta")
PROTOCOLS = {"pick": ShakeTest, "graspa": GraspaProtocol}


def make_cell(config: Cell | Path | str | None = None, robot: str | None = None) -> Cell:
    cell = config if isinstance(config, Cell) else Cell() if config is None else load_cell(config)
    return cell if robot is None else cell.changed({"robot.model": robot})


def make_setup(task: Task, cell: Cell) -> Setup:
    """A task may have a `camera_elevation`; or, if its scenes were recorded, `intrinsics` that replace the cell's."""
    if (intrinsics := getattr(task, "intrinsics", None)) is not None:
        cell = cell.with_intrinsics(intrinsics)
    return Setup(cell, task.objects, task.camera_distance, getattr(task, "camera_elevation", CAMERA_ELEVATION))


def make_env(
    task: str | Task,
    *,
    robot: str | None = None,
    backend: str | Callable[..., Rig] = "sim",
    config: Cell | Path | str | None = None,
    look: str = "realistic",
    objects: Catalogue | None = None,
    painted: bool = False,
    layout: int | None = None,
    isolation: bool = False,
    folder: Path | str | None = None,
    camera: str | None = None,
    split: str | None = None,
    control: str = "pick",
    dry_run: bool = False,
    backend_options: Mapping[str, Any] | None = None,
    render_mode: str | None = None,
    **control_options: Any,
) -> CellEnv:
    """The entry point of every registered id. docs/environments.md lists the arguments."""
    if control not in CONTROLS:
        raise unknown_name("control", control, CONTROLS)
    if unknown := control == "pick" and control_options.keys() - {"protocol"}:
        raise InputError(f"Unknown arguments for control='pick': {', '.join(sorted(unknown))}.")
    open_rig = find_backend(backend) if isinstance(backend, str) else backend
    cell = make_cell(config, robot)
    if backend != "sim":
        cell = cell.cautious()
    if isinstance(task, str):
        published = {key: value for key, value in {"folder": folder, "camera": camera, "split": split}.items() if value}
        task = make_task(task, cell, objects, painted, layout, isolation, **published)
    setup = make_setup(task, cell)
    if isinstance(protocol := control_options.get("protocol"), str):
        if protocol not in PROTOCOLS:
            raise unknown_name("protocol", protocol, PROTOCOLS)
        control_options["protocol"] = PROTOCOLS[protocol]()
    if isinstance(task, GraspaLayout):
        task.fixed_board = isinstance(control_options.get("protocol"), GraspaProtocol)
    rig = open_rig(setup, look=look, dry_run=dry_run, **(backend_options or {}))
    if control == "pick":
        return PickEnv(task, setup, rig, dry_run, render_mode, **control_options)
    from .delta import DeltaEnv

    return DeltaEnv(task, setup, rig, dry_run, render_mode, **control_options)


make_env.metadata = CellEnv.metadata  # pyright: ignore[reportFunctionMemberAccess]
