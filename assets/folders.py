"""Where data and caches live."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    """`GRASPGYM_CACHE`, or the user's cache folder. Everything in it but `data` can be rebuilt."""
    return Path(os.environ.get("GRASPGYM_CACHE") or user_cache_path("graspgym"))


def data_folder() -> Path:
    """`GRASPGYM_DATA`, or `data` in the cache folder. It may be missing or read-only."""
    return Path(os.environ.get("GRASPGYM_DATA") or cache_folder() / "data")
