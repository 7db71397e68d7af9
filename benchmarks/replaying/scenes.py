"""Rebuilding a photograph's scene in the cell, about one of its objects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...assets.objects import Catalogue, ObjectModel
from ...core.frame import Frame, Label
from ...core.planes import Plane
from ...core.pose import Pose
from ...envs.scene import Placement, Scene
from .support import LABEL_GAP, LABEL_TILT, SupportFinder

SURROUNDINGS = 0.3
"""Metres about the target that are rebuilt. The rest of the room would stand where the robot does."""
_CLEARANCE = 0.0003


def rebuilt_scene(
    frame: Frame, labels: Sequence[Label], target: Label, plane: Plane, objects: Catalogue, support: SupportFinder
) -> Scene:
    """The target comes first, in the middle of the table. Its neighbours are fixed: some rest on unlabelled things."""
    model = objects[target.name]
    T_cell_camera = _cell_from_camera(plane, model, target.T_camera_object)
    up = T_cell_camera.rotate(support.nearest_up(target, plane.normal))
    placements = [Placement(target.name, _standing(model, T_cell_camera @ target.T_camera_object, up))]
    for label in labels:
        T_cell_object = T_cell_camera @ label.T_camera_object
        distance = np.linalg.norm(T_cell_object.apply(objects[label.name].mesh.center)[:2])
        if distance < SURROUNDINGS and not np.allclose(label.T_camera_object.matrix, target.T_camera_object.matrix):
            placements.append(Placement(label.name, T_cell_object))
    return Scene(tuple(placements), (0,), "pin", T_cell_camera, _cropped(frame, T_cell_camera))


def _cell_from_camera(plane: Plane, model: ObjectModel, T_camera_object: Pose) -> Pose:
    """The camera faces the robot across the table. The table is raised to a target that stands on something."""
    center = T_camera_object.apply(model.mesh.center)
    gap = plane.height(T_camera_object.apply(model.simplified().hull_vertices)).min()
    origin = center - (plane.height(center) - (gap if abs(gap) > LABEL_GAP else 0)) * plane.normal
    return Pose.look_at(origin, origin + plane.normal, up=origin).inverse()


def _standing(model: ObjectModel, T_cell_object: Pose, up: np.ndarray) -> Pose:
    """Labels are a few millimetres and degrees off, which would leave the object sunk, floating or rocking."""
    if up[2] > np.cos(LABEL_TILT):
        to_center = Pose.from_translation(T_cell_object.apply(model.mesh.center))
        T_cell_object = to_center @ Pose.aligning(up, (0, 0, 1)) @ to_center.inverse() @ T_cell_object
    lowest = T_cell_object.apply(model.simplified().hull_vertices)[:, 2].min()
    return Pose.from_translation((0, 0, _CLEARANCE - lowest)) @ T_cell_object


def _cropped(frame: Frame, T_cell_camera: Pose) -> Frame:
    if frame.depth is None:
        return frame
    points = T_cell_camera.apply(frame.intrinsics.back_project(frame.depth))
    near = np.hypot(points[..., 0], points[..., 1]) < SURROUNDINGS
    return replace(frame, depth=np.where(near, frame.depth, np.float32(0)))
