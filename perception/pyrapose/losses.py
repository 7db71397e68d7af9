"""The losses on a box's projected corners, and on the coarse masks."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ..learning.anchors import focal_loss
from ..learning.shapes import BOX_EDGES, UNIT_CORNERS

ORTHOGONALITY_DELTA = 0.8


def orthogonality_loss(predicted: Tensor, true: Tensor, huber: float) -> Tensor:
    """For boxes (..., 8, 2): δ of the corners' error, and 1 − δ of the error in the twelve edges' lengths."""
    starts, ends = map(list, zip(*BOX_EDGES, strict=True))
    predicted, true = torch.broadcast_tensors(predicted, true)
    lengths = [(box[..., starts, :] - box[..., ends, :]).square().sum(-1).add(1e-8).sqrt() for box in (predicted, true)]
    corners = F.smooth_l1_loss(predicted, true, beta=huber, reduction="none").sum((-2, -1))
    edges = F.smooth_l1_loss(lengths[0], lengths[1], beta=huber, reduction="none").sum(-1)
    return ORTHOGONALITY_DELTA * corners + (1 - ORTHOGONALITY_DELTA) * edges


def size_loss(predicted: Tensor, true: Tensor, extents: Tensor) -> Tensor:
    """For boxes (n, 8, 2): the logarithm of the ratio of their pixels per metre, which is the error in distance."""
    per_metre = torch.tensor(UNIT_CORNERS).to(extents).T / extents[..., None]
    scales = [(per_metre @ box).square().sum((1, 2)).add(1e-6).log() / 2 for box in (predicted, true)]
    return F.smooth_l1_loss(scales[0], scales[1], beta=0.005, reduction="none")


def mask_loss(logits: Tensor, slots: Tensor, classes: Tensor) -> Tensor:
    """From `logits` for each class, the slot that shows in each cell, or −1, and each slot's class."""
    shown = torch.where(slots >= 0, classes.gather(1, slots.clamp(min=0).flatten(1)).view_as(slots), -1)
    true = F.one_hot(shown + 1, logits.shape[1] + 1)[..., 1:].permute(0, 3, 1, 2).float()
    return focal_loss(logits.float(), true).sum() / true.sum().clamp(min=1)
