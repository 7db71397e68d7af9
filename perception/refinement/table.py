"""Objects that rest on one table correct each other's distances, which is where poses from colour are weakest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...assets.objects import Catalogue
from ...assets.resting import resting_poses
from ...core.frame import PoseEstimate
from ...core.planes import Plane
from .fitting import nudged
from .refiner import Refined

_TILT, _LIFT = np.radians(2.0), 0.002
"""How far a resting object is expected to be from ideal: scans are rough underneath, and tables are covered."""
_GATE = 11.3
"""χ² for three degrees of freedom, at 1%."""
_MOST_TILT = np.cos(np.radians(20))
_FEWEST_OBJECTS = 3


@dataclass(frozen=True)
class _Contact:
    """What resting on a plane asks of an object: two tilts and a height of zero, linear in both their steps."""

    residual: np.ndarray
    by_object: np.ndarray
    by_plane: np.ndarray
    covariance: np.ndarray
    """Of the object's step."""

    @property
    def precision(self) -> np.ndarray:
        spread = self.by_object @ self.covariance @ self.by_object.T + np.diag([_TILT, _TILT, _LIFT]) ** 2
        return np.linalg.inv(spread)

    @property
    def surprise(self) -> float:
        return float(self.residual @ self.precision @ self.residual)


def share_table(refined: Sequence[Refined], objects: Catalogue, table: Plane | None = None) -> list[PoseEstimate]:
    """Move each object that can be resting on the table on to it, in the directions where its pose is unsure.

    Without a known `table`, it is the plane that most of the objects agree on, if three do. Others are left alone.
    """
    table = table or _agreed_table(refined, objects)
    estimates = []
    for each in refined:
        estimate = each.estimate
        if table and (contact := _contact(each, objects, table)) and contact.surprise < 2 * _GATE:
            step = -contact.covariance @ contact.by_object.T @ contact.precision @ contact.residual
            center = objects[estimate.name].mesh.center
            estimate = replace(estimate, T_camera_object=nudged(estimate.T_camera_object, center, step))
        estimates.append(estimate)
    return estimates


def _agreed_table(refined: Sequence[Refined], objects: Catalogue) -> Plane | None:
    def contacts(plane: Plane) -> list[_Contact]:
        return [contact for each in refined if (contact := _contact(each, objects, plane))]

    def support(plane: Plane) -> float:
        return sum(max(1 - contact.surprise / (2 * _GATE), 0) for contact in contacts(plane))

    surest = sorted(refined, key=lambda each: -each.estimate.score)[:5]
    guesses = [plane for each in surest for plane in _possible_tables(each, objects)]
    if len(refined) < _FEWEST_OBJECTS or not guesses:
        return None
    table = max(guesses, key=support)
    for _ in range(5):
        table = _adjusted(table, contacts(table))
    return table if sum(contact.surprise < _GATE for contact in contacts(table)) >= _FEWEST_OBJECTS else None


def _possible_tables(each: Refined, objects: Catalogue) -> list[Plane]:
    """The planes under the object's stable faces that have the camera above them."""
    pose, model = each.estimate.T_camera_object, objects[each.estimate.name]
    floor = Plane(np.array([0.0, 0, 1]), 0.0)
    planes = [floor.transformed(pose @ rest.T_table_object.inverse()) for rest in resting_poses(model)[:12]]
    return [plane for plane in planes if plane.offset > 0.05]


def _contact(each: Refined, objects: Catalogue, table: Plane) -> _Contact | None:
    under = max(_possible_tables(each, objects), key=lambda plane: plane.normal @ table.normal, default=None)
    if under is None or under.normal @ table.normal < _MOST_TILT:
        return None
    center = each.estimate.T_camera_object.apply(objects[each.estimate.name].mesh.center)
    tangents = table.T_frame_plane.rotation[:, :2].T
    by_object, by_plane = np.zeros((3, 6)), np.zeros((3, 3))
    by_object[:2, :3], by_object[2, 3:] = np.cross(under.normal, tangents), table.normal
    by_plane[:2, :2], by_plane[2] = -np.eye(2), [*(tangents @ center), 1]
    residual = np.array([*(tangents @ under.normal), table.height(center) - under.height(center)])
    return _Contact(residual, by_object, by_plane, np.linalg.inv(each.information))


def _adjusted(table: Plane, contacts: Sequence[_Contact]) -> Plane:
    """One robust Gauss-Newton step, with each object free to move as far as its own uncertainty allows."""
    information, gradient = 1e-6 * np.eye(3), np.zeros(3)
    for contact in contacts:
        weighted = contact.by_plane.T @ contact.precision / (1 + contact.surprise / _GATE) ** 2
        information += weighted @ contact.by_plane
        gradient += weighted @ contact.residual
    step = -np.linalg.solve(information, gradient)
    normal = table.normal + table.T_frame_plane.rotation[:, :2] @ step[:2]
    return Plane(normal / np.linalg.norm(normal), float((table.offset + step[2]) / np.linalg.norm(normal)))
