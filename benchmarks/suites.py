"""A run's settings, made into the task, cell, environment and agent that they name."""

from __future__ import annotations

import hashlib
import platform
import time
import tomllib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from ..assets.objects import ObjectModel
from ..assets.user_objects import load_objects
from ..core.errors import InputError
from ..envs.cell import Cell
from ..envs.make import make_cell, make_env, make_setup
from ..envs.scene import Task
from ..envs.setup import Setup
from ..envs.tasks import make_task
from .progress import notice_if_slow
from .records import Record
from .settings import Settings

_TRIALS_PER_OBJECT = {"pick": 10, "graspa": 5}
_TABLES = 20
_LIBRARIES = ("graspgym", "pybullet", "numpy", "numba", "scipy", "gymnasium")


@dataclass(frozen=True, eq=False)
class Suite:
    """It is pickled for the workers with its meshes, so they need none of the user's files."""

    settings: Settings
    task: Task
    cell: Cell
    started: float = field(default_factory=time.monotonic)
    """When loading it began, from which its run is timed."""

    @staticmethod
    def load(settings: Settings, cell: Cell | None = None) -> Suite:
        start, cell = time.monotonic(), cell or cell_for(settings)
        with notice_if_slow("Preparing the objects. This is cached for the next run."):
            objects = load_objects(settings.objects, settings.painted) if settings.objects else None
            task = make_task(settings.suite, cell, objects, settings.painted, settings.layout, settings.isolation)
        return Suite(settings, task, cell, start)

    @cached_property
    def setup(self) -> Setup:
        return make_setup(self.task, self.cell)

    def open_env(self, folder: Path | None = None) -> Any:
        """A real robot's frames are saved under `folder`."""
        settings, protocol = self.settings, None
        if settings.protocol == "graspa":
            from ..envs.graspa_protocol import GraspaProtocol

            protocol = GraspaProtocol()
        return make_env(
            self.task,
            config=self.cell,
            backend=settings.backend,
            look=settings.look,
            protocol=protocol,
            dry_run=settings.dry_run,
            backend_options={} if settings.simulated or folder is None else {"frames": folder / "frames"},
        )

    def episodes(self) -> Iterable[int]:
        """A table takes an unknown number of picks, so for a number of trials there is no last episode."""
        settings = self.settings
        first = settings.episode or 0
        if settings.trials is not None:
            return count(first) if self.task.clears else range(first, first + settings.trials)
        if settings.episode is not None:
            return range(first, first + 1)
        asked_for = len(self.task.objects.keys() - self.task.left_out.keys())
        return range(_TABLES if self.task.clears else _TRIALS_PER_OBJECT[settings.protocol] * asked_for)

    def description(self) -> Record:
        """What is needed to run it again, and to tell whether two runs faced the same scenes."""
        settings = self.settings
        implied = {"agent": settings.agent_name, "robot": self.cell.robot.model, "timeout": settings.seconds_to_decide}
        return {
            "title": settings.title,
            "command": settings.command,
            "suite_version": self.task.version,
            "settings": asdict(settings) | implied,
            "cell": self.cell.model_dump(mode="json", exclude_unset=True, exclude={"real": {"emulator_key"}}),
            "objects": {name: _described(model) for name, model in self.task.objects.items()},
            "files": {path.name: _hash(path) for path in _other_inputs(settings)},
            "left_out": dict(self.task.left_out),
            "versions": {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        }

    def notes(self) -> list[str]:
        by_source: dict[str, list[str]] = {}
        for name, model in self.task.objects.items():
            by_source.setdefault(model.source, []).append(name)
        return [
            "Objects: " + "; ".join(f"{', '.join(names)} ({source})" for source, names in by_source.items()) + ".",
            *(f"Left out: {name}: {why}" for name, why in self.task.left_out.items()),
            *self.task.notes,
        ]


def cell_for(settings: Settings) -> Cell:
    return make_cell(settings.config, settings.robot).changed(dict(map(_change, settings.set)))


def _change(text: str) -> tuple[str, Any]:
    key, _, value = text.partition("=")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        raise InputError(
            f"--set takes KEY=VALUE, with the value as in a cell file (gripper.force=20); got {text!r}."
        ) from None


def _other_inputs(settings: Settings) -> list[Path]:
    weights = sorted(Path(settings.weights).glob("*.safetensors")) if settings.weights else []
    return weights + [Path(name) for name in (settings.results,) if name and Path(name).is_file()]


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _described(model: ObjectModel) -> Record:
    size = model.mesh.extents.round(4).tolist()
    return {
        "source": model.source,
        "hash": model.mesh.digest,
        "size": size,
        "mass": model.mass,
        "friction": model.friction,
    }
