"""The paper's inference: segment, translate each crop, then DenseFusion on the translated colour and the real depth."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ...assets.objects import Catalogue
from ...core.errors import InputError
from ...core.frame import Frame, PoseEstimate
from ...core.pose import Pose
from ..learning.storage import load_frozen
from ..learning.views import as_picture, back_project, lens_of, nearest
from .crops import Crops
from .densefusion import DenseFusion
from .pose_voting import sample_cloud
from .segmenter import Segment, Segmenter
from .translator import Translator

_SEGMENT_THRESHOLD = 0.3
_MOST_INSTANCES = 8


class DenseFusionEstimator:
    """With no translator: each crop goes in as it was seen, on black."""

    def __init__(self, objects: Catalogue, weights: Path | None = None) -> None:
        self.segmenter = load_frozen(Segmenter, objects, weights)
        self._network = load_frozen(DenseFusion, objects, weights)

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        if frame.depth is None:
            raise InputError("DenseFusion needs depth, and this frame has none. Use pyrapose or fused.")
        depth = frame.depth
        segments = [
            each for each in self.segmenter.segment(frame, wanted, _SEGMENT_THRESHOLD) if depth[each.mask].any()
        ]
        if not segments:
            return []
        poses = self._poses(frame, torch.tensor(depth), segments).numpy()
        return [
            PoseEstimate(each.name, Pose.from_rounded(pose), each.score)
            for each, pose in zip(segments, poses, strict=True)
        ]

    def simulated(self, crops: Crops) -> Tensor:
        """What DenseFusion is shown."""
        return crops.images * crops.masks

    @torch.inference_mode()
    def _poses(self, frame: Frame, depth: Tensor, segments: Sequence[Segment]) -> Tensor:
        crops = Crops.of_segments(frame, segments)
        pixels, only_frame = crops.windows.pixels(), torch.zeros(1, dtype=torch.long)
        points = back_project(pixels, nearest(depth[None], only_frame, pixels), lens_of(frame))
        cloud = sample_cloud(points, crops, self._network.config.points)
        classes = torch.tensor([self._network.names.index(segment.name) for segment in segments])
        return self._network(self.simulated(crops), cloud, classes)


class CcmEstimator(DenseFusionEstimator):
    def __init__(self, objects: Catalogue, weights: Path | None = None) -> None:
        super().__init__(objects, weights)
        self._translator = load_frozen(Translator, objects, weights)

    @torch.inference_mode()
    def simulated(self, crops: Crops) -> Tensor:
        return self._translator(crops.images, crops.masks)


class FrameTranslator:
    """Puts each translated object back in its place, so that any estimator can stand behind the translator.

    Only the pixels under the masks change: estimators that were trained among clutter keep their context.
    """

    def __init__(self, objects: Catalogue, weights: Path | None = None) -> None:
        self._segmenter = load_frozen(Segmenter, objects, weights)
        self._translator = load_frozen(Translator, objects, weights)
        self._limits = dict.fromkeys(objects, _MOST_INSTANCES)

    @torch.inference_mode()
    def translate(self, frame: Frame) -> Frame:
        color = frame.color.copy()
        for segment in reversed(self._segmenter.segment(frame, self._limits)):
            crops = Crops.of_segments(frame, [segment])
            translated = self._translator(crops.images, crops.masks) * crops.masks
            # Pasting the mask along with the colours tells how much black each rim pixel has taken in.
            pasted, coverage = crops.windows.paste(torch.cat([translated, crops.masks], 1), *color.shape[:2]).split(
                3, 1
            )
            inside = segment.mask & (coverage[0, 0] > 0.5).numpy()
            color[inside] = as_picture(pasted / coverage.clamp(min=0.5))[inside]
        return replace(frame, color=color)
