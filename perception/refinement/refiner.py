"""From a sight to a pose: fit to the surface's points, then to the outline, then to edges, and judge the result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ...assets.objects import ObjectModel
from ...assets.symmetry import symmetries_of
from ...core.pose import Pose
from ..pyrapose.decoding import ransac_pnp
from .fitting import Matches, Term, fit_pose
from .outline import draw_outline, match_edges, match_outline
from .sight import Sight

_RANSAC_ITERATIONS = 60
_ANOTHER_START = np.radians(25)
_MOST_ZOOM = 1.4
"""A fit that changes the distance by more has settled on something else."""
_TOLERANCE = 0.08
"""In diameters."""
_MASK_SHARE = 0.5
"""Of its weight that the mask's edge keeps once colour edges join in."""


@dataclass(frozen=True, eq=False)
class Refined:
    model: ObjectModel
    sight: Sight
    T_camera_object: Pose
    information: np.ndarray
    """Of a step as `fitting.nudged` takes it."""
    score: float

    @property
    def center(self) -> np.ndarray:
        return self.T_camera_object.apply(self.model.mesh.center)


def fit_to_sight(model: ObjectModel, sight: Sight, rough: Pose, closely: bool) -> Refined | None:
    """The best of the poses that `rough` and each crop's own matches lead to."""
    if not sight.views:
        return None
    camera, symmetries, starts = sight.camera, _symmetries(model), []
    guesses = [
        ransac_pnp(v.points[::2], v.pixels[::2], camera, 0.03 * camera.width, _RANSAC_ITERATIONS) for v in sight.views
    ]
    for guess in filter(None, [rough, *guesses]):
        start = fit_pose([_matches(model, sight, guess)], guess, model.mesh.center, camera, steps=4)[0]
        traces = [np.einsum("nij,ij->n", symmetries[:, :3, :3], other.rotation.T @ start.rotation) for other in starts]
        if np.max(traces, initial=-1) < 1 + 2 * np.cos(_ANOTHER_START):
            starts.append(start)
    fitted = filter(None, (fit_from(model, sight, start, closely) for start in starts))
    distance = rough.apply(model.mesh.center)[2]
    plausible = (each for each in fitted if 1 / _MOST_ZOOM < each.center[2] / distance < _MOST_ZOOM)
    return max(plausible, key=lambda each: each.score, default=None)


def fit_from(
    model: ObjectModel, sight: Sight, pose: Pose, closely: bool, priors: Sequence[Term] = ()
) -> Refined | None:
    center, camera, matches = model.mesh.center, sight.camera, _matches(model, sight, pose)
    outline, information = draw_outline(model, pose, sight), np.eye(6)
    for with_edges in (False, False, False, True, True, True) if closely else (False,):
        for _ in range(2):
            terms = [matches, on_mask := match_outline(outline, pose, sight)]
            if with_edges:
                terms[1:] = replace(on_mask, weights=_MASK_SHARE * on_mask.weights), match_edges(outline, pose, sight)
            pose, information = fit_pose([*terms, *priors], pose, center, camera, steps=2)
        if not pose.apply(center)[2] > model.mesh.diameter / 2:
            return None
        outline = draw_outline(model, pose, sight)

    # The share of the rendered silhouette whose pixels name the very points that the rendering puts there.
    tolerance = _TOLERANCE * model.mesh.diameter
    near = np.exp(-0.5 * (matches.errors(pose, camera) ** 2).sum(1) / tolerance**2)
    agreement = (near / (1 + (matches.spreads / tolerance) ** 2)).mean()
    shown = sight.shown > 0
    covered = outline.silhouette[shown].sum() / np.maximum(outline.silhouette, shown).sum()
    return Refined(model, sight, pose, information, float(agreement * covered))


@lru_cache(maxsize=256)
def _symmetries(model: ObjectModel) -> np.ndarray:
    return symmetries_of(model).matrices(36)


def _matches(model: ObjectModel, sight: Sight, pose: Pose) -> Matches:
    """Each crop may have chosen another of the object's symmetric poses; its points are turned to the one at `pose`."""
    symmetries, views = _symmetries(model), []
    copies = pose.matrix @ symmetries
    for view in sight.views:
        pixels = sight.camera.project(view.points[::3] @ copies[:, :3, :3].mT + copies[:, None, :3, 3])
        nearest = Pose(symmetries[np.abs(pixels - view.pixels[::3]).sum((1, 2)).argmin()])
        views.append(replace(view, points=nearest.apply(view.points)))
    return Matches.joined(views)
