"""One HTTP download that goes on from where the last attempt stopped."""

import shutil
from collections.abc import Callable
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from ...core.errors import GraspGymError

Progress = Callable[[int, int | None], None]
"""Called with the bytes so far and, where the server tells it, the whole size."""

ATTEMPTS = 4
TIMEOUT_SECONDS = 30
_CHUNK = 2**18


def download(url: str, path: Path, progress: Progress) -> None:
    """Complete the file at `path`. Dropped connections are retried, and what arrived is kept for the next call."""
    for attempts_left in reversed(range(ATTEMPTS)):
        try:
            return _continue(url, path, progress)
        except HTTPError as error:
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return None  # Nothing lies past what we have; unpacking checks the content.
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR or not attempts_left:
                raise GraspGymError(f"Can't download {url}: the server says {error.code} {error.reason}.") from error
        except (OSError, HTTPException) as error:
            if not attempts_left:
                reason = getattr(error, "reason", error)
                raise GraspGymError(f"Can't download {url}: {reason}. Run the command again to resume.") from error
    return None


def discard(path: Path) -> None:
    path.unlink(missing_ok=True)
    _version_file(path).unlink(missing_ok=True)


def require_space(folder: Path, size: int, what: str) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise GraspGymError(f"{what} needs {size / 1e6:,.0f} MB, but {folder} has {free / 1e6:,.0f} MB free.")


def _continue(url: str, path: Path, progress: Progress) -> None:
    with urlopen(Request(url, headers=_resume_headers(path)), timeout=TIMEOUT_SECONDS) as response:
        resumed = response.status == HTTPStatus.PARTIAL_CONTENT
        with path.open("ab" if resumed else "wb") as file:
            _version_file(path).write_text(response.headers["ETag"] or response.headers["Last-Modified"] or "")
            require_space(path.parent, response.length or 0, url)
            total = None if response.length is None else file.tell() + response.length
            while chunk := response.read1(_CHUNK):
                file.write(chunk)
                progress(file.tell(), total)
            if total is not None and file.tell() < total:
                raise ConnectionError(f"the connection closed after {file.tell():,} of {total:,} bytes")


def _resume_headers(path: Path) -> dict[str, str]:
    if not (path.exists() and _version_file(path).exists()):
        return {}
    # If-Range makes the server start over when its file has changed since.
    version = _version_file(path).read_text()
    return {"Range": f"bytes={path.stat().st_size}-"} | ({"If-Range": version} if version else {})


def _version_file(path: Path) -> Path:
    return path.with_name(f"{path.name}.version")
