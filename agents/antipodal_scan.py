"""Finding, in a height map, every place where two fingers fit on either side of something."""

import numpy as np
from numba import njit

from .antipodal_heights import CELL

FIELDS = ("row", "left", "right", "tip", "top", "gap_left", "gap_right", "wall_left", "wall_right", "skew", "wedge")
"""Of a pinch. `left` and `right` are its outermost columns, and gaps are in cells; heights are in metres.

`tip` is the fingertips' height, and a wall is how far a side rises steeply above that. `skew` and `wedge` are half
the sum and half the difference of the two sides' slopes across the pads: both are 0 for an antipodal pinch.
"""

_FLOOR, _LEVEL_STEP, _LEAST_BITE = 0.004, 0.005, 0.004
_WALL_CELLS, _GAP_CELLS = 3, 25


@njit(cache=True)
def scan(
    heights: np.ndarray, swept: np.ndarray, widest: int, finger: int, half_pad: int, deepest: float, limit: int
) -> np.ndarray:
    """Up to `limit` pinches (n, FIELDS) along the rows. `swept` is the highest cell under a finger in each row."""
    found = np.empty((limit, len(FIELDS)))
    starts, ends = np.empty(heights.shape[1], np.int64), np.empty(heights.shape[1], np.int64)
    count = 0
    for row in range(half_pad, len(heights) - half_pad, 2):
        profile = swept[row]
        tip, highest = profile.min() + _FLOOR - _LEVEL_STEP, heights[row].max()
        while (tip := tip + _LEVEL_STEP) < highest - _LEAST_BITE:
            runs = _runs(profile, tip, starts, ends)
            for first in range(runs):
                left = starts[first]
                gap_left = left - (ends[first - 1] + 1 if first else 0)
                for last in range(first, runs):
                    right = ends[last]
                    if gap_left < finger or right - left >= widest or count == limit:
                        break
                    gap_right = (starts[last + 1] if last + 1 < runs else len(profile)) - right - 1
                    top = heights[row, left : right + 1].max()
                    if gap_right < finger or not _LEAST_BITE < top - tip < deepest:
                        continue
                    skew, wedge = _slopes(heights, row, left, right, tip, half_pad)
                    wall_left = profile[left : min(left + _WALL_CELLS, right + 1)].max() - tip
                    wall_right = profile[max(right + 1 - _WALL_CELLS, left) : right + 1].max() - tip
                    gaps = float(min(gap_left, _GAP_CELLS)), float(min(gap_right, _GAP_CELLS))
                    place = float(row), float(left), float(right), tip, np.float64(top)
                    found[count] = place + gaps + (wall_left, wall_right, skew, wedge)
                    count += 1
    return found[:count]


@njit(cache=True)
def _runs(profile: np.ndarray, level: float, starts: np.ndarray, ends: np.ndarray) -> int:
    count = 0
    for column in range(len(profile)):
        if profile[column] > level:
            if count == 0 or ends[count - 1] != column - 1:
                starts[count] = column
                count += 1
            ends[count - 1] = column
    return count


@njit(cache=True)
def _slopes(heights: np.ndarray, row: int, left: int, right: int, tip: float, half_pad: int) -> tuple[float, float]:
    """By least squares over the pad's rows. A row that meets nothing counts as tapering to the middle."""
    left_sum = right_sum = weight = 0.0
    for offset in range(-half_pad, half_pad + 1):
        first, last = left, right
        while first < last and heights[row + offset, first] <= tip:
            first += 1
        while first < last and heights[row + offset, last] <= tip:
            last -= 1
        empty = heights[row + offset, first] <= tip
        left_sum += offset * ((left + right) / 2 if empty else first)
        right_sum += offset * ((left + right) / 2 if empty else last)
        weight += offset * offset
    return (left_sum + right_sum) / (2 * weight), (left_sum - right_sum) / (2 * weight)


def cells(metres: float) -> int:
    return int(np.ceil(metres / CELL))
