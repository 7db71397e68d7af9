"""One worker process: the handle that its parent holds, and the loop that runs inside it.

It is a fresh interpreter that talks over its standard streams. Unlike `multiprocessing`, it never imports the user's
main script again, and it reports where it was when it crashed or hung.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from tempfile import mkstemp
from threading import Lock, Thread
from typing import IO, Any

from ..core.errors import GraspGymError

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


def checkpoint(note: Any, timeout: float | None) -> None:
    """From inside a job: allow `timeout` seconds from now, and leave a `note` in case the worker is lost."""
    if _Inside.current is not None:
        _Inside.current.reply("note", note)
        _Inside.current.allow(timeout)


class Worker:
    """Runs jobs, one at a time, in a process that is replaced when it is lost."""

    def __init__(self, pickled_start: bytes, timeout: float | None) -> None:
        self._opening = pickled_start, timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = Lock()

    def do(self, job: Any) -> Any:
        """The job's result, or `Lost`. What the job raises is raised here."""
        if self._process is None or self._process.poll() is not None:
            self._launch()
        return self._ask(job)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._stop()

    def _launch(self) -> None:
        with self._lock:
            if self._closed:
                raise GraspGymError("The worker was closed.")
            self._stop()
            descriptor, name = mkstemp(prefix="graspgym-stack-")
            os.close(descriptor)
            self._stack_file = Path(name)
            # -P keeps a user's own `random.py` from shadowing ours. Its own session keeps Ctrl-C for the parent.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()", name],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | _SINGLE_THREADED,
                start_new_session=True,
            )
        if isinstance(lost := self._ask((sys.path, *self._opening)), Lost):
            raise GraspGymError(f"A worker could not start: it {lost.reason}.\n{lost.stack}".strip())

    def _ask(self, request: Any) -> Any:
        process, note = self._process, None
        assert process and process.stdin and process.stdout
        with suppress(BrokenPipeError):
            _send(process.stdin, request)
        while True:
            try:
                kind, value = pickle.load(process.stdout)
            except (EOFError, pickle.UnpicklingError):
                return self._post_mortem(process.wait(), note)
            if kind == "error":
                raise value
            if kind == "result":
                return value
            note = value

    def _post_mortem(self, status: int, note: Any) -> Lost:
        stack = self._stack_file.read_text(errors="replace")
        if stack.startswith("Timeout"):
            return Lost("ran out of time", True, stack, note)
        reason = f"exited with status {status}" if status >= 0 else f"was ended by {signal.Signals(-status).name}"
        return Lost(reason, False, stack, note)

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            with suppress(BrokenPipeError), self._process:
                self._stack_file.unlink(missing_ok=True)


class _Inside:
    """The worker's own end of the conversation."""

    current: "_Inside | None" = None

    def __init__(self, stack_file: Path) -> None:
        self._stack_file, self._stack = stack_file, stack_file.open("w")
        faulthandler.enable(self._stack, all_threads=False)
        # The streams become private, so that a job's `print` or `input` can't corrupt them.
        self._requests, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._replies.close)
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        Thread(target=self._listen, daemon=True).start()

    def reply(self, kind: str, value: Any) -> None:
        _send(self._replies, (kind, value))

    def allow(self, timeout: float | None) -> None:
        """faulthandler's watchdog needs no interpreter lock, so it also ends a hang in compiled code."""
        faulthandler.cancel_dump_traceback_later()
        if timeout is not None:
            faulthandler.dump_traceback_later(timeout, exit=True, file=self._stack)

    def answer(self, work: Callable[..., Any], *arguments: Any) -> None:
        try:
            self.reply("result", work(*arguments))
        except Exception as error:
            self.reply("error", _portable(error))
        self.allow(None)

    def _listen(self) -> None:
        """End the process when the parent is gone, even in the middle of a job."""
        try:
            while True:
                self.inbox.put(pickle.load(self._requests))
        except (EOFError, pickle.UnpicklingError):
            self._stack_file.unlink(missing_ok=True)
        except Exception:
            traceback.print_exc()
        os._exit(1)


def serve() -> None:
    inside = _Inside.current = _Inside(Path(sys.argv[1]))
    parent_path, pickled_start, timeout = inside.inbox.get()
    sys.path += [folder for folder in parent_path if folder not in sys.path]
    handlers = []
    inside.answer(lambda: handlers.append(pickle.loads(pickled_start)()))
    while handlers:
        job = inside.inbox.get()
        inside.allow(timeout)
        inside.answer(handlers[0], job)


def _send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _portable(error: Exception) -> Exception:
    """An error that the parent can unpickle. One that is not meant for users carries its traceback as text."""
    if isinstance(error, GraspGymError | OSError):
        return error
    return RuntimeError("In a worker:\n" + "".join(traceback.format_exception(error)))
