"""The regions and test poses of GRASPA's board. Figures from hsp-iit/GRASPA-benchmark (MIT, © 2020 IIT).

The board's origin is the marker grid's bottom-right corner; x is right, y away from the robot, z up.
"""

from dataclasses import dataclass

import numpy as np

from ...core.pose import Pose

T_GRASP_HAND = Pose.from_parts([[0, 0, -1], [0, 1, 0], [1, 0, 0]])
"""GRASPA's hand frame approaches along x, where a graspgym grasp approaches along z."""

_HAND_Z = {"1": (-1, 0, 0), "2": (0, 0, -1), "3": (1, 0, 0), "2l": (0, 0, 1)}
_COLUMNS, _ROWS, _HEIGHT = (0, -0.18133, -0.36266, -0.544), (0, 0.12333, 0.24666, 0.37), 0.15


@dataclass(frozen=True)
class Regions:
    """Six rectangles, numbered from 1 by rows from the robot, with the odd ones on the right."""

    x_edges: tuple[float, float, float]
    y_edges: tuple[float, float, float, float]

    def holding(self, point: np.ndarray) -> list[int]:
        """Edges are inclusive, so a point may be in several regions."""
        x, y = np.round(point[:2], 7)
        return [
            2 * row + column + 1
            for row in range(3)
            for column in range(2)
            if self.y_edges[row] <= y <= self.y_edges[row + 1] and self.x_edges[column + 1] <= x <= self.x_edges[column]
        ]


REGIONS = {
    "2022": Regions((0.0405, -0.2565, -0.5535), (-0.0295, 0.1105, 0.2505, 0.3905)),
    "2019": Regions((0, -0.272, -0.544), _ROWS),
}
"""Today's regions, and those of the published iCub results."""


def pose_set(name: str) -> dict[str, Pose]:
    """The 16 `T_board_hand` of set 1, 2, 3 or 2l (left hand), by their names in GRASPA's files."""
    approach, hand_z = (0, 1, 0), _HAND_Z[name]
    rotation = np.column_stack([approach, np.cross(hand_z, approach), hand_z])
    return {
        f"Reachable_frame{row}{column}": Pose.from_parts(rotation, (x, y, _HEIGHT))
        for row, y in enumerate(_ROWS)
        for column, x in enumerate(_COLUMNS)
    }


def reachability_sets(left_hand: bool = False) -> list[dict[str, Pose]]:
    return [pose_set("1"), calibration_set(left_hand), pose_set("3")]


def calibration_set(left_hand: bool = False) -> dict[str, Pose]:
    return pose_set("2l" if left_hand else "2")


def graspa_name(ycb_name: str) -> str:
    """`011_banana` as GRASPA spells it: `YcbBanana`."""
    return "Ycb" + "".join(word.capitalize() for word in ycb_name.split("_")[1:])
