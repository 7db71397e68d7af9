"""The paper's two estimators: from colour alone, and with ICP under the predicted mask."""

from collections.abc import Mapping
from pathlib import Path

from ...assets.objects import Catalogue
from ...assets.weights import find_weights
from ...core.errors import InputError
from ...core.frame import Frame, PoseEstimate
from .detector import Detection, Detector

SCORE_THRESHOLD = 0.5


class PyraPoseEstimator:
    uses_depth = False

    def __init__(self, objects: Catalogue, weights: Path | None = None) -> None:
        self._detector = Detector(objects, find_weights("pyrapose", objects, weights))

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        return [found.estimate for found in self._detect(frame, wanted)]

    def _detect(self, frame: Frame, wanted: Mapping[str, int]) -> list[Detection]:
        return self._detector.detect(frame, wanted, SCORE_THRESHOLD)


class PyraPoseIcpEstimator(PyraPoseEstimator):
    uses_depth = True

    def __init__(self, objects: Catalogue, weights: Path | None = None) -> None:
        from ..geometric import GeometricEstimator

        super().__init__(objects, weights)
        self._geometric = GeometricEstimator(objects)
        self._objects = objects

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        from ..geometric import prepare_scene

        if frame.depth is None:
            raise InputError("pyrapose-icp needs depth, and this frame has none. Use pyrapose or fused.")
        scene = prepare_scene(frame)
        return [
            self._geometric.refine(scene, found.at_seen_depth(frame, self._objects[found.name]), found.mask(frame))
            for found in self._detect(frame, wanted)
        ]
