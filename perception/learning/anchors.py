"""Box priors on P3 to P5, and RetinaNet's way of learning which hold an object. Boxes are x1, y1, x2, y2."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

STRIDES = (8, 16, 32)
_SHAPES = [(2**octave / ratio**0.5, 2**octave * ratio**0.5) for ratio in (0.5, 1, 2) for octave in (0, 1 / 3, 2 / 3)]
ANCHORS_PER_LOCATION = len(_SHAPES)
POSITIVE_IOU, NEGATIVE_IOU = 0.5, 0.4
_OFFSET_SCALE = 0.2


@lru_cache(maxsize=8)
def anchor_boxes(height: int, width: int, device: torch.device) -> Tensor:
    """(anchors, 4), in the order of `per_anchor`."""
    levels = []
    for stride in STRIDES:
        rows, columns = (torch.arange(0, side, stride) + (stride - 1) / 2 for side in (height, width))
        centers = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).view(-1, 1, 2)
        halves = 2 * stride * torch.tensor(_SHAPES)
        levels.append(torch.cat([centers - halves, centers + halves], -1).view(-1, 4))
    return torch.cat(levels).to(device)


def per_anchor(maps: Sequence[Tensor]) -> Tensor:
    """A head's outputs on each level → (batch, anchors, values)."""
    values = maps[0].shape[1] // ANCHORS_PER_LOCATION
    return torch.cat([level.permute(0, 2, 3, 1).reshape(len(level), -1, values) for level in maps], 1)


def enclosing_boxes(points: Tensor) -> Tensor:
    return torch.cat([points.amin(-2), points.amax(-2)], -1)


def box_iou(first: Tensor, second: Tensor) -> Tensor:
    """Broadcasts over the leading dimensions."""
    a, b = first.unbind(-1), second.unbind(-1)
    across = (torch.minimum(a[2], b[2]) - torch.maximum(a[0], b[0])).clamp_(min=0)
    shared = across.mul_((torch.minimum(a[3], b[3]) - torch.maximum(a[1], b[1])).clamp_(min=0))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared).clamp_(min=1e-6)


def encode_points(points: Tensor, anchors: Tensor) -> Tensor:
    """Pixels (..., k, 2) → offsets in units of their anchors' (..., 4) sizes."""
    corner, size = anchors[..., None, :2], anchors[..., None, 2:] - anchors[..., None, :2]
    return ((points - corner) / size - 0.5) / _OFFSET_SCALE


def decode_points(offsets: Tensor, anchors: Tensor) -> Tensor:
    corner, size = anchors[..., None, :2], anchors[..., None, 2:] - anchors[..., None, :2]
    return (offsets * _OFFSET_SCALE + 0.5) * size + corner


def focal_loss(logits: Tensor, targets: Tensor, alpha: float = 0.25, gamma: float = 2.0) -> Tensor:
    """Lin et al. 2017, for each element."""
    entropy = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (alpha * targets + (1 - alpha) * (1 - targets)) * (logits.sigmoid() - targets).abs() ** gamma * entropy


def locate(logits: Tensor, anchors: Tensor, boxes: Tensor, classes: Tensor, usable: Tensor) -> tuple[Tensor, ...]:
    """Match anchors to the `usable` ones of `boxes` (batch, slots, 4), and score the class `logits` against that.

    Returns the focal loss, and each positive's image, anchor and slot. Anchors near an unusable box are ignored.
    """
    overlaps = box_iou(anchors[None, :, None], boxes[:, None]) * (classes >= 0)[:, None]
    nearest = overlaps.amax(-1)
    overlaps = overlaps * usable[:, None]
    # Objects too small or too thin for any prior still get their best ones.
    needed = (0.9 * overlaps.amax(1)).clamp(0.15, POSITIVE_IOU)
    best, slots = overlaps.max(-1)
    positive = best > needed.gather(1, slots)
    targets = F.one_hot(classes.gather(1, slots).clamp(min=0), logits.shape[-1]) * positive[..., None]
    counted = positive | (nearest < NEGATIVE_IOU)
    loss = (focal_loss(logits.float(), targets.float()).sum(-1) * counted).sum() / positive.sum().clamp(min=1)
    image, anchor = positive.nonzero(as_tuple=True)
    return loss, image, anchor, slots[image, anchor]


def instance_groups(boxes: Tensor, scores: Tensor, limit: int, overlap: float = 0.5) -> list[np.ndarray]:
    """Split one class's anchors into instances: the best free anchor gathers those whose boxes overlap its own."""
    free, groups = scores.argsort(descending=True), []
    while len(free) and len(groups) < limit:
        overlaps = box_iou(boxes[free], boxes[free[0]])
        overlaps[0] = 1
        groups.append(free[overlaps > overlap].numpy())
        free = free[overlaps <= overlap]
    return groups
