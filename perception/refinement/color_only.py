"""`fused` without depth: PyraPose proposes, close looks correct and judge, and the table settles the distances."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...assets.objects import Catalogue
from ...core.frame import Frame, PoseEstimate
from ...core.planes import Plane
from ..pyrapose.network import PyraPose
from .network import MARGIN, Refiner
from .refiner import Refined, fit_to_sight
from .sight import Look, Looker
from .table import share_table

FIRST_LOOK = Look(1.5, 40, ((1.0, 0.0),))
CLOSE_LOOK = Look(MARGIN, 64, ((0.95, 0.0), (1.0, 0.3), (1.0, -0.3), (1.2, 0.0)))
_BENEFIT_OF_DOUBT = 0.1
"""A first look can fail on a well-hidden object, which its detection then speaks for."""


def refine_from_color(
    frame: Frame,
    proposals: Sequence[PoseEstimate],
    wanted: Mapping[str, int],
    network: PyraPose | Refiner,
    objects: Catalogue,
) -> list[PoseEstimate]:
    looker, judged, refined = Looker(network, frame), [], []
    for proposal in proposals:
        model, pose = objects[proposal.name], proposal.T_camera_object
        sight = looker.look(proposal.name, frame.intrinsics.project(pose.apply(model.mesh.hull_vertices)), FIRST_LOOK)
        each = fit_to_sight(model, sight, pose, closely=False) or Refined(model, sight, pose, np.eye(6), 0.0)
        judged.append(replace(each, score=(each.score + _BENEFIT_OF_DOUBT) * proposal.score**2))
    for each in _best_distinct(judged, wanted):
        outline = frame.intrinsics.project(each.T_camera_object.apply(each.model.mesh.hull_vertices))
        sight = looker.look(each.sight.name, np.vstack([outline, each.sight.shown_pixels]), CLOSE_LOOK)
        refined.append(fit_to_sight(each.model, sight, each.T_camera_object, closely=True) or each)
    table = frame.T_cell_camera and Plane(np.array([0.0, 0, 1]), 0.0).transformed(frame.T_cell_camera.inverse())
    settled = share_table(refined, table)
    # A fit's score is a product of two shares. Its root is on the scale where a half means doubt.
    return [PoseEstimate(each.sight.name, each.T_camera_object, each.score**0.5) for each in settled]


def _best_distinct(judged: Sequence[Refined], wanted: Mapping[str, int]) -> list[Refined]:
    """The best of each object, as many as are wanted, no two of which are in one place."""
    kept: list[Refined] = []
    for each in sorted(judged, key=lambda each: -each.score):
        gaps = [np.linalg.norm(each.center - other.center) for other in kept if other.sight.name == each.sight.name]
        if len(gaps) < wanted[each.sight.name] and all(gap > each.model.mesh.extents.min() for gap in gaps):
            kept.append(each)
    return kept
