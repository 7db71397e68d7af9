"""The crop refiner: for a close view of one object, which surface point shows at each pixel, and how surely."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from ...assets.objects import ObjectModel
from ..learning.anchors import enclosing_boxes
from ..learning.augment import random_camera, random_colors
from ..learning.model import Config, Model, Recipe, fast_precision
from ..learning.pool import Batch, pick
from ..learning.pyramid import Decoder, conv_block
from ..learning.resnet import BackboneConfig, ResNet
from ..learning.surface import Surface, SurfaceReadout
from ..learning.views import Windows, as_picture, interpolated

_STRIDE = 4
MARGIN = 1.3
"""A crop's side, in longer sides of the object's whole silhouette."""


@dataclass(frozen=True)
class RefinerConfig(Config):
    recipe: Recipe = Recipe(batch_size=24, gpu_batch_size=128)
    backbone: BackboneConfig = BackboneConfig(rank=24)
    width: int = 96
    crop: int = 192


class Refiner(Model[RefinerConfig]):
    kind = "refiner"
    # It is in neither paper.
    configs: ClassVar[dict[str, Config]] = {"fast": RefinerConfig(), "paper": RefinerConfig()}

    def __init__(self, config: RefinerConfig, names: Sequence[str]) -> None:
        super().__init__(config, names)
        self.backbone = ResNet(config.backbone)
        self.condition = nn.Embedding(len(names), config.width)
        self.decoder = Decoder(self.backbone.channels, config.width)
        self.hidden = conv_block(config.width, config.width, True)
        self.readout = SurfaceReadout(config.width, len(names))

    def measure(self, objects: Sequence[ObjectModel]) -> None:
        super().measure(objects)
        self.readout.measure(self.shapes)

    def crop_size(self, side: float, focal: float) -> int:
        return self.config.crop

    def look(self, crops: Tensor, classes: Tensor) -> Callable[[Tensor], Surface]:
        with fast_precision(crops.device):
            features = self.hidden(self.decoder(self.backbone(crops), self.condition(classes)))
        which = torch.arange(len(crops), device=crops.device)
        return lambda pixels: self.readout(interpolated(features, _STRIDE, which, pixels), classes, self.shapes)

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        windows, crops, slots = self._training_views(batch)
        classes, cells = self.readout.classes_to_ask(batch, slots), windows.cells(_STRIDE).expand(len(crops), -1, -1)
        surface = self.look(crops, classes)(cells)
        return self.readout.losses(surface, classes, self.shapes, batch, slots, windows.to_frame(cells))

    def picture(self, batch: Batch) -> np.ndarray:
        windows, crops, slots = self._training_views(batch)
        classes = pick(batch.classes, slots)
        surface = self.look(crops, classes)(windows.cells(1).expand(len(crops), -1, -1))
        unit = (surface.points - self.shapes.centers[classes, None]) / self.shapes.diameters[classes, None, None]
        return as_picture(crops, ((1.5 * unit + 0.5) * surface.logits.sigmoid()[..., None]).mT.reshape(crops.shape))

    def _training_views(self, batch: Batch) -> tuple[Windows, Tensor, Tensor]:
        slots = batch.choose_slots(0.15)
        boxes = pick(enclosing_boxes(batch.outlines(self.shapes)), slots)
        windows = Windows.around(boxes, self.config.crop, MARGIN).jittered(shift=0.11, zoom=0.22, turn=0.5)
        return windows, random_camera(random_colors(batch.images(windows))), slots
