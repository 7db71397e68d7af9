"""Workers on a Ray cluster. Each actor supervises one worker process, exactly as a local run does."""

import logging
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import GraspGymError, missing_extra
from .worker import Worker

try:
    import ray
    from ray.exceptions import RayError, RayTaskError
except ModuleNotFoundError as error:
    raise missing_extra("--ray", "cluster") from error

_NOT_SENT = [".?*", "venv/", "__pycache__/", "failures/", "report.html", "*.jsonl"]
_ATTEMPTS = 5


class _ClusterWorker:
    """A lost node is not the job's fault, so the job runs again on a new actor."""

    def __init__(self, opening: Any, timeout: float | None) -> None:
        # No CPU is reserved: after a node is lost, its actors must still fit on the others.
        self._start = partial(ray.remote(num_cpus=0, scheduling_strategy="SPREAD")(Worker).remote, opening, timeout)
        self._actor: Any = self._start()
        self._closed = False

    def do(self, job: Any) -> Any:
        failure = None
        for _ in range(_ATTEMPTS):
            try:
                return ray.get(self._actor.do.remote(job))
            except RayTaskError as error:
                raise error.cause from None
            except RayError as error:
                failure = error
                if self._closed:
                    break
                ray.kill(self._actor)
                self._actor = self._start()
        raise GraspGymError(f"The Ray cluster failed. Is this graspgym installed on every node?\n{failure}")

    def close(self) -> None:
        self._closed = True
        ray.kill(self._actor)


@contextmanager
def cluster_workers(
    address: str, pickled_start: bytes, count: int | None, timeout: float | None, send_folder: Path | None
) -> Iterator[list[_ClusterWorker]]:
    """`count` workers, or one for each CPU of the cluster. Every node needs graspgym installed."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    environment = None if send_folder is None else {"working_dir": str(send_folder), "excludes": _NOT_SENT}
    try:
        if found := re.fullmatch(r"(?:ray://)?\[?(.+?)]?:(\d{1,5})", address):
            # Ray itself would keep trying a wrong address for minutes.
            socket.create_connection((found[1], int(found[2])), timeout=10).close()
        elif address != "auto":
            raise ValueError("an address is HOST:PORT, ray://HOST:PORT or auto")
        ray.init(address, runtime_env=environment, logging_level=logging.ERROR)
    except (OSError, OverflowError, ValueError, RuntimeError, RayError) as error:
        raise GraspGymError(f"Can't use the Ray cluster at {address}: {error}") from error
    try:
        opening = ray.put(pickled_start)
        yield [_ClusterWorker(opening, timeout) for _ in range(count or int(ray.cluster_resources()["CPU"]))]
    finally:
        ray.shutdown()
