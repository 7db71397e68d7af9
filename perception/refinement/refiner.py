"""Refining a rough pose from colour: look closely, match pixels to the surface, fit, and compare with a rendering."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ...assets.objects import Catalogue
from ...assets.symmetry import symmetries_of
from ...assets.weights import Weights
from ...core.frame import Frame, PoseEstimate
from ...core.pose import Pose
from ...core.render.raster import rasterize_depth
from ..learning.storage import load_model
from ..learning.views import Windows, image_of
from ..pyrapose.decoding import ransac_pnp
from .fitting import Matches, fit_pose
from .network import MARGIN, STRIDE, Refiner

FIRST_LOOK = ((1.0, 0.0),)
CLOSE_LOOKS = ((0.92, 0.0), (1.0, 0.3), (1.0, -0.3), (1.1, 0.0))
"""The zoom and turn of each crop. Their matches are pooled, which averages the network's errors."""
_FEWEST_MATCHES = 24
_OUTLINE_FACES = 1000


@dataclass(frozen=True, eq=False)
class Refined:
    estimate: PoseEstimate
    information: np.ndarray
    """Of a step as `fitting.nudged` takes it."""


class ColorRefiner:
    def __init__(self, objects: Catalogue, weights: Weights) -> None:
        self._objects, self._network = objects, load_model(Refiner, weights).frozen()
        self.names = set(filter(None, weights.names))

    @torch.inference_mode()
    def refine(
        self, frame: Frame, rough: Sequence[PoseEstimate], looks: Sequence[tuple[float, float]]
    ) -> list[Refined]:
        """Each estimate's better pose, scored by how well it explains its crops; none if they don't show it."""
        image, refined = image_of(frame), []
        for estimate in rough:
            windows = self._windows(frame, estimate, looks)
            classes = torch.full((len(looks),), self._network.names.index(estimate.name))
            surface = self._network(windows.cut(image), classes)
            maps = [part.numpy().astype(float) for part in (windows.pixels(STRIDE), surface.points, surface.spreads)]
            shown = (surface.logits > 0).numpy()
            views = [Matches(*(part[view][mask] for part in maps)) for view, mask in enumerate(shown)]
            if result := self._fit(frame, estimate, [view for view in views if len(view) >= _FEWEST_MATCHES], windows):
                refined.append(result)
        return refined

    def _windows(self, frame: Frame, estimate: PoseEstimate, looks: Sequence[tuple[float, float]]) -> Windows:
        outline = frame.intrinsics.project(
            estimate.T_camera_object.apply(self._objects[estimate.name].mesh.hull_vertices)
        )
        boxes = torch.tensor(np.hstack([outline.min(0), outline.max(0)]), dtype=torch.float32).repeat(len(looks), 1)
        upright = Windows.around(boxes, self._network.config.crop, MARGIN)
        zooms, turns = torch.tensor(looks).T
        return Windows(upright.centers, upright.sides * zooms, turns, upright.size)

    def _fit(self, frame: Frame, rough: PoseEstimate, views: list[Matches], windows: Windows) -> Refined | None:
        if not views:
            return None
        model, camera = self._objects[rough.name], frame.intrinsics
        surest = min(views, key=lambda view: np.median(view.spreads))
        thinned = surest[:: len(surest) // 200 + 1]
        start = (
            ransac_pnp(thinned.points, thinned.pixels, camera, 0.03 * float(windows.sides[0])) or rough.T_camera_object
        )
        symmetries = [Pose(matrix) for matrix in symmetries_of(model).matrices(36)]
        matches = Matches.joined([_in_agreement(view, start, symmetries, frame) for view in views])
        pose, information = fit_pose(matches, start, model.mesh.center, camera)
        if not pose.apply(model.mesh.center)[2] > model.mesh.diameter / 2:
            return None

        # The share of the rendered silhouette whose pixels name the very points that the rendering puts there.
        tolerance = 0.04 * model.mesh.diameter
        agreement = np.exp(-0.5 * (matches.errors(pose, camera) ** 2).sum(1) / tolerance**2) / (
            1 + (matches.spreads / tolerance) ** 2
        )
        cell_area = float((windows.sides * STRIDE / windows.size).square().sum())
        silhouette = np.count_nonzero(rasterize_depth(model.simplified(_OUTLINE_FACES), pose, camera))
        covered = min(len(matches) * cell_area / len(windows.sides) ** 2 / max(silhouette, 1), 1.0)
        return Refined(PoseEstimate(rough.name, pose, float(agreement.mean() * covered**0.5)), information)


def _in_agreement(view: Matches, pose: Pose, symmetries: Sequence[Pose], frame: Frame) -> Matches:
    """Each crop may have chosen another of the object's symmetric poses; turn its points to the one at `pose`."""
    sample = view[:: len(view) // 50 + 1]
    best = min(symmetries, key=lambda symmetry: np.abs(sample.errors(pose @ symmetry, frame.intrinsics)).mean())
    return Matches(view.pixels, best.apply(view.points), view.spreads)
