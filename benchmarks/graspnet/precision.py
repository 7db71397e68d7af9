"""GraspNet's average precision, by the rules of its evaluator. No physics is run.

The evaluator finds contacts on signed distance fields; here they are found on the meshes themselves.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...assets.graspnet.grasps import DEPTH, FINGER_HEIGHT, ROTATION, SCORE, TRANSLATION, WIDTH
from ...core.cloud import voxel_thin
from ...core.mesh import Mesh
from ...core.pose import Pose

FRICTIONS = (0.2, 0.4, 0.6, 0.8, 1.0, 1.2)
TOP, TOP_PER_OBJECT = 50, 10
MAX_WIDTH = 0.1

_SAME_METRES, _SAME_RADIANS = 0.03, np.radians(30)
_VOXEL, _FINGER, _THROAT, _NEIGHBOURHOOD, _LEAST_POINTS = 0.008, 0.01, 0.02, 0.05, 10
_TABLE = np.mgrid[-0.5:0.5:125j, -0.5:0.5:125j, -0.05:0:6j].reshape(3, -1).T


@dataclass(frozen=True, eq=False)
class Surface:
    """A model as the evaluator sees it."""

    mesh: Mesh
    points: np.ndarray

    @staticmethod
    def from_mesh(mesh: Mesh) -> "Surface":
        points = mesh.sample(40_000, np.random.default_rng(0)).points
        return Surface(mesh, points[voxel_thin(points, _VOXEL)])


def best_distinct(rows: np.ndarray) -> np.ndarray:
    """The rows by falling score, less those within 3 cm and 30° of a better one."""
    rows = rows[np.argsort(-rows[:, SCORE], kind="stable")]
    tree, kept = KDTree(rows[:, TRANSLATION]), np.ones(len(rows), bool)
    for index, row in enumerate(rows):
        if kept[index]:
            near = np.array(tree.query_ball_point(row[TRANSLATION], _SAME_METRES))
            alike = (rows[near, ROTATION] @ row[ROTATION] - 1) / 2 > np.cos(_SAME_RADIANS)
            kept[near[alike & (near > index)]] = False
    return rows[kept]


def needed_frictions(rows: np.ndarray, objects: Sequence[tuple[Surface, Pose]], T_table_camera: Pose) -> np.ndarray:
    """For the grasps that count, best first: the least friction that holds, or inf. Poses are `T_camera_object`."""
    rows = best_distinct(rows)
    clouds = [pose.apply(surface.points) for surface, pose in objects]
    owners = np.repeat(np.arange(len(clouds)), [len(cloud) for cloud in clouds])
    targets = owners[KDTree(np.concatenate(clouds)).query(rows[:, TRANSLATION])[1]]
    counted = np.sort(np.concatenate([np.flatnonzero(targets == i)[:TOP_PER_OBJECT] for i in range(len(clouds))]))[:TOP]
    scene = np.concatenate([*clouds, T_table_camera.inverse().apply(_TABLE)])
    nearby = {target: _around(scene, clouds[target]) for target in set(targets[counted])}
    return np.array([_needed_friction(rows[i], nearby[targets[i]], *objects[targets[i]]) for i in counted])


def average_precisions(frictions: np.ndarray) -> np.ndarray:
    """For each of `FRICTIONS`: precision among the first k grasps, averaged over k up to 50. Missing grasps fail."""
    holds = np.pad(frictions, (0, TOP - len(frictions)), constant_values=np.inf)[:, None] <= FRICTIONS
    return (holds.cumsum(axis=0) / np.arange(1, TOP + 1)[:, None]).mean(axis=0)


def _around(scene: np.ndarray, target: np.ndarray) -> np.ndarray:
    low, high = target.min(axis=0) - _NEIGHBOURHOOD, target.max(axis=0) + _NEIGHBOURHOOD
    return scene[((scene > low) & (scene < high)).all(axis=1)]


def _needed_friction(row: np.ndarray, nearby: np.ndarray, surface: Surface, T_camera_object: Pose) -> float:
    T_gripper_camera = Pose.from_parts(row[ROTATION].reshape(3, 3), row[TRANSLATION]).inverse()
    half_width = np.clip(row[WIDTH], 0, MAX_WIDTH) / 2
    if not _clear_and_filled(T_gripper_camera.apply(nearby), half_width, row[DEPTH]):
        return np.inf
    T_tips_object = Pose.from_translation((-row[DEPTH], 0, 0)) @ T_gripper_camera @ T_camera_object
    places, normals = _crossings_of_y_axis(T_tips_object.apply(surface.mesh.vertices), surface.mesh.faces)
    between = np.flatnonzero(np.abs(places) <= half_width)
    if len(between) == 0 or np.ptp(places[between]) < 1e-6:
        return np.inf
    contacts = normals[between[[places[between].argmin(), places[between].argmax()]]]
    return float((np.hypot(contacts[:, 0], contacts[:, 2]) / np.abs(contacts[:, 1])).max())


def _clear_and_filled(points: np.ndarray, half_width: float, depth: float) -> bool:
    """`points` are in the gripper's frame."""
    x, y, _ = points[np.abs(points[:, 2]) < FINGER_HEIGHT / 2].T
    hand = (x > -_THROAT - _FINGER) & (x < depth) & (np.abs(y) < half_width + _FINGER)
    between = hand & (x > -_THROAT) & (np.abs(y) <= half_width)
    return hand.sum() == between.sum() >= _LEAST_POINTS


def _crossings_of_y_axis(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The y of each face that the axis pierces, and its normal, not of unit length."""
    x, y, z = np.moveaxis(vertices[faces], -1, 0)
    # Twice the area that the axis spans with each edge, seen along y: the opposite corner's barycentric weight.
    weights = np.roll(x, -1, axis=1) * np.roll(z, -2, axis=1) - np.roll(z, -1, axis=1) * np.roll(x, -2, axis=1)
    total = weights.sum(axis=1)
    pierced = ((weights >= 0).all(axis=1) | (weights <= 0).all(axis=1)) & (np.abs(total) > 1e-14)
    first, second, third = vertices[faces[pierced].T]
    return (weights * y).sum(axis=1)[pierced] / total[pierced], np.cross(second - first, third - first)
