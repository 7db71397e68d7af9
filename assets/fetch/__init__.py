"""Filling the data folder from the publishers' own addresses."""

from .install import fetch
from .sources import DATASETS

__all__ = ["DATASETS", "fetch"]
