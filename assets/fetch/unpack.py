"""Unpacking an archive that we do not trust: plain files only, inside one folder, with checksums verified."""

import gzip
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from stat import S_ISLNK
from typing import IO

from ...core.errors import InputError
from .download import require_space

MAX_MEMBERS = 2_000_000
MAX_EXPANSION = 200
"""The unpacked size over the archive's. Images and meshes stay far below it."""

Member = tuple[str, int, IO[bytes] | None]
"""A name, a size and the content, which is None for a link or a device."""


def unpack(archive: Path, folder: Path, place: Callable[[PurePosixPath], PurePosixPath | None]) -> None:
    """Write each file to `folder / place(name)`."""
    allowance = MAX_EXPANSION * archive.stat().st_size + 2**24
    members = _zip_members(archive) if archive.suffix == ".zip" else _tar_members(archive)
    try:
        for count, (name, size, content) in enumerate(members, start=1):
            allowance -= size
            if allowance < 0 or count > MAX_MEMBERS:
                raise InputError(f"{archive.name} unpacks to far more than a dataset of its size does.")
            if (relative := place(_checked_name(name, archive))) is None:
                continue
            if content is None:
                raise InputError(f"{archive.name} is unsafe: {name!r} is a link or a device, not a file.")
            require_space(folder, size, archive.name)
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            with (folder / relative).open("wb") as file:
                shutil.copyfileobj(content, file)
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{archive.name} is damaged ({error}).") from error


def _checked_name(name: str, archive: Path) -> PurePosixPath:
    # Windows' reading of a name is the stricter one: it splits at both kinds of slash, and knows drives.
    strict = PureWindowsPath(name)
    if strict.anchor or not strict.parts or ".." in strict.parts or ":" in name:
        raise InputError(f"{archive.name} is unsafe: {name!r} would be written outside its folder.")
    return PurePosixPath(*strict.parts)


def _zip_members(archive: Path) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as opened:
        for entry in opened.infolist():
            if not entry.is_dir():
                with opened.open(entry) as content:
                    yield entry.filename, entry.file_size, None if S_ISLNK(entry.external_attr >> 16) else content


def _tar_members(archive: Path) -> Iterator[Member]:
    with gzip.open(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as opened:
        for entry in opened:
            if not entry.isdir():
                yield entry.name, entry.size, opened.extractfile(entry) if entry.isfile() else None
        stream.read(2**20)  # gzip checks its CRC on reaching the end, which tarfile stops short of.
