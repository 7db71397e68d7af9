"""What a run is asked to do. Each field is the command line's flag of the same name."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path

from ..core.errors import InputError, unknown_name
from .records import Record

SUITES = ("graspa", "trio", "graspnet", "packed", "pile")
LOOKS = ("realistic", "clean", "shifted")
PROTOCOLS = ("pick", "graspa")
MAX_TRIALS = 1_000_000

REPLAY = "replay"
"""The `suite` of a run made by `graspgym replay` on a dataset that no suite exported."""


@dataclass(frozen=True)
class Settings:
    """Everything that decides the trials."""

    suite: str
    agent: str | None = None
    translator: str | None = None
    estimator: str | None = None
    planner: str | None = None
    weights: str | None = None
    robot: str | None = None
    backend: str = "sim"
    config: str | None = None
    set: tuple[str, ...] = ()
    """Changes to the cell, each as `KEY=VALUE`."""
    dry_run: bool = False
    layout: int = 0
    isolation: bool = False
    protocol: str = "pick"
    objects: tuple[str, ...] = ()
    painted: bool = False
    look: str = "realistic"
    pose_error: tuple[float, float] | None = None
    """Millimetres and degrees added to the oracle's poses."""
    trials: int | None = None
    seed: int = 0
    episode: int | None = None
    timeout: float | None = None
    dataset: str | None = None
    results: str | None = None
    """With `dataset`: the arguments of `graspgym replay`."""

    @staticmethod
    def of(**values: object) -> "Settings":
        """From keywords or JSON, where paths and lists may stand for text and tuples."""
        names = [field.name for field in fields(Settings)]
        for name in values.keys() - names:
            raise unknown_name("setting", name, names)
        plain: Record = {name: _plain(value) for name, value in values.items() if value is not None}
        lists: Record = {name: (plain[name],) for name in ("objects", "set") if isinstance(plain.get(name), str)}
        return Settings(**plain | lists)

    def __post_init__(self) -> None:
        suites = SUITES if self.dataset is None else (*SUITES, REPLAY)
        for kind, valid in (("suite", suites), ("look", LOOKS), ("protocol", PROTOCOLS)):
            if getattr(self, kind) not in valid:
                raise unknown_name(kind, getattr(self, kind), valid)
        if self.trials is not None and not 1 <= self.trials <= MAX_TRIALS:
            raise InputError(f"--trials must be from 1 to {MAX_TRIALS:,}; got {self.trials}.")
        if min(self.seed, self.episode or 0) < 0 or not 0 < self.seconds_to_decide < 1e6:
            raise InputError("--seed and --episode can't be negative, and --timeout must be positive.")
        if self.pose_error and not (0 <= self.pose_error[0] <= 1000 and 0 <= self.pose_error[1] <= 180):
            raise InputError(f"--pose-error is 0 to 1000 mm and 0 to 180 degrees; got {self.pose_error}.")
        if self.suite != "graspa" and (self.layout or self.isolation or self.protocol == "graspa"):
            raise InputError(f"--layout, --isolation and --protocol graspa are for the graspa suite, not {self.suite}.")
        if self.protocol == "graspa" and self.objects:
            raise InputError("--protocol graspa scores GRASPA's own layouts, so it takes no --objects.")
        if self.pose_error and (self.agent != "oracle" or self.estimator):
            raise InputError("--pose-error is added to true poses, so it needs --agent oracle and no --estimator.")
        if self.agent == "oracle" and not self.simulated:
            raise InputError("The oracle needs true poses, which only --backend sim has.")

    @property
    def simulated(self) -> bool:
        return self.backend == "sim"

    @property
    def agent_name(self) -> str:
        return self.agent or ("fused" if self.weights else "geometric")

    @property
    def has_plugins(self) -> bool:
        return any(":" in name for name in (self.agent, self.translator, self.estimator, self.planner) if name)

    @property
    def seconds_to_decide(self) -> float:
        """The built-in stages compile code and fill caches within their first decisions, so they get longer."""
        return (60.0 if self.has_plugins else 300.0) if self.timeout is None else self.timeout

    @property
    def title(self) -> str:
        if self.dataset and self.results:
            return f"{Path(self.results).name} replayed on {Path(self.dataset).name}"
        layout = f" layout {self.layout}" if self.suite == "graspa" and not self.objects else ""
        stages = [name for name in (self.translator, self.estimator, self.planner) if name]
        stages += ["{:g} mm and {:g}° of pose error".format(*self.pose_error)] if self.pose_error else []
        where = [
            f"{self.suite}{layout}",
            self.robot,
            self.look != "realistic" and self.look,
            not self.simulated and self.backend,
        ]
        return ", ".join(filter(None, [*where, self.agent_name])) + (f" with {', '.join(stages)}" if stages else "")

    @property
    def command(self) -> str:
        """The command line that gives these settings, quoted for a POSIX shell."""
        if self.dataset and self.results:
            own = ("planner", "episode", "trials") + (("robot", "config", "seed") if self.suite == REPLAY else ())
            return shlex.join(["graspgym", "replay", self.dataset, self.results, *self._flags(own)])
        return shlex.join(["graspgym", "run", self.suite, *self._flags([field.name for field in fields(self)][1:])])

    def _flags(self, names: list[str] | tuple[str, ...]) -> Iterator[str]:
        for name in names:
            flag, value = f"--{name.replace('_', '-')}", getattr(self, name)
            if value != getattr(Settings, name):
                yield flag
                yield from map(str, value if isinstance(value, tuple) else () if value is True else (value,))


@dataclass(frozen=True)
class RunOptions:
    """Where and how a run is carried out. None of it changes a trial."""

    out: Path | None = None
    resume: bool = False
    workers: int | None = None
    ray: str | None = None


def _plain(value: object) -> object:
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    return str(value) if isinstance(value, Path) else value
