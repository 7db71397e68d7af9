"""One worker process, as its parent sees it.

It is a fresh interpreter that talks over its standard streams. Unlike `multiprocessing`, it never imports the user's
main script again, and it reports where it was when it crashed or hung.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkstemp
from threading import Lock
from typing import Any, ClassVar

from ..core.errors import GraspGymError
from .worker_loop import send

_SINGLE_THREADED = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    "OPENCV_FOR_THREADS_NUM": "1",
    "LP_NUM_THREADS": "0",
}


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a job whose worker died or ran out of time."""

    reason: str
    timed_out: bool = False
    stack: str = ""
    """Where the worker was, if it could still say."""
    note: Any = None
    """What the job last passed to `checkpoint`."""


@contextmanager
def head_start(module: str) -> Iterator[None]:
    """Have the next worker import `module` while the caller is still busy with its own imports."""
    _Process.spare.append(process := _Process(module))
    try:
        yield
    finally:
        _Process.spare.clear()
        process.stop()


class Worker:
    """Runs jobs, one at a time, in a process that is replaced when it is lost."""

    def __init__(self, pickled_start: bytes, timeout: float | None) -> None:
        self._opening = pickled_start, timeout
        self._process: _Process | None = None
        self._closed = False
        self._lock = Lock()

    def do(self, job: Any) -> Any:
        """The job's result, or `Lost`. What the job raises is raised here."""
        return (self._process if self._process and self._process.alive else self._launch()).ask(job)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._process:
                self._process.stop()

    def _launch(self) -> "_Process":
        with self._lock:
            if self._closed:
                raise GraspGymError("The worker was closed.")
            if self._process:
                self._process.stop()
            try:
                self._process = _Process.spare.pop()
            except IndexError:
                self._process = _Process(__name__)
        if isinstance(lost := self._process.ask((sys.path, *self._opening)), Lost):
            raise GraspGymError(f"A worker could not start: it {lost.reason}.\n{lost.stack}".strip())
        return self._process


class _Process:
    """The parent's end of the conversation."""

    spare: ClassVar[list["_Process"]] = []

    def __init__(self, preload: str) -> None:
        descriptor, name = mkstemp(prefix="graspgym-stack-")
        self._stack, self._stack_file = os.fdopen(descriptor, errors="replace"), Path(name)
        # -P keeps a user's own `random.py` from shadowing ours. Its own session keeps Ctrl-C for the parent.
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__package__}.worker_loop import serve; serve()", name, preload],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _SINGLE_THREADED,
            start_new_session=True,
        )

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, request: Any) -> Any:
        assert self._child.stdin and self._child.stdout
        note = None
        with suppress(BrokenPipeError):
            send(self._child.stdin, request)
        while True:
            try:
                kind, value = pickle.load(self._child.stdout)
            except (EOFError, pickle.UnpicklingError):
                return self._post_mortem(self._child.wait(), note)
            if kind == "error":
                raise value
            if kind == "result":
                return value
            note = value

    def stop(self) -> None:
        self._child.kill()
        with suppress(BrokenPipeError), self._child:
            self._stack.close()
        self._stack_file.unlink(missing_ok=True)

    def _post_mortem(self, status: int, note: Any) -> Lost:
        stack = self._stack.read()
        if stack.startswith("Timeout"):
            return Lost("ran out of time", True, stack, note)
        reason = f"exited with status {status}" if status >= 0 else f"was ended by {signal.Signals(-status).name}"
        return Lost(reason, False, stack, note)
