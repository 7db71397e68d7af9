"""PyraPose's network and losses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...assets.objects import ObjectModel
from ..learning.anchors import (
    ANCHORS_PER_LOCATION,
    anchor_boxes,
    decode_points,
    enclosing_boxes,
    encode_points,
    locate,
    per_anchor,
)
from ..learning.augment import random_camera, random_colors
from ..learning.model import Config, Model, fast_precision
from ..learning.pool import SLOTS, Batch
from ..learning.pyramid import Head, Pyramid
from ..learning.resnet import ResNet
from ..learning.shapes import BOX_EDGES, project, transform
from ..learning.surface import Surface, SurfaceReadout, pixels_to_ask
from ..learning.views import Windows, as_picture, interpolated, tiled, untiled
from .config import FAST, PAPER, PyraPoseConfig
from .heads import PatchCorners, SurfaceHead
from .losses import mask_loss, orthogonality_loss, size_loss

LOCATION_WEIGHT, MASK_WEIGHT = 1.0, 0.1
MASK_STRIDE = 8
_CLOSE_ZOOM = 1.4
_UNLIKELY = -1.8
"""The mask head's logit under which it overrules the surface head."""
_LEAST_SHOWN = 0.07
"""The share of its box that an object must fill to be learned from."""
_SURFACE_OBJECTS = 2


@dataclass(frozen=True)
class Maps:
    """One pass over a batch of images."""

    images: Tensor
    fine: Tensor
    """C2."""
    levels: list[Tensor]
    logits: Tensor
    """(batch, anchors, classes)."""
    masks: Tensor
    """Logits for each class on P3."""
    anchors: Tensor


class PyraPose(Model[PyraPoseConfig]):
    kind = "pyrapose"
    configs: ClassVar[dict[str, Config]] = {"fast": FAST, "paper": PAPER}

    def __init__(self, config: PyraPoseConfig, names: Sequence[str]) -> None:
        super().__init__(config, names)
        width, classes, (location, correspondence, mask) = config.width, len(names), config.head_depths
        self.backbone = ResNet(config.backbone)
        fine, *channels = self.backbone.channels
        self.pyramid = Pyramid([*channels, channels[-1]][:3], width, config.aggregation, config.normalised)
        self.location = Head(width, config.class_width or width, location, ANCHORS_PER_LOCATION * classes, prior=0.01)
        self.correspondence = (
            PatchCorners(width, config.correspondence_width, correspondence, classes)
            if config.patches
            else Head(width, config.correspondence_width, correspondence, ANCHORS_PER_LOCATION * 16)
        )
        self.mask = Head(width, config.class_width or width, mask, classes, prior=0.01)
        self.surface = SurfaceHead(fine, width, config.surface_width, classes) if config.surface_width else None

    def measure(self, objects: Sequence[ObjectModel]) -> None:
        super().measure(objects)
        if isinstance(self.correspondence, PatchCorners):
            self.correspondence.measure(self.shapes)
        if self.surface is not None:
            self.surface.readout.measure(self.shapes)

    def forward(self, images: Tensor, mosaic: bool = False) -> Maps:
        with fast_precision(images.device):
            fine, *features = self.backbone(tiled(images) if mosaic else images)
            # A backbone cut short at C4 has it pooled for C5.
            levels = self.pyramid([*features, F.max_pool2d(features[-1], 2, ceil_mode=True)][:3])
            maps = [fine, self.mask(levels[0]), *levels, *map(self.location, levels)]
        fine, masks, *maps = (untiled(each, len(images)) if mosaic else each for each in maps)
        anchors = anchor_boxes(*images.shape[-2:], images.device)
        return Maps(images, fine, maps[:3], per_anchor(maps[3:]), masks, anchors)

    def corners(self, maps: Maps, image: Tensor, anchor: Tensor, classes: Tensor) -> Tensor:
        """The pixels (n, 8, 2) at which n anchors, each with its image and class, see their object's box."""
        if isinstance(self.correspondence, PatchCorners):
            return self.correspondence(maps.levels, image, maps.anchors[anchor], classes)
        with fast_precision(image.device):
            offsets = per_anchor([self.correspondence(level) for level in maps.levels])
        return decode_points(offsets[image, anchor].float().view(-1, 8, 2), maps.anchors[anchor])

    def surface_at(self, maps: Maps, image: Tensor, pixels: Tensor, classes: Tensor) -> Surface:
        assert self.surface is not None
        return self.surface([maps.images, maps.fine, *maps.levels[:2]], image, pixels, classes, self.shapes)

    def crop_size(self, side: float, focal: float) -> int:
        """Pixels for a close look at `side` pixels of a frame: enlarged, but no more than training showed objects."""
        return 16 * round(np.clip(side * self.config.focal / focal * _CLOSE_ZOOM, 96, 1.25 * self.config.window) / 16)

    def look(self, crops: Tensor, classes: Tensor) -> Callable[[Tensor], Surface]:
        maps, which = self(crops), torch.arange(len(crops))

        def surface_at(pixels: Tensor) -> Surface:
            # The mask head has seen far more background than the surface head has.
            coarse = interpolated(maps.masks[which, classes, None], MASK_STRIDE, which, pixels)[..., 0]
            surface = self.surface_at(maps, which, pixels, classes)
            return replace(surface, logits=surface.logits + (2 * (coarse - _UNLIKELY)).clamp(max=0))

        return surface_at

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        windows, images = self._training_views(batch)
        maps = self(images, mosaic=self.config.patches)
        boxes = enclosing_boxes(windows.from_frame(batch.outlines(self.shapes)))
        slots = batch.slots_at(windows.pixels(MASK_STRIDE))
        areas = MASK_STRIDE**2 * F.one_hot(slots.flatten(1) + 1, SLOTS + 1).sum(1)[:, 1:]
        centers, sizes = (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
        usable = (areas > _LEAST_SHOWN * sizes.prod(-1)) & ((centers > 0) & (centers < windows.size)).all(-1)
        location, image, anchor, slot = locate(maps.logits, maps.anchors, boxes, batch.classes, usable)

        classes, anchors = batch.classes[image, slot], maps.anchors[anchor, None]
        predicted = self.corners(maps, image, anchor, classes)[:, None]
        true = self.true_corners(batch, windows)[image, slot]
        errors = orthogonality_loss(encode_points(predicted, anchors), encode_points(true, anchors), self.config.huber)
        # All the anchors of an instance answer to one symmetry, so that PnP gets votes that agree.
        instance = image * SLOTS + slot
        per_instance = errors.new_zeros(usable.numel(), errors.shape[1]).index_add(0, instance, errors)
        correspondence = per_instance.min(-1).values.sum() / max(len(instance), 1)

        terms = {
            "correspondence": self.config.correspondence_weight * correspondence,
            "location": LOCATION_WEIGHT * location,
            "mask": MASK_WEIGHT * mask_loss(maps.masks, slots, batch.classes),
        }
        if self.config.size_weight:
            misses = size_loss(predicted[:, 0], true[:, 0], self.shapes.extents[classes])
            terms["size"] = self.config.size_weight * misses.sum() / max(len(misses), 1)
        if self.surface is not None:
            surface_terms = self._surface_losses(self.surface.readout, maps, batch, windows, boxes, areas)
            terms |= {name: self.config.surface_weight * term for name, term in surface_terms.items()}
        if self.config.regularisation:
            hidden = [module for module in self.correspondence.modules() if isinstance(module, nn.Conv2d)][:-1]
            terms["l2"] = (
                self.config.regularisation * torch.stack([conv.weight.square().sum() for conv in hidden]).sum()
            )
        return terms

    def _surface_losses(
        self, readout: SurfaceReadout, maps: Maps, batch: Batch, windows: Windows, boxes: Tensor, areas: Tensor
    ) -> dict[str, Tensor]:
        """For some of the objects in each window, the better shown the likelier."""
        slot = torch.multinomial(areas.sqrt() + 1e-3, _SURFACE_OBJECTS, replacement=True).flatten()
        image = torch.arange(len(areas), device=slot.device).repeat_interleave(_SURFACE_OBJECTS)
        batch, windows = batch[image], windows[image]
        pixels = pixels_to_ask(batch, windows, slot, boxes[image, slot])
        classes = readout.classes_to_ask(batch, slot)
        surface = self.surface_at(maps, image, windows.from_frame(pixels), classes)
        return readout.losses(surface, classes, self.shapes, batch, slot, pixels)

    def true_corners(self, batch: Batch, windows: Windows) -> Tensor:
        """Window pixels (batch, slots, symmetries, 8, 2)."""
        poses = batch.poses[:, :, None] @ self.shapes.symmetries[batch.classes]
        return windows.from_frame(project(transform(poses, self.shapes.corners[batch.classes, None]), batch.lenses))

    def picture(self, batch: Batch) -> np.ndarray:
        windows, images = self._training_views(batch)
        maps = self(images, mosaic=self.config.patches)
        picture = as_picture(images, F.interpolate(maps.masks.float().amax(1, keepdim=True).sigmoid(), windows.size))
        scores, best = maps.logits.max(1)
        image, classes = (scores > 0).nonzero(as_tuple=True)
        corners = self.corners(maps, image, best[image, classes], classes)
        corners[..., 0] += windows.size * image[:, None]
        for pixels in corners.cpu().numpy():
            cv2.polylines(picture, list(pixels[BOX_EDGES].round().astype(np.int32)), False, (0, 255, 0))
        return picture

    def _training_views(self, batch: Batch) -> tuple[Windows, Tensor]:
        windows = batch.scene_windows(
            self.shapes, self.config.window, self.config.focal, self.config.zoom, self.config.turn
        )
        images = random_colors(batch.images(windows))
        return windows, random_camera(images) if self.config.harsh_camera else images
