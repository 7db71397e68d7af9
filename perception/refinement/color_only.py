"""`fused` without depth: PyraPose proposes, the refiner corrects and judges, and the table settles the distances."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...assets.objects import Catalogue
from ...core.frame import Frame, PoseEstimate
from ...core.planes import Plane
from .refiner import CLOSE_LOOKS, FIRST_LOOK, ColorRefiner, Refined
from .table import share_table


def refine_from_color(
    frame: Frame,
    proposals: Sequence[PoseEstimate],
    wanted: Mapping[str, int],
    refiner: ColorRefiner,
    objects: Catalogue,
) -> list[PoseEstimate]:
    judged = [
        replace(each, estimate=replace(each.estimate, score=each.estimate.score * proposal.score**0.5))
        for proposal in proposals
        for each in refiner.refine(frame, [proposal], FIRST_LOOK)
    ]
    chosen = [each.estimate for each in _best_distinct(judged, wanted, objects)]
    table = frame.T_cell_camera and Plane(np.array([0.0, 0, 1]), 0.0).transformed(frame.T_cell_camera.inverse())
    return share_table(refiner.refine(frame, chosen, CLOSE_LOOKS), objects, table)


def _best_distinct(judged: Sequence[Refined], wanted: Mapping[str, int], objects: Catalogue) -> list[Refined]:
    """The best of each object, as many as are wanted, no two of which are in one place."""

    def center(each: Refined) -> np.ndarray:
        return each.estimate.T_camera_object.apply(objects[each.estimate.name].mesh.center)

    kept: list[Refined] = []
    for each in sorted(judged, key=lambda each: -each.estimate.score):
        name = each.estimate.name
        twins = [other for other in kept if other.estimate.name == name]
        apart = objects[name].mesh.extents.min()
        if len(twins) < wanted[name] and all(np.linalg.norm(center(each) - center(twin)) > apart for twin in twins):
            kept.append(each)
    return kept
