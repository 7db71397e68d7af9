"""GRASPA's S3: the grasp wrench space against the object's own, under small errors of pose.

It follows the steps that GRASPA runs in Simox, whose friction cone opens by 45°. Simox measures a hull from its
centre; here it is measured from the origin, so that a grasp without force closure scores nothing.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ...assets.cache import cached_arrays
from ...core.grasp import Grasp
from ...core.mesh import Mesh, SurfaceSamples
from ...core.pose import Pose
from ...envs.motion.collision import Body
from ...envs.motion.geometry import outside_boxes

DRAWS = 10
SPREAD = np.array([0.001] * 3 + [np.radians(1)] * 3) * 10 / 3
"""One standard deviation of x, y, z, roll, pitch and yaw. Draws are cut at three."""

_CONE_EDGES, _OBJECT_CONTACTS = 8, 300
_PAD_GIVE = 0.001
_RETREATS = np.linspace(0, 0.1, 101)
_CORNERS = np.array([[1, 0, 1], [1, 0, -1], [-1, 0, 1], [-1, 0, -1]])


@dataclass(frozen=True)
class Quality:
    collision_free: float = 0.0
    """S3: the mean over the draws that miss the open hand."""
    overall: float = 0.0


def grasp_quality(mesh: Mesh, grasp: Grasp, robot: Body, rng: np.random.Generator) -> Quality:
    """Of a grasp in the object's frame, on the object alone."""
    surface, gripper = _surface(mesh), robot.robot.gripper
    near = np.linalg.norm(surface.points - grasp.pose.translation, axis=1) < gripper.max_opening + 0.06
    points, normals = surface.points[near], surface.normals[near]
    hand = _Hand(robot, min(grasp.opening, gripper.max_opening))
    retreats = (Pose.from_translation((0, 0, back)) @ grasp.pose.inverse() for back in _RETREATS)
    T_grasp_object = next((pose for pose in retreats if not hand.hits(pose.apply(points))), None)
    if T_grasp_object is None or not len(contacts := hand.contacts(T_grasp_object.apply(points))):
        return Quality()
    pivot = Pose.from_translation(points[contacts].mean(axis=0))
    margins = []
    for draw in np.clip(rng.normal(size=(DRAWS, 6)), -3, 3) * SPREAD:
        moved = (T_grasp_object @ pivot @ Pose.from_rpy(draw[3:], draw[:3]) @ pivot.inverse()).apply(points)
        if not hand.hits(moved):
            contacts = hand.contacts(moved)
            margins.append(wrench_margin(points[contacts], normals[contacts], mesh))
    total = float(np.minimum(np.array(margins) / _object_margin(mesh), 1).sum())
    return Quality(total / max(len(margins), 1), total / DRAWS)


def wrench_margin(points: np.ndarray, normals: np.ndarray, mesh: Mesh) -> float:
    """The largest wrench that unit contact forces resist in every direction (Ferrari and Canny's ε)."""
    if len(points) < 3:
        return 0.0
    try:
        hull = ConvexHull(_wrenches(points, normals, mesh), qhull_options="QJ")
    except QhullError:
        return 0.0
    return max(0.0, float(-hull.equations[:, -1].max()))


class _Hand:
    """Its methods take points in the grasp's frame."""

    def __init__(self, body: Body, opening: float) -> None:
        gripper = body.robot.gripper
        self._between_pads = np.array([gripper.finger_width, opening, gripper.pad_length]) / 2
        self._poses = gripper.hand_pose(Grasp(Pose.identity(), opening)).matrix @ body.in_hand(np.array([opening]))[0]
        self._sizes = body.sizes[body.first_in_hand :]

    def hits(self, points: np.ndarray) -> bool:
        return not outside_boxes(points, self._poses, self._sizes, 1e-6).all()

    def contacts(self, points: np.ndarray) -> np.ndarray:
        """Indices of the corners of the patch that each pad meets first, with the object held still."""
        between = np.flatnonzero((np.abs(points) < self._between_pads).all(axis=1))
        if not len(between):
            return between
        sides = (points[between, 1], -points[between, 1])
        patches = [between[side > side.max() - _PAD_GIVE] for side in sides]
        return np.unique([patch[(points[patch] @ _CORNERS.T).argmax(axis=0)] for patch in patches])


def _wrenches(points: np.ndarray, normals: np.ndarray, mesh: Mesh) -> np.ndarray:
    first = np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)])
    first /= np.linalg.norm(first, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, _CONE_EDGES, endpoint=False)[:, None, None]
    forces = (np.cos(angles) * first + np.sin(angles) * np.cross(normals, first) - normals) / np.sqrt(2)
    torques = np.cross(points - mesh.center, forces) * 2 / mesh.extents.max()
    return np.concatenate([forces, torques], axis=-1).reshape(-1, 6)


@lru_cache(maxsize=32)
def _surface(mesh: Mesh) -> SurfaceSamples:
    return mesh.sample(20_000, np.random.default_rng(0))


@lru_cache(maxsize=32)
def _object_margin(mesh: Mesh) -> float:
    def build() -> dict[str, np.ndarray]:
        surface = _surface(mesh)
        return {
            "margin": np.array(
                wrench_margin(surface.points[:_OBJECT_CONTACTS], surface.normals[:_OBJECT_CONTACTS], mesh)
            )
        }

    return float(cached_arrays("wrench_spaces", (1, mesh.digest), build)["margin"])
