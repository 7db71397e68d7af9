"""Claiming a folder to write in, so that nothing is overwritten and no two runs share one."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from ..core.errors import InputError
from ..core.files import PARTIAL
from .records import SETTINGS

RUNS = Path("runs")
_LOCK = ".lock"


@contextmanager
def claimed_folder(out: Path | None, name: str, resume: bool = False) -> Iterator[Path]:
    """`out`, or a new folder under `runs`, held against other runs. Only `resume` may enter one that has files."""
    folder = out or new_folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    used = any(not entry.name.startswith((_LOCK, PARTIAL)) for entry in folder.iterdir())
    if used and not (folder / SETTINGS).exists():
        raise InputError(f"{folder} is not empty, and nothing is ever overwritten. Choose another --out.")
    if used and not resume:
        raise InputError(
            f"{folder} holds an earlier run, which is never overwritten. Choose another --out, or --resume."
        )
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"Another run is writing to {folder}.") from error
    try:
        yield folder
    finally:
        lock.release()
        if out is None and all(entry.name == _LOCK for entry in folder.iterdir()):
            shutil.rmtree(folder)


def new_folder(name: str, parent: Path = RUNS) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    stem, attempt = f"{datetime.now():%Y%m%d-%H%M%S}-{name}", 0
    while True:
        attempt += 1
        folder = parent / (stem if attempt == 1 else f"{stem}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            return folder
