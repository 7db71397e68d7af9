"""From a user's mesh file to the first trial: the first time, and again."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ...core.shapes import loft
from .cases import Comparison, Timing
from .processes import watch_run


def comparisons(quick: bool) -> Iterator[Comparison]:
    watch_run("graspa", "--trials", 1, "--workers", 1)  # Compiles the code, which is no part of a mesh's cost.
    for faces in (1000, 100_000) if quick else (1000, 100_000, 1_000_000):
        with TemporaryDirectory() as folder:
            path = _write_bottle(Path(folder, "bottle.stl"), faces)
            arguments = "graspa", "--objects", path, "--trials", 1, "--workers", 1
            new, again = (watch_run(*arguments, environment={"GRASPGYM_CACHE": folder}) for _ in range(2))
        for label, watched, limit in (("new", new, 15), ("again", again, 1)):
            timing = Timing(label, watched.first_trial, f"from the command; {watched.megabytes:.0f} MB")
            yield Comparison(f"first trial, mesh of {faces:,} faces", timing, limit=limit if faces == 100_000 else None)


def _write_bottle(path: Path, faces: int) -> Path:
    """A waisted flat bottle in millimetres, which is not convex."""
    side = round((faces / 2) ** 0.5)
    heights = np.linspace(0, 130, side)
    widths = 30 + 5 * np.cos(heights / 15) - 14 / (1 + np.exp((110 - heights) / 4))
    loft(np.column_stack([heights, widths, 0.7 * widths]), squareness=2.5, segments=side).as_trimesh().export(path)
    return path
