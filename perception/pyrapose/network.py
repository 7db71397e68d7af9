"""PyraPose's network and losses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..learning.anchors import (
    ANCHORS_PER_LOCATION,
    STRIDES,
    anchor_boxes,
    decode_points,
    enclosing_boxes,
    encode_points,
    focal_loss,
    locate,
    per_anchor,
)
from ..learning.augment import random_camera, random_colors
from ..learning.model import Config, Model, Recipe, fast_precision
from ..learning.pool import Batch
from ..learning.pyramid import Aggregation, Head, Pyramid
from ..learning.regions import RegionHead
from ..learning.resnet import BackboneConfig, ResNet
from ..learning.shapes import BOX_EDGES, project, transform
from ..learning.views import Windows, as_picture

CORRESPONDENCE_WEIGHT, LOCATION_WEIGHT, MASK_WEIGHT = 0.125, 1.0, 0.1
ORTHOGONALITY_DELTA = 0.8
MASK_STRIDE = 8
_LEAST_VISIBILITY = 0.1


@dataclass(frozen=True)
class PyraPoseConfig(Config):
    backbone: BackboneConfig = BackboneConfig()
    aggregation: Aggregation = "pfpn"
    normalised: bool = True
    width: int = 64
    correspondence_width: int = 96
    head_depths: tuple[int, int, int] = (2, 3, 1)
    """Of the location, correspondence and mask heads."""
    regularisation: float = 0.0
    huber: float = 0.02
    """Where the correspondence loss turns from square to linear, in anchor offsets."""
    window: int = 320
    zoom: float = 0.2
    turn: float = 0.3
    harsh_camera: bool = True
    region_weight: float = 0.3
    """Of a `RegionHead` on P3 and P4."""
    focal: float = 600.0
    """Frames are resized to about this focal length. Less is quicker to learn, and coarser."""


PAPER = PyraPoseConfig(
    Recipe(8, 8, 1e-5, (0.9, 0.999), "plateau", epoch_frames=50_000, epochs=200),
    BackboneConfig("timm/resnet50.a1_in1k", frozen_convolutions=14, rank=None),
    normalised=False,
    width=256,
    correspondence_width=512,
    head_depths=(4, 4, 4),
    regularisation=0.001,
    huber=1 / 9,
    window=640,
    zoom=0.0,
    turn=0.0,
    harsh_camera=False,
    region_weight=0.0,
)


def orthogonality_loss(predicted: Tensor, true: Tensor, huber: float) -> Tensor:
    """For boxes (..., 8, 2): δ of the corners' error, and 1 − δ of the error in the twelve edges' lengths."""
    starts, ends = map(list, zip(*BOX_EDGES, strict=True))
    predicted, true = torch.broadcast_tensors(predicted, true)
    lengths = [(box[..., starts, :] - box[..., ends, :]).square().sum(-1).add(1e-8).sqrt() for box in (predicted, true)]
    corners = F.smooth_l1_loss(predicted, true, beta=huber, reduction="none").sum((-2, -1))
    edges = F.smooth_l1_loss(lengths[0], lengths[1], beta=huber, reduction="none").sum(-1)
    return ORTHOGONALITY_DELTA * corners + (1 - ORTHOGONALITY_DELTA) * edges


class PyraPose(Model[PyraPoseConfig]):
    kind = "pyrapose"
    configs: ClassVar[dict[str, Config]] = {"fast": PyraPoseConfig(), "paper": PAPER}
    unshipped = ("regions",)

    def __init__(self, config: PyraPoseConfig, names: Sequence[str]) -> None:
        super().__init__(config, names)
        width, (location, correspondence, mask) = config.width, config.head_depths
        self.backbone = ResNet(config.backbone)
        self.pyramid = Pyramid(self.backbone.channels[1:], width, config.aggregation, config.normalised)
        self.location = Head(width, width, location, ANCHORS_PER_LOCATION * len(names), prior=0.01)
        self.correspondence = Head(width, config.correspondence_width, correspondence, ANCHORS_PER_LOCATION * 16)
        self.mask = Head(width, width, mask, len(names), prior=0.01)
        self.regions = RegionHead(width, len(names)) if config.region_weight else None

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Class logits (batch, anchors, classes), corner offsets (batch, anchors, 8, 2), and mask logits on P3."""
        return self._heads(self._levels(images))

    def _levels(self, images: Tensor) -> list[Tensor]:
        with fast_precision(images.device):
            return self.pyramid(self.backbone(images)[1:])

    def _heads(self, levels: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        with fast_precision(levels[0].device):
            logits = per_anchor([self.location(level) for level in levels])
            offsets = per_anchor([self.correspondence(level) for level in levels])
            return logits, offsets.unflatten(-1, (8, 2)), self.mask(levels[0])

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        windows, images = self._training_views(batch)
        levels = self._levels(images)
        logits, offsets, masks = self._heads(levels)
        anchors = anchor_boxes(windows.size, windows.size, images.device)
        boxes = enclosing_boxes(windows.from_frame(batch.outlines(self.shapes)))
        usable = batch.visibility >= _LEAST_VISIBILITY
        location, image, anchor, slot = locate(logits, anchors, boxes, batch.classes, usable)

        true = encode_points(self.true_corners(batch, windows)[image, slot], anchors[anchor, None])
        errors = orthogonality_loss(offsets[image, anchor, None].float(), true, self.config.huber)
        # All the anchors of an instance answer to one symmetry, so that PnP gets votes that agree.
        instance = image * boxes.shape[1] + slot
        per_instance = errors.new_zeros(usable.numel(), errors.shape[1]).index_add(0, instance, errors)
        correspondence = per_instance.min(-1).values.sum() / max(len(instance), 1)

        slots = batch.slots_at(windows.pixels(MASK_STRIDE))
        shown = torch.where(slots >= 0, batch.classes.gather(1, slots.clamp(min=0).flatten(1)).view_as(slots), -1)
        true_masks = F.one_hot(shown + 1, len(self.names) + 1)[..., 1:].permute(0, 3, 1, 2).float()
        terms = {
            "correspondence": CORRESPONDENCE_WEIGHT * correspondence,
            "location": LOCATION_WEIGHT * location,
            "mask": MASK_WEIGHT * focal_loss(masks.float(), true_masks).sum() / true_masks.sum().clamp(min=1),
        }
        if self.regions is not None:
            terms["regions"] = self.config.region_weight * self._region_loss(self.regions, levels[:2], batch, windows)
        if self.config.regularisation:
            hidden = [module for module in self.correspondence.modules() if isinstance(module, nn.Conv2d)][:-1]
            terms["l2"] = (
                self.config.regularisation * torch.stack([conv.weight.square().sum() for conv in hidden]).sum()
            )
        return terms

    def _region_loss(self, head: RegionHead, levels: list[Tensor], batch: Batch, windows: Windows) -> Tensor:
        pixels = torch.cat([windows.pixels(stride).flatten(1, 2) for stride in STRIDES[: len(levels)]], 1)
        slots, seen = batch.slots_at(pixels), batch.points_at(pixels)
        image, cell = ((slots >= 0) & (seen[..., 2] > 0)).nonzero(as_tuple=True)
        slot = slots[image, cell]
        features = torch.cat([level.flatten(2) for level in levels], 2)[image, :, cell]
        return head.loss(features, seen[image, cell], batch.poses[image, slot], batch.classes[image, slot], self.shapes)

    def true_corners(self, batch: Batch, windows: Windows) -> Tensor:
        """Window pixels (batch, slots, symmetries, 8, 2)."""
        poses = batch.poses[:, :, None] @ self.shapes.symmetries[batch.classes]
        return windows.from_frame(project(transform(poses, self.shapes.corners[batch.classes, None]), batch.lenses))

    def picture(self, batch: Batch) -> np.ndarray:
        windows, images = self._training_views(batch)
        logits, offsets, masks = self(images)
        corners = decode_points(offsets.float(), anchor_boxes(windows.size, windows.size, images.device))
        picture = as_picture(images, F.interpolate(masks.float().amax(1, keepdim=True).sigmoid(), windows.size))
        scores, best = logits.max(1)
        for image, kind in (scores > 0).nonzero().tolist():
            pixels = corners[image, best[image, kind]].cpu().numpy() + np.array([image * windows.size, 0])
            cv2.polylines(picture, list(pixels[BOX_EDGES].round().astype(np.int32)), False, (0, 255, 0))
        return picture

    def _training_views(self, batch: Batch) -> tuple[Windows, Tensor]:
        windows = batch.scene_windows(
            self.shapes, self.config.window, self.config.focal, self.config.zoom, self.config.turn
        )
        images = random_colors(batch.images(windows))
        return windows, random_camera(images) if self.config.harsh_camera else images
