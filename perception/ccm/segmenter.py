"""The instance segmenter, in Mask R-CNN's role: boxes and classes from anchors, then a mask inside each box."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...core.frame import Frame
from ..learning.anchors import (
    ANCHORS_PER_LOCATION,
    anchor_boxes,
    decode_points,
    encode_points,
    instance_groups,
    locate,
    per_anchor,
)
from ..learning.augment import random_camera, random_colors
from ..learning.framing import network_input
from ..learning.model import Config, Model, Recipe, fast_precision
from ..learning.pool import SLOTS, Batch, pick
from ..learning.pyramid import Head, Pyramid, conv_block, upsampled
from ..learning.resnet import BackboneConfig, ResNet
from ..learning.views import Windows, as_picture

_MASK_MARGIN = 1.25
_MASK_SIZE = 48
_FINE_STRIDE = 4
_MOST_ANCHORS = 400


@dataclass(frozen=True)
class SegmenterConfig(Config):
    backbone: BackboneConfig = BackboneConfig(rank=8)
    normalised: bool = True
    width: int = 48
    mask_width: int = 32
    head_depth: int = 2
    window: int = 320
    focal: float = 600.0


FAST = SegmenterConfig(Recipe(12, 64, 2e-3, schedule="linear", blur=0.3, muon=True), window=160)
PAPER = SegmenterConfig(
    Recipe(8, 16, 1e-4, epochs=12, epoch_frames=3000),
    BackboneConfig("timm/resnet50.a1_in1k", frozen_convolutions=11, rank=None),
    normalised=False,
    width=256,
    mask_width=256,
    head_depth=4,
    window=640,
)


@dataclass(frozen=True, eq=False)
class Segment:
    name: str
    score: float
    mask: np.ndarray
    """Boolean, of the frame's size, and never empty."""

    @property
    def box(self) -> Tensor:
        rows, columns = np.flatnonzero(self.mask.any(axis=1)), np.flatnonzero(self.mask.any(axis=0))
        return torch.tensor([columns[0] - 0.5, rows[0] - 0.5, columns[-1] + 0.5, rows[-1] + 0.5], dtype=torch.float32)


def visible_boxes(masks: Tensor) -> Tensor:
    """Boxes, in cells, around boolean masks (..., rows, columns). An empty mask's is meaningless."""
    lows, highs = [], []
    for occupied in (masks.any(-2), masks.any(-1)):
        lows.append(occupied.byte().argmax(-1))
        highs.append(occupied.shape[-1] - occupied.flip(-1).byte().argmax(-1))
    return torch.stack(lows + highs, -1).float()


class Segmenter(Model[SegmenterConfig]):
    kind = "segmenter"
    configs: ClassVar[dict[str, Config]] = {"fast": FAST, "paper": PAPER}

    def __init__(self, config: SegmenterConfig, names: Sequence[str]) -> None:
        super().__init__(config, names)
        width, fine = config.width, config.mask_width
        self.backbone = ResNet(config.backbone)
        self.pyramid = Pyramid(self.backbone.channels[1:], width, "fpn", config.normalised)
        self.location = Head(width, width, config.head_depth, ANCHORS_PER_LOCATION * len(names), prior=0.01)
        self.box = Head(width, width, config.head_depth, ANCHORS_PER_LOCATION * 4)
        self.fine = conv_block(self.backbone.channels[0] + width, fine, config.normalised, kernel=1)
        # The three extra inputs are the crop's own colours, which hold the exact outline.
        self.mask = Head(fine + 3, fine, config.head_depth + 1, len(names))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Class logits and box-corner offsets for each anchor, and the features that masks are made from."""
        with fast_precision(images.device):
            c2, *coarser = self.backbone(images)
            levels = self.pyramid(coarser)
            logits, offsets = (per_anchor([head(level) for level in levels]) for head in (self.location, self.box))
            fine = self.fine(torch.cat([c2, upsampled(levels[0], c2)], 1))
        return logits, offsets.float().unflatten(-1, (2, 2)), fine.float()

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        windows, images, masks, boxes = self._training_views(batch)
        logits, offsets, fine = self(images)
        anchors = anchor_boxes(windows.size, windows.size, images.device)
        area = masks.sum((-2, -1))
        usable = (area > 40) & (batch.visibility > 0.1)
        location, image, anchor, slot = locate(logits, anchors, boxes, torch.where(area > 0, batch.classes, -1), usable)
        true = encode_points(boxes[image, slot].view(-1, 2, 2), anchors[anchor])
        box = F.smooth_l1_loss(offsets[image, anchor], true, beta=0.05, reduction="sum") / max(len(true), 1)

        chosen = (usable + torch.rand_like(batch.visibility)).argmax(-1)
        regions = Windows.around(pick(boxes, chosen), _MASK_SIZE, _MASK_MARGIN).jittered(0.05, 0.1, 0)
        mask_logits = self._mask_logits(images, fine, regions, pick(batch.classes, chosen))
        true_masks = regions.cut(F.interpolate(pick(masks, chosen)[:, None].float(), windows.size, mode="bilinear"))
        weights = pick(usable, chosen).float()[:, None, None]
        mask = F.binary_cross_entropy_with_logits(mask_logits, true_masks[:, 0], weights)
        return {"location": location, "box": 0.25 * box, "mask": 3 * mask}

    def picture(self, batch: Batch) -> np.ndarray:
        _, images, _, _ = self._training_views(batch)
        found = [self._instances(image[None], dict.fromkeys(self.names, 3), 0.5) for image in images]
        shown = [sum((mask for *_, mask in instances), torch.zeros_like(images[0, 0])) for instances in found]
        return as_picture(images, images * torch.stack(shown)[:, None].clamp(0.15, 1))

    @torch.inference_mode()
    def segment(self, frame: Frame, limits: Mapping[str, int], threshold: float = 0.5) -> list[Segment]:
        """At most `limits[name]` instances of each object, the most confident first."""
        image, zoom = network_input(frame, self.config.focal)
        height, width = frame.color.shape[:2]
        segments = []
        for name, score, mask in self._instances(image, limits, threshold):
            if zoom != 1:
                mask = F.interpolate(mask[None, None], scale_factor=1 / zoom, mode="bilinear")[0, 0]
            if (in_frame := F.pad(mask, (0, 2, 0, 2))[:height, :width] > 0.5).any():
                segments.append(Segment(name, score, in_frame.numpy()))
        return sorted(segments, key=lambda segment: -segment.score)

    def _instances(self, image: Tensor, limits: Mapping[str, int], threshold: float) -> list[tuple[str, float, Tensor]]:
        logits, offsets, fine = self(image)
        anchors = anchor_boxes(image.shape[-2], image.shape[-1], image.device)
        instances = []
        for index, name in enumerate(self.names):
            scores, best = logits[0, :, index].float().sigmoid().topk(min(_MOST_ANCHORS, len(anchors)))
            scores, best = scores[scores > threshold], best[scores > threshold]
            boxes = decode_points(offsets[0, best], anchors[best]).flatten(1)
            for group in instance_groups(boxes.cpu(), scores.cpu(), limits.get(name, 0), overlap=0.4):
                region = Windows.around(boxes[group[:8]].mean(0, keepdim=True), _MASK_SIZE, _MASK_MARGIN)
                mask = self._mask_logits(image, fine, region, torch.tensor([index], device=image.device)).sigmoid()
                instances.append((name, float(scores[group[0]]), region.paste(mask[:, None], *image.shape[-2:])[0, 0]))
        return instances

    def _mask_logits(self, images: Tensor, fine: Tensor, regions: Windows, classes: Tensor) -> Tensor:
        on_fine = Windows(
            (regions.centers + 0.5) / _FINE_STRIDE - 0.5, regions.sides / _FINE_STRIDE, regions.angles, regions.size
        )
        inputs = torch.cat([on_fine.cut(fine), 4 * regions.cut(images) - 2], 1)
        with fast_precision(images.device):
            return pick(self.mask(inputs), classes).float()

    def _training_views(self, batch: Batch) -> tuple[Windows, Tensor, Tensor, Tensor]:
        windows = batch.scene_windows(self.shapes, self.config.window, self.config.focal, zoom=0.25, turn=0.3)
        slots = torch.arange(SLOTS, device=batch.which.device)[:, None, None]
        masks = batch.slots_at(windows.pixels(2))[:, None] == slots
        return windows, random_camera(random_colors(batch.images(windows))), masks, 2 * visible_boxes(masks) - 0.5
