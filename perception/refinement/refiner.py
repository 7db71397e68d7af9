"""Refining a rough pose from colour: look closely, fit to the surface's points, then to the outline, and judge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...assets.objects import Catalogue, ObjectModel
from ...assets.symmetry import symmetries_of
from ...core.frame import Frame, PoseEstimate
from ...core.pose import Pose
from ..learning.views import image_of
from ..pyrapose.decoding import ransac_pnp
from ..pyrapose.network import PyraPose
from .fitting import Matches, fit_pose
from .network import Refiner
from .outline import draw_outline, match_outline
from .sight import Glance, Sight, look_at

FIRST_LOOK = ((1.0, 0.0),)
CLOSE_LOOKS = ((0.92, 0.0), (1.0, 0.3), (1.0, -0.3), (1.15, 0.0))
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Refined:
    estimate: PoseEstimate
    information: np.ndarray
    """Of a step as `fitting.nudged` takes it."""


class ColorRefiner:
    def __init__(self, objects: Catalogue, network: PyraPose | Refiner) -> None:
        self._objects, self._network = objects, network
        self.names = set(filter(None, network.names))

    def refine(self, frame: Frame, rough: Sequence[PoseEstimate], glances: Sequence[Glance]) -> list[Refined]:
        """Each estimate's better pose, scored by how well it explains what shows; none if nothing does."""
        image, refined = image_of(frame), []
        for estimate in rough:
            model, pose = self._objects[estimate.name], estimate.T_camera_object
            cells = 40 if len(glances) == 1 else 64
            sight = look_at(self._network, image, frame.intrinsics, model, estimate.name, pose, glances, cells)
            if result := fit_to_sight(model, estimate, sight):
                refined.append(result)
        return refined


def fit_to_sight(model: ObjectModel, rough: PoseEstimate, sight: Sight) -> Refined | None:
    if not sight.views:
        return None
    camera, center = sight.camera, model.mesh.center
    surest = min(sight.views, key=lambda view: np.median(view.spreads))
    start = ransac_pnp(surest.points[::2], surest.pixels[::2], camera, 0.03 * camera.width) or rough.T_camera_object
    symmetries = [Pose(matrix) for matrix in symmetries_of(model).matrices(36)]
    matches = Matches.joined([_in_agreement(view, start, symmetries, sight) for view in sight.views])
    pose, information = fit_pose([matches], start, center, camera)
    for _ in range(_ROUNDS):
        if not pose.apply(center)[2] > model.mesh.diameter / 2:
            return None
        edges = match_outline(draw_outline(model, pose, sight), pose, sight)
        pose, information = fit_pose([matches, edges], pose, center, camera, steps=3)

    # The share of the rendered silhouette whose pixels name the very points that the rendering puts there.
    tolerance = 0.04 * model.mesh.diameter
    agreement = np.exp(-0.5 * (matches.errors(pose, camera) ** 2).sum(1) / tolerance**2) / (
        1 + (matches.spreads / tolerance) ** 2
    )
    silhouette, shown = draw_outline(model, pose, sight).silhouette, sight.shown > 0
    covered = silhouette[shown].sum() / np.maximum(silhouette, shown).sum()
    return Refined(PoseEstimate(rough.name, pose, float(agreement.mean() * covered**0.5)), information)


def _in_agreement(view: Matches, pose: Pose, symmetries: Sequence[Pose], sight: Sight) -> Matches:
    """Each crop may have chosen another of the object's symmetric poses; turn its points to the one at `pose`."""
    sample = view[:: len(view) // 50 + 1]
    best = min(symmetries, key=lambda symmetry: np.abs(sample.errors(pose @ symmetry, sight.camera)).mean())
    return replace(view, points=best.apply(view.points))
