"""The paper's samples: a square on the longer side of an object's box, resized to 128², with its mask."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ...core.frame import Frame
from ..learning.anchors import enclosing_boxes
from ..learning.pool import Batch, pick
from ..learning.shapes import Shapes
from ..learning.views import Windows, image_of
from .segmenter import Segment, visible_boxes

CROP = 128


@dataclass(frozen=True)
class Crops:
    windows: Windows
    images: Tensor
    """(batch, 3, 128, 128), from 0 to 1."""
    masks: Tensor
    """(batch, 1, 128, 128), 0 or 1."""

    @staticmethod
    def of_segments(frame: Frame, segments: Sequence[Segment]) -> Crops:
        windows = Windows.around(torch.stack([segment.box for segment in segments]), CROP)
        masks = torch.stack([torch.from_numpy(segment.mask)[None] for segment in segments]).float()
        return Crops(windows, windows.cut(image_of(frame)), windows.cut(masks).round())

    @staticmethod
    def of_slots(batch: Batch, slots: Tensor, shapes: Shapes, turn: float) -> Crops:
        """Training crops, with boxes and outlines a little off, as a segmenter's are."""
        whole = Windows.around(pick(enclosing_boxes(batch.outlines(shapes)), slots), CROP)
        boxes = visible_boxes(batch.slots_at(whole.pixels()) == slots[:, None, None]) / CROP - 0.5
        boxes = boxes * whole.sides[:, None] + whole.centers.repeat(1, 2)
        windows = Windows.around(boxes, CROP).jittered(0.02, 0.04, turn)
        wobble = torch.nn.functional.interpolate(
            torch.randn_like(windows.pixels(16)).movedim(-1, 1), CROP, mode="bilinear"
        )
        masks = batch.slots_at(windows.pixels() + 1.2 * wobble.movedim(1, -1)) == slots[:, None, None]
        return Crops(windows, batch.images(windows), masks[:, None].float())
