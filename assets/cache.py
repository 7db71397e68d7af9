"""Arrays that are slow to compute, kept on disk under a key made from what they depend on."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from ..core.files import atomic_path
from .folders import cache_folder


def cached_arrays(kind: str, key: object, build: Callable[[], Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """What `build` returns, computed once for each `repr(key)`. Put a version in the key, and raise it on a change.

    Processes that want the same entry wait for the first. A damaged entry is rebuilt.
    """
    path = cache_folder() / kind / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.npz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as stored:
            return dict(stored)
        arrays = dict(build())
        with atomic_path(path) as partial:
            np.savez(partial, allow_pickle=False, **arrays)
        return arrays
