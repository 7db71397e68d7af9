"""Download, check, then move into place, so that the data folder never holds half a file."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from ...core.errors import GraspGymError, InputError
from ...core.files import write_atomically
from .download import discard, download
from .sources import Archive, archives_of
from .unpack import unpack

_LOADED_LAST = {"textured.obj", "models_info.json", "scene_camera.json"}
"""Readers take these as the sign that a folder is complete."""


def fetch(
    datasets: Iterable[str],
    folder: Path,
    mirror: str | None = None,
    progress: Callable[[str, int, int | None], None] = lambda name, done, total: None,
) -> list[str]:
    """Install what is missing, and return the names of the archives that were needed. No file is overwritten.

    `mirror` is an address that serves the same archives under the same file names.
    """
    archives = [archive for dataset in datasets for archive in archives_of(dataset)]
    if mirror is not None and urlsplit(mirror).scheme not in ("http", "https"):
        raise InputError(f"A mirror's address begins with http:// or https://; got {mirror!r}.")
    installed = []
    try:
        (folder / ".downloads").mkdir(parents=True, exist_ok=True)
        for archive in archives:
            url = archive.url if mirror is None else f"{mirror.rstrip('/')}/{archive.name}"
            if _install(archive, url, folder, partial(progress, archive.name)):
                installed.append(archive.name)
    except OSError as error:
        raise GraspGymError(f"Can't write to {folder}: {error}. GRASPGYM_DATA names the data folder.") from error
    return installed


def _install(archive: Archive, url: str, folder: Path, progress: Callable[[int, int | None], None]) -> bool:
    path = folder / ".downloads" / archive.name
    receipt, staging = path.with_suffix(".sha256"), path.with_suffix(".unpacked")
    with FileLock(path.with_suffix(".lock")):
        if receipt.exists() and any(folder.glob(archive.expected)):
            return False
        download(url, path, progress)
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            unpack(path, staging, archive.place)
            if not any(staging.glob(archive.expected)):
                raise InputError(f"{archive.name} is not the archive expected: it has no {archive.expected}.")
            _move_in(staging, folder)
        except InputError as error:
            discard(path)
            raise InputError(f"{error} Nothing from it was kept. It came from {url}.") from error
        finally:
            shutil.rmtree(staging)
        with path.open("rb") as file:
            write_atomically(receipt, f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {archive.name}\n")
        discard(path)
    return True


def _move_in(staging: Path, folder: Path) -> None:
    for source in sorted(filter(Path.is_file, staging.rglob("*")), key=lambda file: file.name in _LOADED_LAST):
        target = folder / source.relative_to(staging)
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source, target)
