"""The crop refiner: for a close view of one object, which surface point shows at each pixel, and how surely."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...assets.objects import ObjectModel
from ..learning.anchors import enclosing_boxes
from ..learning.augment import random_camera, random_colors
from ..learning.model import Config, Model, Recipe, fast_precision
from ..learning.pool import Batch, pick
from ..learning.pyramid import Decoder, conv_block
from ..learning.regions import REGIONS, region_loss
from ..learning.resnet import BackboneConfig, ResNet
from ..learning.shapes import transform
from ..learning.views import Windows, as_picture

STRIDE = 4
MARGIN = 1.3
"""A crop's side, in longer sides of the object's whole silhouette."""
_WRONG_CLASS_SHARE = 0.1


@dataclass(frozen=True)
class RefinerConfig(Config):
    recipe: Recipe = Recipe(batch_size=24, gpu_batch_size=128)
    backbone: BackboneConfig = BackboneConfig(rank=24)
    width: int = 96
    crop: int = 192


@dataclass(frozen=True)
class Surface:
    """Maps of (batch, rows, columns, ...)."""

    logits: Tensor
    """Whether the object is what shows."""
    points: Tensor
    """Metres, in the object's frame."""
    spreads: Tensor
    """The expected error of `points`, in metres."""
    regions: Tensor
    """Logits for the region of the surface that each point is in."""


class Refiner(Model[RefinerConfig]):
    regions: Tensor
    """Their centres (classes, REGIONS, 3), in diameters. A point is a blend of them, plus an offset."""

    kind = "refiner"
    # It is in neither paper.
    configs: ClassVar[dict[str, Config]] = {"fast": RefinerConfig(), "paper": RefinerConfig()}

    def __init__(self, config: RefinerConfig, names: Sequence[str]) -> None:
        super().__init__(config, names)
        self.backbone = ResNet(config.backbone)
        self.condition = nn.Embedding(len(names), config.width)
        self.decoder = Decoder(self.backbone.channels, config.width)
        self.hidden = conv_block(config.width, config.width, True)
        self.output = nn.Parameter(0.02 * torch.randn(len(names), config.width + 1, 5 + REGIONS))
        self.register_buffer("regions", torch.zeros(len(names), REGIONS, 3))

    def measure(self, objects: Sequence[ObjectModel]) -> None:
        super().measure(objects)
        if not self.regions.any():
            shapes = self.shapes
            self.regions = (shapes.surfaces[:, :REGIONS] - shapes.centers[:, None]) / shapes.diameters[:, None, None]

    def forward(self, crops: Tensor, classes: Tensor) -> Surface:
        with fast_precision(crops.device):
            features = self.hidden(self.decoder(self.backbone(crops), self.condition(classes)))
        # bf16 would round the coordinates to about a millimetre.
        weights = self.output[classes, None]
        maps = features.float().permute(0, 2, 3, 1) @ weights[:, :, 1:] + weights[:, :, :1]
        logits, spreads, offsets, regions = maps.split([1, 1, 3, REGIONS], -1)
        diameters = self.shapes.diameters[classes, None, None, None]
        points = (regions.softmax(-1) @ self.regions[classes, None] + 0.05 * offsets) * diameters
        spreads = diameters * (0.003 + 0.1 * spreads.clamp(max=3).exp())
        return Surface(logits[..., 0], points + self.shapes.centers[classes, None, None], spreads[..., 0], regions)

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        windows, crops, slots = self._training_views(batch)
        # Some crops are asked for another object, so that a wrong detection gets an empty mask.
        own = pick(batch.classes, slots).clamp(min=0)
        wrong = torch.rand_like(windows.sides) < _WRONG_CLASS_SHARE
        classes = torch.where(wrong, torch.randint_like(own, len(self.names)), own)
        surface = self(crops, classes)

        pixels = windows.pixels(STRIDE)
        shown = batch.slots_at(pixels)
        mask = (shown == slots[:, None, None]) & (classes == own)[:, None, None]
        neighbours = batch.classes.gather(1, shown.clamp(min=0).flatten(1)).view_as(shown) == classes[:, None, None]
        counted = ~(neighbours & (shown >= 0) & (classes != own)[:, None, None])
        entropy = F.binary_cross_entropy_with_logits(surface.logits, mask.float(), counted.float())

        seen = batch.points_at(pixels).flatten(1, 2)
        weights = (mask.flatten(1) & (seen[..., 2] > 0)).float()
        pose = pick(batch.poses, slots)
        true = (seen - pose[:, None, :3, 3]) @ pose[:, :3, :3]
        predicted, diameters = surface.points.flatten(1, 2), self.shapes.diameters[classes, None]
        true = transform(self._nearest_symmetry(classes, true, predicted, weights), true)
        errors = (predicted - true).abs().mean(-1) / diameters
        spreads = surface.spreads.flatten(1) / diameters
        unit = (true - self.shapes.centers[classes, None]) / diameters[..., None]
        regions = region_loss(surface.regions.flatten(1, 2), torch.cdist(unit, self.regions[classes]))
        weights = weights / weights.sum().clamp(min=1)
        # The logarithm keeps the pull on pixels that are already close, which set a pose's precision.
        return {
            "points": (weights * (10 * errors + 0.5 * torch.log1p(errors / 0.01))).sum(),
            "regions": (1.2 - progress) * (weights * regions).sum(),
            "spread": 0.1 * (weights * (errors.detach() / spreads + torch.log(spreads / 0.003))).sum(),
            "mask": 3 * entropy,
        }

    def picture(self, batch: Batch) -> np.ndarray:
        windows, crops, slots = self._training_views(batch)
        classes = pick(batch.classes, slots)
        surface = self(crops, classes)
        unit = (surface.points - self.shapes.centers[classes, None, None]) / self.shapes.diameters[
            classes, None, None, None
        ]
        painted = (1.5 * unit + 0.5) * surface.logits.sigmoid()[..., None]
        return as_picture(crops, F.interpolate(painted.permute(0, 3, 1, 2), windows.size))

    @torch.no_grad()
    def _nearest_symmetry(self, classes: Tensor, true: Tensor, predicted: Tensor, weights: Tensor) -> Tensor:
        symmetries = self.shapes.symmetries[classes]
        gaps = (transform(symmetries, true[:, None, ::7]) - predicted[:, None, ::7]).abs().sum(-1)
        return pick(symmetries, (gaps * weights[:, None, ::7]).sum(-1).argmin(-1))

    def _training_views(self, batch: Batch) -> tuple[Windows, Tensor, Tensor]:
        slots = batch.choose_slots(0.15)
        boxes = pick(enclosing_boxes(batch.outlines(self.shapes)), slots)
        windows = Windows.around(boxes, self.config.crop, MARGIN).jittered(shift=0.11, zoom=0.22, turn=0.5)
        return windows, random_camera(random_colors(batch.images(windows))), slots
