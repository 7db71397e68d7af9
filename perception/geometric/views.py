"""What shows of a mesh from each direction: surface points and outline points, so that no hypothesis is rendered."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...core.camera import Intrinsics
from ...core.cloud import farthest_first
from ...core.mesh import Mesh
from ...core.pose import Pose
from ...core.render.raster import rasterize_depth
from .color import tones
from .vectors import Vector, dot, inner, kernel, plus, row

SURFACE_POINTS, OUTLINE_POINTS = 384, 96
_CELLS = 8
"""Views along each side of each face of a cube."""
_SAMPLES = 3000
_SIDE = 128
_DISTANCE = 4.0
"""Of the camera, in diameters."""


def sample_surface(mesh: Mesh) -> np.ndarray:
    """(n, 9) points, normals and tones, blurred as a camera blurs them. Any first few are evenly spread."""
    dense = mesh.sample(8 * _SAMPLES, np.random.default_rng(0))
    inside_out = np.einsum("fd,fd->", mesh.vertices[mesh.faces[:, 0]], mesh.area_vectors) < 0
    normals = -dense.normals if inside_out else dense.normals
    # A little of the normal keeps both sides of a thin wall.
    spaced = np.hstack([dense.points, normals * 0.01 * mesh.diameter])
    chosen = farthest_first(spaced[: 4 * _SAMPLES], _SAMPLES)
    distances, near = KDTree(dense.points).query(dense.points[chosen], 24)
    same_side = np.einsum("nkd,nd->nk", normals[near], normals[chosen]) > -0.3
    smooth = np.einsum("nk,nkd->nd", same_side * np.exp(-((distances / 0.004) ** 2)), normals[near])
    weights = same_side * np.exp(-((distances / 0.0025) ** 2))
    colors = np.einsum("nk,nkd->nd", weights / weights.sum(axis=1, keepdims=True), dense.colors[near])
    smooth /= np.linalg.norm(smooth, axis=1, keepdims=True)
    return np.hstack([dense.points[chosen], smooth, tones(colors)]).astype(np.float32)


@inner
def view_index(towards_camera: Vector) -> int:
    """The view nearest to a direction in the mesh's frame."""
    x, y, z = towards_camera
    axis = 0 if abs(x) >= max(abs(y), abs(z)) else 1 if abs(y) >= abs(z) else 2
    main = towards_camera[axis]
    index = 2 * axis + (main < 0)
    for other in (1, 2):
        angle = np.arctan(towards_camera[(axis + other) % 3] / (abs(main) + 1e-30))
        index = index * _CELLS + min(max(int((angle / (np.pi / 2) + 0.5) * _CELLS), 0), _CELLS - 1)
    return index


def _view_directions() -> np.ndarray:
    steps = np.tan(((np.arange(_CELLS) + 0.5) / _CELLS - 0.5) * np.pi / 2)
    faces = [np.roll((sign, a, b), axis) for axis in range(3) for sign in (1, -1) for a in steps for b in steps]
    return np.array(faces) / np.linalg.norm(faces, axis=1, keepdims=True)


def build_views(mesh: Mesh, surface: np.ndarray) -> dict[str, np.ndarray]:
    """For each view of a centred mesh: indices into `surface`, outline points with outward directions, and its area."""
    reach = np.linalg.norm(np.vstack([mesh.vertices, surface[:, :3]]), axis=1).max()
    # The rasteriser's near plane is fixed, so every mesh is drawn at one size.
    unit_mesh, distance = mesh.scaled(1 / reach), _DISTANCE * mesh.diameter / reach
    focal = (_SIDE / 2 - 3) * np.sqrt(distance**2 - 1)
    camera = Intrinsics(focal, focal, _SIDE / 2, _SIDE / 2, _SIDE, _SIDE)
    scaled = np.hstack([surface[:, :3] / reach, surface[:, 3:6]]).astype(float)
    visible, outlines, areas = [], [], []
    for direction in _view_directions():
        T_mesh_camera = Pose.look_at(direction * distance, (0, 0, 0))
        depth = rasterize_depth(unit_mesh, T_mesh_camera.inverse(), camera)
        shown = _visible(scaled, depth, camera.matrix @ T_mesh_camera.inverse().matrix[:3], direction * distance)
        visible.append(np.resize(shown, SURFACE_POINTS))
        points, outward = _outline(depth, camera)
        outlines.append(np.hstack([T_mesh_camera.apply(points) * reach, T_mesh_camera.rotate(outward)]))
        areas.append(np.count_nonzero(depth) * (distance * reach / focal) ** 2)
    return {"visible": np.array(visible, np.int16), "outlines": np.array(outlines, "f4"), "areas": np.array(areas)}


@kernel
def _visible(surface: np.ndarray, depth: np.ndarray, projection: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """The samples that show, thinned where they are seen aslant, so that they cover the image evenly."""
    shown, count = np.zeros(len(surface), np.int64), 0
    for i in range(len(surface)):
        point = row(surface, i, 0)
        ray = plus((eye[0], eye[1], eye[2]), point, -1.0)
        facing = dot(ray, row(surface, i, 3)) / np.sqrt(dot(ray, ray))
        if facing > 0.15 + 0.75 * (i * 0.618034 % 1):
            z = dot(row(projection, 2, 0), point) + projection[2, 3]
            u = int((dot(row(projection, 0, 0), point) + projection[0, 3]) / z + 0.5)
            v = int((dot(row(projection, 1, 0), point) + projection[1, 3]) / z + 0.5)
            if z < depth[v, u] + 0.03 / facing:
                shown[count], count = i, count + 1
    return shown[: max(count, 1)]


def _outline(depth: np.ndarray, camera: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
    mask = (depth > 0).astype(np.uint8)
    contours = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
    if not contours:
        return np.tile((0, 0, 1.0), (OUTLINE_POINTS, 1)), np.zeros((OUTLINE_POINTS, 3))
    rim = np.concatenate(contours)[:, 0]
    u, v = rim[(np.arange(OUTLINE_POINTS) * 0.618034 % 1 * len(rim)).astype(int)].T
    blurred = cv2.blur(mask.astype(np.float32), (3, 3))
    outward = np.column_stack([blurred[v, u - 1] - blurred[v, u + 1], blurred[v - 1, u] - blurred[v + 1, u], 0 * u])
    outward /= np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), 1e-6)
    return camera.rays(np.column_stack([u, v]) + 0.5 * outward[:, :2]) * depth[v, u, None], outward
