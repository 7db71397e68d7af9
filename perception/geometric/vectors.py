"""Three-vectors as tuples, which Numba keeps in registers; small arrays would be allocated."""

import numpy as np
from numba import njit

Vector = tuple[float, float, float]

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
inner = njit(fastmath=True, error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # pyright: ignore[reportCallIssue]
"""For functions that only kernels call: compiled into them, with no way in from Python, which is quicker to build."""


@inner
def row(table: np.ndarray, index: int, first: int) -> Vector:
    at = np.uint64(index)  # Unsigned, so that Numba doesn't test for a negative index.
    return np.float64(table[at, first]), np.float64(table[at, first + 1]), np.float64(table[at, first + 2])


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inner
def plus(a: Vector, b: Vector, factor: float) -> Vector:
    """a + factor · b."""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inner
def unit(a: Vector) -> Vector:
    scale = 1 / np.sqrt(dot(a, a) + 1e-30)
    return a[0] * scale, a[1] * scale, a[2] * scale


Rigid = tuple[Vector, Vector, Vector, Vector]
"""A rotation's three columns, and a translation."""


@inner
def rigid(poses: np.ndarray, index: int) -> Rigid:
    return (
        (poses[index, 0, 0], poses[index, 1, 0], poses[index, 2, 0]),
        (poses[index, 0, 1], poses[index, 1, 1], poses[index, 2, 1]),
        (poses[index, 0, 2], poses[index, 1, 2], poses[index, 2, 2]),
        (poses[index, 0, 3], poses[index, 1, 3], poses[index, 2, 3]),
    )


@inner
def rotate(pose: Rigid, a: Vector) -> Vector:
    return plus(plus(plus((0.0, 0.0, 0.0), pose[0], a[0]), pose[1], a[1]), pose[2], a[2])


@inner
def unrotate(pose: Rigid, a: Vector) -> Vector:
    return dot(pose[0], a), dot(pose[1], a), dot(pose[2], a)


@inner
def place(pose: Rigid, a: Vector) -> Vector:
    return plus(pose[3], rotate(pose, a), 1.0)


Lens = tuple[float, float, float, float, float, float]
"""fx, fy, cx, cy, width, height."""


@inner
def project(lens: Lens, point: Vector) -> tuple[float, float]:
    inverse = 1 / max(point[2], 1e-3)
    return lens[0] * point[0] * inverse + lens[2], lens[1] * point[1] * inverse + lens[3]


@inner
def pixel(lens: Lens, u: float, v: float) -> int:
    """The nearest pixel's index in a flattened image, or −1 outside it."""
    inside = (u >= -0.5) & (v >= -0.5) & (u < lens[4] - 0.5) & (v < lens[5] - 0.5)
    return int(v + 0.5) * int(lens[4]) + int(u + 0.5) if inside else -1


@inner
def ramp(value: float, start: float, end: float) -> float:
    """0 at `start`, 1 at `end`, and constant beyond them."""
    return min(max((value - start) / (end - start), 0.0), 1.0)
