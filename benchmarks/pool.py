"""Running jobs on worker processes, here or on a Ray cluster, with results in order."""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from queue import LifoQueue
from typing import Any, Protocol, TypeVar

from ..core.errors import InputError
from .worker import Lost, Worker

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_BYTES_PER_WORKER = 1_500_000_000
_JOBS_AHEAD = 8
"""For each worker: enough to work on past a slow job, and few enough to bound memory."""


class _Doer(Protocol):
    def do(self, job: Any) -> Any: ...
    def close(self) -> None: ...


def default_workers() -> int:
    """One for each core that this process may use, as far as memory allows."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(len(os.sched_getaffinity(0)), memory // _BYTES_PER_WORKER))


def run_jobs(
    start: Callable[[], Callable[[Job], Result]],
    jobs: Iterable[Job],
    workers: int | None = None,
    timeout: float | None = None,
    ray: str | None = None,
    send_folder: Path | None = None,
) -> Generator[Result | Lost, None, None]:
    """Each job's result, in order. See `Pool` for the arguments."""
    with Pool(start, workers, timeout, ray, send_folder) as pool:
        yield from pool.map(pool.do, jobs)


class Pool(ExitStack):
    """Single-threaded workers that each call `start` once, and then what it returned for every job.

    `workers` defaults to the cores here, or on the cluster at the address `ray`; 0 means this process.
    A job has `timeout` seconds. On a cluster, `send_folder` is copied to each node as the current folder.
    """

    def __init__(
        self,
        start: Callable[[], Callable[[Any], Any]],
        workers: int | None = None,
        timeout: float | None = None,
        ray: str | None = None,
        send_folder: Path | None = None,
    ) -> None:
        super().__init__()
        if workers is not None and not 0 <= workers <= MAX_WORKERS:
            raise InputError(f"There can be 0 to {MAX_WORKERS} workers; got {workers}.")
        self._here = start() if workers == 0 else None
        doers: Sequence[_Doer] = []
        if workers != 0 and ray is not None:
            from .cluster import cluster_workers

            doers = self.enter_context(cluster_workers(ray, pickle.dumps(start), workers, timeout, send_folder))
        elif workers != 0:
            pickled = pickle.dumps(start)
            doers = [Worker(pickled, timeout) for _ in range(workers or default_workers())]
        self.size = max(len(doers), 1)
        self._threads = self.enter_context(ThreadPoolExecutor(self.size))
        self._idle: LifoQueue[_Doer] = LifoQueue()
        for doer in doers:
            self.callback(doer.close)
            self._idle.put(doer)
        self.callback(self._threads.shutdown, wait=False, cancel_futures=True)

    def do(self, job: Any) -> Any:
        """Wait for a free worker, and return the job's result or `Lost`."""
        if self._here is not None:
            return self._here(job)
        doer = self._idle.get()
        try:
            return doer.do(job)
        finally:
            self._idle.put(doer)

    def map(self, task: Callable[[Job], Result], jobs: Iterable[Job]) -> Generator[Result, None, None]:
        """Call `task`, which hands its work to `do`, on as many jobs at once as there are workers."""
        if self._here is not None:
            yield from map(task, jobs)
            return
        pending: deque[Future[Result]] = deque()
        for job in jobs:
            pending.append(self._threads.submit(task, job))
            if len(pending) >= self.size * _JOBS_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
