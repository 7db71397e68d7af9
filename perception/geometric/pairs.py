"""Voting for poses with point-pair features (Drost et al. 2010).

Two oriented points have a feature that no rigid motion changes: their distance and three angles. A table lists the
model's pairs by feature. Each pair in the scene that starts at one reference point votes for the model points that the
reference could be, and for the turn about its normal.
"""

from typing import NamedTuple

import numpy as np

from .vectors import Rigid, Vector, cross, dot, inner, kernel, plus, rotate, row, unit, unrotate

MAX_ANCHORS = 512
_DISTANCES, _ANGLES, _TURNS = 16, 11, 128
_KEYS = _DISTANCES * _ANGLES**3
_MAX_BUCKET = 160
"""Pairs within a flat face are many and say little, so only this many of a kind vote."""
_MAX_PARTNERS = 120
PEAKS = 2
_ANGLE_BINS = (np.arccos(np.linspace(-1, 1, 257)) / np.pi * (_ANGLES - 1) + 0.5).astype(np.int64)
"""By cosine. Right angles and parallels are common, so they must not fall between bins."""


class PairTable(NamedTuple):
    anchors: np.ndarray
    """(n, 6) points and normals."""
    starts: np.ndarray
    entries: np.ndarray
    """anchor · `_TURNS` + turn, sorted by feature."""
    diameter: float


def build_pair_table(anchors: np.ndarray, partners: np.ndarray, diameter: float) -> dict[str, np.ndarray]:
    codes = np.unique(_pair_codes(anchors, partners, diameter))
    codes = np.random.default_rng(0).permutation(codes[codes >= 0])
    codes = codes[np.argsort((codes >> 16).astype(np.uint16), kind="stable")]
    starts = np.searchsorted(codes >> 16, np.arange(_KEYS + 1)).astype(np.int32)
    return {"anchors": anchors, "starts": starts, "entries": (codes & 0xFFFF).astype(np.uint16)}


@kernel
def _pair_codes(anchors: np.ndarray, partners: np.ndarray, diameter: float) -> np.ndarray:
    codes = np.full(len(anchors) * len(partners), -1, np.int32)
    for i in range(len(anchors)):
        frame = _frame(row(anchors, i, 0), row(anchors, i, 3))
        for j in range(len(partners)):
            key, turn = _feature(frame, row(partners, j, 0), row(partners, j, 3), diameter)
            if key >= 0:
                codes[i * len(partners) + j] = key << 16 | i * _TURNS + (turn & ~3 | 2)
    return codes


@inner
def _frame(point: Vector, normal: Vector) -> Rigid:
    """A frame at the point, with x along the normal."""
    side = unit(cross(normal, (1.0, 0.0, 0.0) if abs(normal[0]) < 0.6 else (0.0, 1.0, 0.0)))
    return normal, side, cross(normal, side), point


@inner
def _feature(frame: Rigid, point: Vector, normal: Vector, diameter: float) -> tuple[int, int]:
    """The key of the pair from the frame's origin to a point, or −1 if it says nothing; and its turn about x."""
    offset = plus(point, frame[3], -1.0)
    length, alike = np.sqrt(dot(offset, offset)), dot(frame[0], normal)
    if length < 0.08 * diameter or length >= diameter or alike < -0.75:
        return -1, 0
    x, y, z = unrotate(frame, offset)
    key = int(length / diameter * _DISTANCES)
    for cosine in (x / length, dot(offset, normal) / length, alike):
        key = key * _ANGLES + _ANGLE_BINS[int(cosine * 127.9 + 128.5)]
    return key, int((np.arctan2(z, y) / (2 * np.pi) + 1) * _TURNS) % _TURNS


@kernel
def vote(table: PairTable, cloud: np.ndarray, patches: np.ndarray, references: np.ndarray) -> np.ndarray:
    """`PEAKS` poses for each reference in a shuffled `cloud` (n, 6); those with no votes are left at zero."""
    poses = np.zeros((len(references) * PEAKS, 4, 4))
    votes, seen = np.zeros(len(table.anchors) * _TURNS // 4, np.uint16), np.zeros(_KEYS, np.uint32)
    partners, keys = np.zeros(len(cloud), np.int64), np.zeros(_MAX_PARTNERS, np.int64)
    starts, entries = table.starts, table.entries
    for number, reference in enumerate(references):
        frame = _frame(row(cloud, reference, 0), row(cloud, reference, 3))
        count = _choose_partners(cloud, patches, reference, table.diameter, partners)
        votes[:] = 0
        for k in range(count):
            key, turn = _feature(frame, row(cloud, partners[k], 0), row(cloud, partners[k], 3), table.diameter)
            keys[k] = max(key, 0)
            # Neighbouring partners would cast the same votes again (Hinterstoisser et al. 2016).
            if key >= 0 and not seen[key] >> (turn >> 2) & 1:
                seen[key] |= 1 << (turn >> 2)
                size = min(starts[key + 1] - starts[key], _MAX_BUCKET)
                first = starts[key] + (number * 977 + k * 131) % (starts[key + 1] - starts[key] - size + 1)
                for slot in range(first, first + size):
                    entry = np.int64(entries[np.uint64(slot)])
                    votes[np.uint64((entry & -_TURNS | (entry - turn) & (_TURNS - 1)) >> 2)] += np.uint16(1)
        for k in range(count):
            seen[keys[k]] = 0
        for peak in range(PEAKS):
            cell = _take_peak(votes)
            if cell >= 0:
                _write_pose(poses, number * PEAKS + peak, frame, table.anchors, cell)
    return poses


@inner
def _choose_partners(cloud: np.ndarray, patches: np.ndarray, reference: int, reach: float, chosen: np.ndarray) -> int:
    """Points on the reference's own patch are likeliest to be on its object, so the others must be nearer."""
    origin, own, others = row(cloud, reference, 0), 0, 0
    for i in range(len(cloud)):
        offset = plus(row(cloud, i, 0), origin, -1.0)
        squared = dot(offset, offset) / reach**2
        if squared < 1:
            if patches[i] == patches[reference] and own < _MAX_PARTNERS * 2 // 3:
                chosen[own + others], own = i, own + 1
            elif squared < 0.1 + 0.6 * (i * 0.618034 % 1) ** 2 and others < _MAX_PARTNERS // 2:
                chosen[own + others], others = i, others + 1
            if own + others == _MAX_PARTNERS:
                break
    return own + others


@inner
def _take_peak(votes: np.ndarray) -> int:
    """The cell with most votes, whose anchor is then cleared; −1 if none has three."""
    most = np.uint16(0)
    for cell in range(len(votes)):
        most = max(most, votes[cell])
    if most < 3:
        return -1
    cell = 0
    while votes[cell] != most:
        cell += 1
    for other in range(cell & -32, (cell & -32) + 32):
        votes[other] = 0
    return cell


@inner
def _write_pose(poses: np.ndarray, index: int, scene_frame: Rigid, anchors: np.ndarray, cell: int) -> None:
    model_frame = _frame(row(anchors, cell >> 5, 0), row(anchors, cell >> 5, 3))
    angle = -((cell & 31) * 4 + 1.5) * 2 * np.pi / _TURNS
    cosine, sine = np.cos(angle), np.sin(angle)
    origin = plus((0.0, 0.0, 0.0), model_frame[3], -1.0)
    for column, vector in enumerate(((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), origin)):
        x, y, z = unrotate(model_frame, vector)
        moved = rotate(scene_frame, (x, cosine * y - sine * z, sine * y + cosine * z))
        for axis in range(3):
            poses[index, axis, column] = moved[axis] + (column == 3) * scene_frame[3][axis]
    poses[index, 3, 3] = 1
