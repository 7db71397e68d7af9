"""What runs inside a worker process."""

import faulthandler
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

from ..core.errors import GraspGymError


def checkpoint(note: Any, timeout: float | None) -> None:
    """From inside a job: allow `timeout` seconds from now, and leave a `note` in case the worker is lost."""
    if _Inside.current is not None:
        _Inside.current.reply("note", note)
        _Inside.current.allow(timeout)


class _Inside:
    """The worker's own end of the conversation."""

    current: "_Inside | None" = None

    def __init__(self, stack_file: Path) -> None:
        self._stack = stack_file.open("w")
        with suppress(OSError):  # The parent has it open too. Without a name, no kill can leave it behind.
            stack_file.unlink()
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
        send(self._replies, (kind, value))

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
            pass
        except Exception:
            traceback.print_exc()
        os._exit(1)


def serve() -> None:
    inside = _Inside.current = _Inside(Path(sys.argv[1]))
    import_module(sys.argv[2])
    parent_path, pickled_start, timeout = inside.inbox.get()
    sys.path += [folder for folder in parent_path if folder not in sys.path]
    handlers = []
    inside.answer(lambda start: handlers.append(pickle.loads(start)()), pickled_start)
    del pickled_start  # It holds a second copy of every mesh.
    while handlers:
        job = inside.inbox.get()
        inside.allow(timeout)
        inside.answer(handlers[0], job)


def send(stream: IO[bytes], message: Any) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _portable(error: Exception) -> Exception:
    """An error that the parent can unpickle. One that is not meant for users carries its traceback as text."""
    if isinstance(error, GraspGymError | OSError):
        return error
    return RuntimeError("In a worker:\n" + "".join(traceback.format_exception(error)))
