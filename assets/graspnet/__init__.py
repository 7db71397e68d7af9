"""GraspNet-1Billion (Fang et al. 2020): its folders, cameras, objects and 17-number grasps."""

from .dataset import GraspNet, View, read_example
from .grasps import from_graspnet, read_predictions, to_graspnet
from .objects import CAMERAS, YCB_NAMES

__all__ = [
    "CAMERAS",
    "YCB_NAMES",
    "GraspNet",
    "View",
    "from_graspnet",
    "read_example",
    "read_predictions",
    "to_graspnet",
]
