"""Timing a command from outside, as its user would."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from ...core.errors import GraspGymError
from ..records import TRIALS

GRASPGYM = (sys.executable, "-c", "from graspgym.benchmarks.cli import main; main()")
_POLL = 0.02


@dataclass(frozen=True)
class Watched:
    seconds: float
    first_trial: float
    """Seconds until the first trial was on disk."""
    later_trials: int
    """How many came after that moment."""
    last_trial: float
    megabytes: float
    """The most that any one of its processes held."""

    @property
    def seconds_per_trial(self) -> float:
        """Once it is under way."""
        return (self.last_trial - self.first_trial) / max(self.later_trials, 1)


def watch_run(*arguments: object, environment: Mapping[str, str] | None = None) -> Watched:
    with TemporaryDirectory() as folder:
        return watch([*GRASPGYM, "run", *map(str, arguments), "--out", folder], Path(folder), environment)


def watch(command: list[str], folder: Path, environment: Mapping[str, str] | None = None) -> Watched:
    """Run `command` in `folder`, noting when its trials appear there."""
    import psutil

    start, most, sizes = time.perf_counter(), 0, {}
    with TemporaryFile() as log:
        process = psutil.Popen(
            command, cwd=folder, stdout=log, stderr=subprocess.STDOUT, env={**os.environ, **(environment or {})}
        )
        family, next_census = [process], 0.0
        while process.poll() is None:
            time.sleep(_POLL)
            now = time.perf_counter() - start
            with suppress(psutil.Error, OSError):
                if now >= next_census:
                    family, next_census = [process, *process.children()], now + 0.5
                    most = max(most, *(member.memory_info().rss for member in family))
                if size := (folder / TRIALS).stat().st_size:
                    sizes.setdefault(size, now)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise GraspGymError(f"{' '.join(command[3:])} failed: {log.read().decode(errors='replace')[-500:]}")
    later = (folder / TRIALS).read_bytes()[min(sizes) :].count(b"\n") if sizes else 0
    moments = list(sizes.values()) or [seconds]
    return Watched(seconds, moments[0], later, moments[-1], most / 1e6)
