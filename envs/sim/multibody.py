"""A `Robot` as a PyBullet multibody: the chain from base to hand, a carriage along z, and two geared fingers on it.

The carriage stands for the linkage, by which real fingertips advance as they close.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...assets.robots import Robot
from ...assets.robots.shapes import Shape
from ...core.pose import Pose
from .bodies import Client, bullet_pose

FINGER_MASS = 0.15
_PAD_RADIUS = 0.005
"""The lever of friction against twisting, for a soft pad's patch of contact."""
_INERTIA_RADIUS = 0.08


@dataclass(frozen=True)
class _Part:
    parent: int
    pose: tuple[list[float], list[float]]
    axis: tuple[float, float, float]
    slides: bool
    mass: float
    shapes: dict[str, Any] | None


def arm_chain(robot: Robot) -> list[int]:
    """The links from the base to the hand, which are the ones that are simulated."""
    chain = [robot.flange_link]
    while robot.links[chain[0]].parent >= 0:
        chain.insert(0, robot.links[chain[0]].parent)
    return chain


def add_robot(client: Client, robot: Robot, pad_friction: float) -> int:
    """Bullet's joints are those of `arm_chain`, then the carriage and the two fingers."""
    parts = _parts(robot)
    body = client.createMultiBody(
        0,
        -1,
        -1,
        *bullet_pose(robot.T_cell_base),
        linkMasses=[part.mass for part in parts],
        linkCollisionShapeIndices=[_collision_shape(client, part.shapes) for part in parts],
        linkVisualShapeIndices=[-1] * len(parts),
        linkPositions=[part.pose[0] for part in parts],
        linkOrientations=[part.pose[1] for part in parts],
        linkInertialFramePositions=[(0, 0, 0)] * len(parts),
        linkInertialFrameOrientations=[(0, 0, 0, 1)] * len(parts),
        linkParentIndices=[part.parent + 1 for part in parts],
        linkJointTypes=[client.JOINT_PRISMATIC if part.slides else client.JOINT_REVOLUTE for part in parts],
        linkJointAxis=[part.axis for part in parts],
    )
    for link, part in enumerate(parts):
        client.changeDynamics(body, link, localInertiaDiagonal=[part.mass * _INERTIA_RADIUS**2] * 3)
    fingers = len(parts) - 2, len(parts) - 1
    for finger in fingers:
        client.changeDynamics(body, finger, lateralFriction=pad_friction, frictionAnchor=1)
        client.changeDynamics(body, finger, spinningFriction=_PAD_RADIUS * pad_friction)
    gear = client.createConstraint(
        body, fingers[0], body, fingers[1], client.JOINT_GEAR, (0, 1, 0), (0, 0, 0), (0, 0, 0)
    )
    client.changeConstraint(gear, gearRatio=-1, erp=0.2, maxForce=1000)
    return body


@lru_cache(maxsize=4)
def _parts(robot: Robot) -> list[_Part]:
    gripper, parts = robot.gripper, []
    palm = replace(gripper.palm, link=robot.flange_link, T_link_shape=robot.T_link_hand @ gripper.palm.T_link_shape)
    for index in arm_chain(robot):
        link = robot.links[index]
        shapes = _described([shape for shape in (*robot.shapes, palm) if shape.link == index])
        mass = link.mass + gripper.mass * (index == robot.flange_link)
        parts.append(_Part(len(parts) - 1, bullet_pose(link.T_parent_link), link.axis, link.slides, mass, shapes))
    carriage = len(parts)
    parts.append(_Part(carriage - 1, bullet_pose(robot.T_link_hand), (0, 0, 1), True, 2 * FINGER_MASS, None))
    for turn in (0, np.pi):
        pose = bullet_pose(Pose.from_rotvec((0, 0, turn)))
        parts.append(_Part(carriage, pose, (0, 1, 0), True, FINGER_MASS, _described(gripper.finger)))
    return parts


def _described(shapes: Sequence[Shape]) -> dict[str, Any] | None:
    """Bullet has no rounded boxes, so they become slightly smaller sharp ones."""
    if not shapes:
        return None
    poses = [bullet_pose(shape.T_link_shape) for shape in shapes]
    return {
        "capsules": [shape.is_capsule for shape in shapes],
        "radii": [shape.radius for shape in shapes],
        "halfExtents": [(shape.half_extents + shape.radius * 0.75).tolist() for shape in shapes],
        "lengths": [2 * float(shape.half_extents[2]) for shape in shapes],
        "collisionFramePositions": [position for position, _ in poses],
        "collisionFrameOrientations": [orientation for _, orientation in poses],
    }


def _collision_shape(client: Client, described: dict[str, Any] | None) -> int:
    if described is None:
        return -1
    arguments = dict(described)
    kinds = [client.GEOM_CAPSULE if capsule else client.GEOM_BOX for capsule in arguments.pop("capsules")]
    return client.createCollisionShapeArray(kinds, **arguments)
