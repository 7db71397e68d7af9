"""Finding the plane that a photograph's objects stand on."""

from collections.abc import Sequence

import numpy as np

from ...assets.objects import Catalogue
from ...assets.resting import resting_poses
from ...core.frame import Frame, Label
from ...core.planes import Plane, support_plane

LABEL_GAP = 0.02
LABEL_TILT = np.radians(15)
"""How far from resting on the plane a label's own error may put its object."""


class SupportFinder:
    def __init__(self, objects: Catalogue) -> None:
        self._objects = objects
        self._ups: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def plane(self, frame: Frame, labels: Sequence[Label]) -> Plane:
        """In the camera's frame: the one that depth shows, if objects stand on it; else what their poses imply."""
        seen = None if frame.depth is None else support_plane(frame.depth, frame.intrinsics)
        if seen is not None and np.abs(self._lowest(labels, seen.normal) + seen.offset).min() < LABEL_GAP:
            return seen
        normal = max(self._candidates(labels), key=lambda candidate: self._merit(labels, *candidate))[0]
        standing = labels
        for _ in range(2):
            standing = [label for label, stands in zip(labels, self._standing(labels, normal), strict=True) if stands]
            normal = self._refined(standing, normal) if standing else normal
        return Plane(normal, -float(np.median(self._lowest(standing or labels, normal))))

    def nearest_up(self, label: Label, normal: np.ndarray) -> np.ndarray:
        """Of the directions that can be up when the object rests, the nearest to `normal`."""
        ups = label.T_camera_object.rotate(self._resting(label.name)[0])
        return ups[np.argmax(ups @ normal)]

    def _resting(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        if name not in self._ups:
            poses = resting_poses(self._objects[name])
            ups = np.array([pose.T_table_object.rotation[2] for pose in poses])
            # BOP's models have z up as they usually stand, which tells a lone object's faces apart.
            self._ups[name] = ups, np.array([pose.probability for pose in poses]) + (ups[:, 2] > 0.95)
        return self._ups[name]

    def _candidates(self, labels: Sequence[Label]) -> list[tuple[np.ndarray, float]]:
        return [
            (label.T_camera_object.rotate(up), prior)
            for label in labels
            for up, prior in zip(*self._resting(label.name), strict=True)
        ]

    def _merit(self, labels: Sequence[Label], normal: np.ndarray, prior: float) -> tuple[bool, float]:
        """The camera is above the table. Then the number of objects that stand on it decides, then what is usual."""
        camera_above = self._lowest(labels, normal).min() < -0.05
        return camera_above, self._standing(labels, normal).sum() + 0.3 * prior - 0.2 * normal[1] - 0.1 * normal[2]

    def _standing(self, labels: Sequence[Label], normal: np.ndarray) -> np.ndarray:
        lowest = self._lowest(labels, normal)
        upright = np.array([self.nearest_up(label, normal) @ normal > np.cos(LABEL_TILT) for label in labels])
        return upright & (np.abs(lowest - np.quantile(lowest, 0.4, method="lower")) < LABEL_GAP)

    def _refined(self, standing: Sequence[Label], normal: np.ndarray) -> np.ndarray:
        """Least squares on both cues: the objects' up directions, and the level of their lowest points."""
        up = np.mean([self.nearest_up(label, normal) for label in standing], axis=0)
        feet = np.array([label.T_camera_object.apply(self._objects[label.name].mesh.center) for label in standing])
        feet += np.outer(self._lowest(standing, normal) - feet @ normal, normal)
        feet -= feet.mean(axis=0)
        # A radian of tilt in a label counts as much as 10 cm of height.
        normal = np.linalg.solve(feet.T @ feet + 0.1**2 * len(standing) * np.eye(3), up)
        return normal / np.linalg.norm(normal)

    def _lowest(self, labels: Sequence[Label], normal: np.ndarray) -> np.ndarray:
        hulls = [(self._objects[label.name].simplified().hull_vertices, label.T_camera_object) for label in labels]
        return np.array([(hull @ (normal @ pose.rotation)).min() + normal @ pose.translation for hull, pose in hulls])
