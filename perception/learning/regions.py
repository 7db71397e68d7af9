"""Naming the region of an object's surface that a point is in, as a side task that teaches which side shows."""

import torch
from torch import Tensor, nn

from .pool import pick
from .shapes import Shapes, transform

REGIONS = 32
_BLUR = 0.07


def region_loss(logits: Tensor, distances: Tensor) -> Tensor:
    """Cross-entropy for each point, from its `distances` (..., REGIONS) to the regions' centres, in diameters."""
    return -(torch.softmax(-0.5 * (distances / _BLUR) ** 2, -1) * logits.float().log_softmax(-1)).sum(-1)


class RegionHead(nn.Linear):
    """For training only: it shapes the features that it reads."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__(width, REGIONS * classes)

    def loss(self, features: Tensor, seen: Tensor, poses: Tensor, classes: Tensor, shapes: Shapes) -> Tensor:
        """For n points: their features, where the camera sees them, and their objects' poses and classes."""
        points = (seen - poses[:, :3, 3])[:, None] @ poses[:, :3, :3]
        # A point is in every region that a symmetry takes it to.
        copies = transform(shapes.symmetries[classes], points[:, None])
        distances = (copies - shapes.surfaces[classes, None, :REGIONS]).norm(dim=-1).amin(1)
        logits = pick(self(features.float()).unflatten(-1, (-1, REGIONS)), classes)
        return region_loss(logits, distances / shapes.diameters[classes, None]).sum() / max(len(classes), 1)
