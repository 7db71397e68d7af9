"""GRASPA's three layouts (Bottarel et al. 2020; hsp-iit/GRASPA-benchmark, MIT), for the YCB scans' own frames."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from ..core.errors import unknown_name
from ..core.pose import Pose

LAYOUTS = (0, 1, 2)
BOARD_CENTER = np.array([-0.2565, 0.1805, 0.0])
"""In the board's frame, whose origin is the bottom right corner of its markers."""


@cache
def graspa_layout(layout: int) -> dict[str, Pose]:
    """`T_board_object` for each object, by its YCB name. As published, objects sink a few millimetres."""
    if layout not in LAYOUTS:
        raise unknown_name("layout", layout, map(str, LAYOUTS))
    published = json.loads(Path(__file__).with_name("layouts.json").read_bytes())[layout]
    return {name: Pose.from_rounded(np.reshape(rows, (3, 4))) for name, rows in published.items()}
