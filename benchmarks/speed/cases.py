"""What a case of the speed benchmark measures."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median


@dataclass(frozen=True)
class Timing:
    label: str
    seconds: float
    note: str = ""
    """What was got for the time: accuracy, success or memory."""


@dataclass(frozen=True)
class Comparison:
    case: str
    ours: Timing
    peers: tuple[Timing, ...] = ()
    target: float | None = None
    """The least ratio of the fastest peer's time to ours that the project aims for."""
    limit: float | None = None
    """The seconds that it aims to stay under, where there is no peer."""


def time_call(function: Callable[[], object], repeats: int = 5) -> float:
    """Median wall seconds, after one call that warms the caches."""
    function()
    return median(time_once(function) for _ in range(repeats))


def time_once(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start
