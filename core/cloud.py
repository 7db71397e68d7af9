"""Point clouds from depth images: their normals, and thinning them."""

from __future__ import annotations

import numpy as np
from numba import njit

from .camera import Intrinsics


def depth_points(depth: np.ndarray, intrinsics: Intrinsics, stride: int = 1) -> np.ndarray:
    """The camera-frame points (n, 3) of every `stride`-th row and column that has a reading."""
    rows, columns = np.nonzero(depth[::stride, ::stride])
    rows, columns = rows * stride, columns * stride
    return intrinsics.rays(np.column_stack([columns, rows])) * depth[rows, columns, None]


def voxel_thin(points: np.ndarray, size: float) -> np.ndarray:
    """The sorted indices of the first point in each occupied cube of side `size`."""
    cells = np.floor(points / size).astype(np.int64) & 0x1FFFFF
    return np.sort(np.unique(cells[:, 0] << 42 | cells[:, 1] << 21 | cells[:, 2], return_index=True)[1])


def farthest_first(points: np.ndarray, count: int) -> np.ndarray:
    """Indices, each of the point that is farthest from those before it."""
    points = points.astype(np.float32)
    squares = np.einsum("nd,nd->n", points, points)
    chosen, gaps, doubled = [0], np.full(len(points), np.inf, np.float32), np.ascontiguousarray(2 * points.T)
    while len(chosen) < count:
        np.minimum(gaps, squares - points[chosen[-1]] @ doubled + squares[chosen[-1]], out=gaps)
        chosen.append(int(gaps.argmax()))
    return np.array(chosen)


def depth_normals(depth: np.ndarray, intrinsics: Intrinsics, radius: int = 3) -> np.ndarray:
    """Unit normals (height, width, 3) that face the camera, from `radius` pixels around; 0 where unknown."""
    lens = np.array([intrinsics.fx, intrinsics.fy, intrinsics.cx, intrinsics.cy])
    return _fit_normals(np.ascontiguousarray(depth, np.float32), lens, radius)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_normals(depth: np.ndarray, lens: np.ndarray, radius: int) -> np.ndarray:
    """Least-squares depth gradients over 5×5 taps, leaving out those across a jump in depth."""
    height, width = depth.shape
    normals = np.zeros((height, width, 3), np.float32)
    sums = np.empty((9, width), np.float32)
    for v in range(height):
        sums[:] = 0
        for j in range(-2, 3):
            dv = int(np.rint(j * radius / 2))
            for i in range(-2, 3):
                du = int(np.rint(i * radius / 2))
                if 0 <= v + dv < height:
                    # Surfaces up to about 70° from the ray count as continuous.
                    slope = np.float32(2.5 * np.hypot(du, dv) / lens[0] + 0.004)
                    _add_tap(sums, depth[v], depth[v + dv], du, dv, slope)
        for u in range(width):
            n, x, y, z = sums[0, u], sums[1, u], sums[2, u], sums[3, u]
            xx, xy, yy = n * sums[4, u] - x * x, n * sums[5, u] - x * y, n * sums[6, u] - y * y
            xz, yz = n * sums[7, u] - x * z, n * sums[8, u] - y * z
            determinant = xx * yy - xy * xy
            if n >= 6 and determinant > 1:
                along_u, along_v = (yy * xz - xy * yz) / determinant, (xx * yz - xy * xz) / determinant
                nx, ny = lens[0] * along_u, lens[1] * along_v
                nz = -(depth[v, u] + (u - lens[2]) * along_u + (v - lens[3]) * along_v)
                scale = 1 / np.sqrt(nx * nx + ny * ny + nz * nz)
                normals[v, u, 0], normals[v, u, 1], normals[v, u, 2] = nx * scale, ny * scale, nz * scale
    return normals


@njit(cache=True, nogil=True, fastmath=True)
def _add_tap(sums: np.ndarray, row: np.ndarray, other: np.ndarray, du: int, dv: int, slope: np.float32) -> None:
    # Whole rows of float32 with no branches, so that the loop is vectorised.
    x, y = np.float32(du), np.float32(dv)
    start, stop = max(0, -du), len(row) - max(0, du)
    for k in range(stop - start):
        u = np.uint64(start + k)
        step = other[np.uint64(start + k + du)] - row[u]
        weight = np.float32(abs(step) < slope * row[u])
        sums[0, u] += weight
        sums[1, u] += weight * x
        sums[2, u] += weight * y
        sums[3, u] += weight * step
        sums[4, u] += weight * x * x
        sums[5, u] += weight * x * y
        sums[6, u] += weight * y * y
        sums[7, u] += weight * x * step
        sums[8, u] += weight * y * step
