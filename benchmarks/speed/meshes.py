"""From a user's mesh file to the first trial: the first time, and again."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...core.shapes import loft
from ..runner import run_suite
from .cases import Comparison, Timing, time_once
from .processes import watch_run


def comparisons(quick: bool) -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        os.environ["GRASPGYM_CACHE"] = folder  # The group has a process of its own.
        _first_trial(_write_bottle(Path(folder, "warm-up.stl"), 4000))
        for faces in (1000, 100_000) if quick else (1000, 100_000, 1_000_000):
            path, case, usual = (
                _write_bottle(Path(folder, f"{faces}.stl"), faces),
                f"mesh of {faces:,} faces",
                faces == 100_000,
            )
            yield Comparison(
                f"{case} to first trial", Timing("Python, new", _first_trial(path)), limit=15 if usual else None
            )
            yield Comparison("", Timing("Python, again", _first_trial(path)), limit=1 if usual else None)
            command = watch_run("graspa", "--objects", path, "--trials", 1, "--workers", 1)
            yield Comparison(
                "", Timing("CLI, again", command.first_trial, f"with start-up; {command.megabytes:.0f} MB")
            )


def _first_trial(path: Path) -> float:
    with TemporaryDirectory() as out:
        return time_once(lambda: run_suite("graspa", objects=[path], trials=1, workers=0, out=out))


def _write_bottle(path: Path, faces: int) -> Path:
    """A waisted flat bottle in millimetres, which is not convex."""
    side = round((faces / 2) ** 0.5)
    heights = np.linspace(0, 130, side)
    widths = 30 + 5 * np.cos(heights / 15) - 14 / (1 + np.exp((110 - heights) / 4))
    loft(np.column_stack([heights, widths, 0.7 * widths]), squareness=2.5, segments=side).as_trimesh().export(path)
    return path
