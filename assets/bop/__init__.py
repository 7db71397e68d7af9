"""Datasets and results in the BOP format. Millimetres and numeric object ids exist only in this package."""

from .dataset import BopDataset
from .models import write_models
from .records import ImageId, scene_folder
from .results import ImageResult, read_results, write_results
from .writer import write_scene, write_targets

__all__ = [
    "BopDataset",
    "ImageId",
    "ImageResult",
    "read_results",
    "scene_folder",
    "write_models",
    "write_results",
    "write_scene",
    "write_targets",
]
