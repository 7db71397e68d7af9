"""Objects that rest on one table correct each other's distances, which is where poses from colour are weakest."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...assets.objects import ObjectModel
from ...assets.resting import resting_poses
from ...core.camera import Intrinsics
from ...core.planes import Plane
from ...core.pose import Pose
from .fitting import nudged
from .refiner import Refined, fit_from

_TILT, _LIFT = np.radians(3.0), 0.004
"""How far a resting object is expected to be from ideal: scans are rough underneath, and tables are covered."""
_DOUBT = 10.0
"""A fit's variance is this many times what its matches say: they share the errors of the scan and of the network."""
_GATE = 11.3
"""χ² for three degrees of freedom, at 1%."""
_MOST_TILT = np.cos(np.radians(35))
_FEWEST_OBJECTS = 3
_NEARLY_AS_GOOD = 0.7
"""The share of its score that a pose must keep on the table, or else the object is taken not to be on it."""


@dataclass(frozen=True)
class _Resting:
    """What resting on `table` asks of an object: two tilts and a height of zero."""

    table: Plane
    under: Plane
    """The plane of the face that it rests on, in its own frame."""

    def linearised(self, pose: Pose, center: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Residuals in expected errors, and their derivatives by the object's step and by the plane's."""
        up, middle, tangents = pose.rotate(self.under.normal), pose.apply(center), self.table.tangents
        by_object, by_plane = np.zeros((3, 6)), np.zeros((3, 3))
        by_object[:2, :3], by_object[2, 3:] = np.cross(up, tangents), self.table.normal
        by_plane[:2, :2], by_plane[2] = -np.eye(2), [*(tangents @ middle), 1]
        residual = np.array([*(tangents @ up), self.table.height(middle) - self.under.height(center)])
        spreads = np.array([_TILT, _TILT, _LIFT])
        return residual / spreads, by_object / spreads[:, None], by_plane / spreads[:, None]

    def equations(self, pose: Pose, center: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:
        residual, by_object, _ = self.linearised(pose, center)
        return _DOUBT * by_object.T / (1 + residual**2 / _GATE) @ np.column_stack([by_object, residual])


class _Contact:
    """An object on a table, each as unsure as it is."""

    def __init__(self, each: Refined, resting: _Resting) -> None:
        self.resting, covariance = resting, _DOUBT * np.linalg.inv(each.information)
        self.residual, by_object, self.by_plane = resting.linearised(each.T_camera_object, each.model.mesh.center)
        self.precision = np.linalg.inv(by_object @ covariance @ by_object.T + np.eye(3))
        self.surprise = float(self.residual @ self.precision @ self.residual)
        self.step = -covariance @ by_object.T @ self.precision @ self.residual


def share_table(refined: Sequence[Refined], table: Plane | None = None) -> list[Refined]:
    """Fit each object again as resting on the table, if it can be. Others are left alone.

    Without a known `table`, it is the plane that most of the objects agree on, if three do.
    """
    table = table or agreed_table(refined)
    return [_on_table(each, table) for each in refined] if table else list(refined)


def agreed_table(refined: Sequence[Refined]) -> Plane | None:
    def contacts(plane: Plane) -> list[_Contact]:
        return [contact for each in refined if (contact := _contact(each, plane))]

    def support(plane: Plane) -> float:
        return sum(max(1 - contact.surprise / (2 * _GATE), 0) for contact in contacts(plane))

    surest = sorted(refined, key=lambda each: -each.score)[:4]
    guesses = [under.transformed(each.T_camera_object) for each in surest for under in _undersides(each.model)]
    guesses = [plane for plane in guesses if plane.offset > 0.05]
    if len(refined) < _FEWEST_OBJECTS or not guesses:
        return None
    table = max(guesses, key=support)
    for _ in range(5):
        table = _adjusted(table, contacts(table))
    return table if sum(contact.surprise < _GATE for contact in contacts(table)) >= _FEWEST_OBJECTS else None


def _on_table(each: Refined, table: Plane) -> Refined:
    if not each.sight.views or (contact := _contact(each, table)) is None:
        return each
    start = nudged(each.T_camera_object, each.model.mesh.center, contact.step)
    resting = fit_from(each.model, each.sight, start, closely=True, priors=[contact.resting])
    return resting if resting and resting.score > _NEARLY_AS_GOOD * each.score else each


@lru_cache(maxsize=256)
def _undersides(model: ObjectModel) -> list[Plane]:
    floor = Plane(np.array([0.0, 0, 1]), 0.0)
    return [floor.transformed(rest.T_table_object.inverse()) for rest in resting_poses(model)[:12]]


def _contact(each: Refined, table: Plane) -> _Contact | None:
    up = table.normal @ each.T_camera_object.rotation
    under = max(_undersides(each.model), key=lambda plane: plane.normal @ up)
    return _Contact(each, _Resting(table, under)) if under.normal @ up > _MOST_TILT else None


def _adjusted(table: Plane, contacts: Sequence[_Contact]) -> Plane:
    """One robust Gauss-Newton step, with each object free to move as far as its own uncertainty allows."""
    information, gradient = 1e-6 * np.eye(3), np.zeros(3)
    for contact in contacts:
        weighted = contact.by_plane.T @ contact.precision / (1 + contact.surprise / _GATE) ** 2
        information += weighted @ contact.by_plane
        gradient += weighted @ contact.residual
    step = -np.linalg.solve(information, gradient)
    normal = table.normal + step[:2] @ table.tangents
    return Plane(normal / np.linalg.norm(normal), float((table.offset + step[2]) / np.linalg.norm(normal)))
