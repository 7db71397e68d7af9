"""GraspNet's cameras, splits and YCB objects."""

from ...core.camera import Intrinsics
from ..ycb import YCB

CAMERAS = {
    "kinect": Intrinsics(631.55, 631.21, 638.43, 366.50, 1280, 720),
    "realsense": Intrinsics(927.17, 927.37, 651.32, 349.62, 1280, 720),
}
SPLITS = {"train": range(100), "seen": range(100, 130), "similar": range(130, 160), "novel": range(160, 190)}

_YCB_NUMBERS = (
    *("003", "004", "005", "006", "010", "011", "024", "025", "035", "037", "001", "012", "013", "014", "015", "016"),
    *("017", "018", "032", "043", "044", "057", "065-b", "065-d", "072-a", "072-c", "072-d", "072-f", "072-h"),
    *("072-i", "072-j", "072-k", "038"),
)
_BY_NUMBER = {name.partition("_")[0]: name for name in YCB}

YCB_BY_ID = {index: _BY_NUMBER[number] for index, number in enumerate(_YCB_NUMBERS) if number in _BY_NUMBER}
"""The same products as graspgym's YCB scans, but in other frames: GraspNet's poses fit its own models only."""
YCB_NAMES = tuple(YCB_BY_ID.values())


def model_name(object_id: int) -> str:
    product = f"_{YCB_BY_ID[object_id].partition('_')[2]}" if object_id in YCB_BY_ID else ""
    return f"graspnet_{object_id:03}{product}"
