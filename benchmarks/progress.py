"""Progress on standard error: a bar on a terminal, and a plain line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Timer
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def progress(description: str, total: int | None) -> Iterator[Callable[[int, str], None]]:
    """Yields a function that takes how many are done, and a few words on how it is going."""
    console = Console(stderr=True, markup=False, highlight=False)
    words = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[status]}"))
    columns = next(words), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(), next(words)
    next_line = 0.0
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=total, status="")

        def update(done: int, status: str) -> None:
            nonlocal next_line
            bar.update(task, completed=done, status=status)
            if not console.is_terminal and time.monotonic() >= next_line:
                console.print(f"{description}: {done}/{total or '?'} {status}".rstrip())
                next_line = time.monotonic() + _SECONDS_BETWEEN_LINES

        yield update


@contextmanager
def notice_if_slow(text: str, seconds: float = 3) -> Iterator[None]:
    timer = Timer(seconds, lambda: print(text, file=sys.stderr))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def track(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    with progress(description, total) as update:
        for done, item in enumerate(items, 1):
            yield item
            update(done, "")
