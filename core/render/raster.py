"""Depth of one mesh, in Numba. For silhouettes and small windows it beats a round trip through OpenGL."""

import numpy as np
from numba import njit

from ..camera import Intrinsics
from ..mesh import Mesh
from ..pose import Pose
from .scene import NEAR


def rasterize_depth(mesh: Mesh, T_camera_mesh: Pose, intrinsics: Intrinsics) -> np.ndarray:
    """The mesh's depth image, float32, 0 off its silhouette."""
    depth = np.zeros((intrinsics.height, intrinsics.width), np.float32)
    draw_depth(depth, mesh.vertices, mesh.faces, intrinsics.matrix @ T_camera_mesh.matrix[:3])
    return depth


@njit(cache=True, nogil=True, fastmath=True)
def draw_depth(depth: np.ndarray, vertices: np.ndarray, faces: np.ndarray, projection: np.ndarray) -> None:
    """Draw into `depth` through a 3×4 `projection`, keeping what is nearer. Faces that cross `NEAR` are skipped."""
    height, width = depth.shape
    screen = np.empty((len(vertices), 3))
    for i in range(len(vertices)):
        for row in range(3):
            p = projection[row]
            screen[i, row] = p[0] * vertices[i, 0] + p[1] * vertices[i, 1] + p[2] * vertices[i, 2] + p[3]
        screen[i, 2] = 1 / screen[i, 2] if screen[i, 2] > NEAR else 0.0
        screen[i, 0] *= screen[i, 2]
        screen[i, 1] *= screen[i, 2]
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ua, va, wa = screen[a, 0], screen[a, 1], screen[a, 2]
        ub, vb, wb = screen[b, 0], screen[b, 1], screen[b, 2]
        uc, vc, wc = screen[c, 0], screen[c, 1], screen[c, 2]
        area = (ub - ua) * (vc - va) - (vb - va) * (uc - ua)
        if area == 0 or min(wa, wb, wc) == 0:
            continue
        left, right = max(int(np.ceil(min(ua, ub, uc))), 0), min(int(np.floor(max(ua, ub, uc))), width - 1)
        top, bottom = max(int(np.ceil(min(va, vb, vc))), 0), min(int(np.floor(max(va, vb, vc))), height - 1)
        for v in range(top, bottom + 1):
            for u in range(left, right + 1):
                share_a = ((ub - u) * (vc - v) - (vb - v) * (uc - u)) / area
                share_b = ((uc - u) * (va - v) - (vc - v) * (ua - u)) / area
                share_c = 1 - share_a - share_b
                if min(share_a, share_b, share_c) >= -1e-9:
                    z = 1 / (share_a * wa + share_b * wb + share_c * wc)
                    if depth[v, u] == 0 or z < depth[v, u]:
                        depth[v, u] = z
