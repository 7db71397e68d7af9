"""Learned and geometric hypotheses under one verifier. Each network joins in for the objects that it knows."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..assets.objects import Catalogue
from ..assets.weights import missing_weights, search_weights
from ..core.frame import Frame, PoseEstimate
from .learning.storage import load_model
from .pyrapose.detector import Detection, Detector
from .pyrapose.network import PyraPose
from .refinement.color_only import refine_from_color
from .refinement.network import Refiner

if TYPE_CHECKING:
    from .geometric import GeometricEstimator
    from .stages import Estimator

_FAINTEST_DETECTION = 0.06
_SPARE_PROPOSALS = 2
"""Beyond those wanted, for the verifier to choose among."""


class FusedEstimator:
    def __init__(self, objects: Catalogue, weights: Path | None = None) -> None:
        self._objects, self._folder = objects, weights
        self._weights = {
            kind: search_weights(kind, objects, weights) for kind in ("pyrapose", "refiner", "densefusion")
        }
        if weights is not None and not any(self._weights.values()):
            raise missing_weights("pyrapose", objects, weights)
        self._detector = (found := self._weights["pyrapose"]) and Detector(objects, found)

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        limits = {name: count + _SPARE_PROPOSALS for name, count in wanted.items() if count}
        detections = self._detector.detect(frame, limits, _FAINTEST_DETECTION) if self._detector else []
        if frame.depth is None:
            return self._from_color(frame, detections, wanted)
        proposals = [found.at_seen_depth(frame, self._objects[found.name]) for found in detections]
        proposals += self._densefusion.estimate(frame, wanted) if self._densefusion else []
        return self._geometric.estimate(frame, wanted, proposals)

    def _from_color(self, frame: Frame, detections: list[Detection], wanted: Mapping[str, int]) -> list[PoseEstimate]:
        known = self._weights["pyrapose"].names if self._weights["pyrapose"] else []
        if unknown := [name for name in wanted if name not in known]:
            raise missing_weights("pyrapose", unknown, self._folder)
        if (network := self._surface_network) and set(network.names).issuperset(wanted):
            proposals = [found.near_anchors(frame, self._objects[found.name]) for found in detections]
            return refine_from_color(frame, proposals, wanted, network, self._objects)
        return [best.estimate for name in wanted for best in [d for d in detections if d.name == name][: wanted[name]]]

    @cached_property
    def _surface_network(self) -> PyraPose | Refiner | None:
        if found := self._weights["refiner"]:
            return load_model(Refiner, found).frozen()
        return self._detector.network if self._detector and self._detector.network.surface else None

    @cached_property
    def _densefusion(self) -> Estimator | None:
        from .ccm.estimator import CcmEstimator, DenseFusionEstimator

        if not (found := self._weights["densefusion"]):
            return None
        known, folder = {name: self._objects[name] for name in found.names if name}, found.path.parent
        if not (folder / "segmenter.json").exists():
            return None
        return (CcmEstimator if (folder / "translator.json").exists() else DenseFusionEstimator)(known, folder)

    @cached_property
    def _geometric(self) -> GeometricEstimator:
        from .geometric import GeometricEstimator

        return GeometricEstimator(self._objects)
