"""Which point of an object's surface shows at a pixel, and how surely: what poses are fitted to without depth."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .pool import Batch, pick
from .regions import REGIONS, region_loss
from .shapes import Shapes, transform
from .views import Windows

_WRONG_CLASS_SHARE = 0.1
_BOX_PIXELS, _OUTLINE_PIXELS, _FAR_PIXELS = 100, 68, 24
_IN_FRONT, _BESIDE = 0.02, 8
"""Metres, and pixels."""


@dataclass(frozen=True)
class Surface:
    """For (objects, pixels, ...)."""

    logits: Tensor
    """Whether the object is what shows."""
    points: Tensor
    """Metres, in the object's frame."""
    spreads: Tensor
    """The expected error of `points`, in metres."""
    regions: Tensor
    """Logits for the region of the surface that each point is in."""
    hiding: Tensor
    """Logits for whether what shows, beside the object, is in front of it. An edge there is not the object's own."""


class SurfaceReadout(nn.Module):
    """A last layer for each class. A point is a blend of its regions' centres, plus an offset."""

    regions: Tensor
    """Their centres (classes, REGIONS, 3), in diameters."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.output = nn.Parameter(0.02 * torch.randn(classes, width + 1, 6 + REGIONS))
        self.register_buffer("regions", torch.zeros(classes, REGIONS, 3))

    def measure(self, shapes: Shapes) -> None:
        if not self.regions.any():
            self.regions = (shapes.surfaces[:, :REGIONS] - shapes.centers[:, None]) / shapes.diameters[:, None, None]

    def forward(self, features: Tensor, classes: Tensor, shapes: Shapes) -> Surface:
        # bf16 would round the coordinates to about a millimetre.
        weights = self.output[classes]
        outputs = features.float() @ weights[:, 1:] + weights[:, :1]
        logits, spreads, offsets, regions, hiding = outputs.split([1, 1, 3, REGIONS, 1], -1)
        diameters = shapes.diameters[classes, None, None]
        points = (regions.softmax(-1) @ self.regions[classes] + 0.05 * offsets) * diameters
        spreads = diameters * (0.003 + 0.1 * spreads.clamp(max=3).exp())
        return Surface(logits[..., 0], points + shapes.centers[classes, None], spreads[..., 0], regions, hiding[..., 0])

    def classes_to_ask(self, batch: Batch, slots: Tensor) -> Tensor:
        """Mostly the slots' own. Some are others, so that a wrong detection gets an empty mask."""
        own = pick(batch.classes, slots).clamp(min=0)
        wrong = torch.rand(own.shape, device=own.device) < _WRONG_CLASS_SHARE
        return torch.where(wrong, torch.randint_like(own, len(self.output)), own)

    def losses(
        self, surface: Surface, classes: Tensor, shapes: Shapes, batch: Batch, slots: Tensor, pixels: Tensor
    ) -> dict[str, Tensor]:
        """`surface` answers for `classes` at the frames' `pixels` (batch, n, 2), which lie around `slots`."""
        shown, is_own = batch.slots_at(pixels), (classes == pick(batch.classes, slots))[:, None]
        mask = (shown == slots[:, None]) & is_own
        neighbours = (batch.classes.gather(1, shown.clamp(min=0)) == classes[:, None]) & (shown >= 0)
        entropy = F.binary_cross_entropy_with_logits(surface.logits, mask.float(), (is_own | ~neighbours).float())

        seen, pose = batch.points_at(pixels), pick(batch.poses, slots)
        weights = (mask & (seen[..., 2] > 0)).float()
        true = (seen - pose[:, None, :3, 3]) @ pose[:, :3, :3]
        true = transform(_nearest_symmetry(shapes.symmetries[classes], true, surface.points, weights), true)
        diameters = shapes.diameters[classes, None]
        errors, spreads = (surface.points - true).abs().mean(-1) / diameters, surface.spreads / diameters
        unit = (true - shapes.centers[classes, None]) / diameters[..., None]
        weights = weights / weights.sum().clamp(min=1)
        # The logarithm keeps the pull on pixels that are already close, which set a pose's precision.
        return {
            "points": (weights * (10 * errors + 0.5 * torch.log1p(errors / 0.01))).sum(),
            "regions": 0.7 * (weights * region_loss(surface.regions, torch.cdist(unit, self.regions[classes]))).sum(),
            "spread": 0.1 * (weights * (errors.detach() / spreads + torch.log(spreads / 0.003))).sum(),
            "shown": 3 * entropy,
            "hiding": _hiding_loss(surface.hiding, pixels, seen[..., 2], mask),
        }


def pixels_to_ask(batch: Batch, windows: Windows, slots: Tensor, boxes: Tensor) -> Tensor:
    """Frame pixels (batch, n, 2): around each slot's box in its window, along its outline, and anywhere there."""
    ends = boxes.view(-1, 2, 2)
    low, high = (ends + 0.1 * (ends - ends.flip(1))).clamp(0, windows.size - 1).split(1, 1)
    shares = torch.rand(len(slots), 10 * _OUTLINE_PIXELS, 2, device=slots.device)
    around = windows.to_frame(torch.lerp(low, high, shares)).round()
    beside = around + 3 * torch.randn_like(around)
    on_outline = (batch.slots_at(around) == slots[:, None]) != (batch.slots_at(beside) == slots[:, None])
    along = around.gather(1, on_outline.float().topk(_OUTLINE_PIXELS).indices[..., None].expand(-1, -1, 2))
    anywhere = windows.to_frame(shares[:, :_FAR_PIXELS] * (windows.size - 1)).round()
    return torch.cat([around[:, -_BOX_PIXELS:], along, anywhere], 1)


def _hiding_loss(logits: Tensor, pixels: Tensor, depths: Tensor, mask: Tensor) -> Tensor:
    """Each pixel near the object is compared in depth with the nearest of the object's own."""
    some = slice(None, None, pixels.shape[1] // 256 + 1)
    gaps, own = (torch.cdist(pixels, pixels[:, some]) + 1e3 * ~mask[:, None, some]).min(-1)
    in_front = (depths < depths[:, some].gather(1, own) - _IN_FRONT) & (depths > 0)
    return F.binary_cross_entropy_with_logits(logits, in_front.float(), (~mask & (gaps < _BESIDE)).float())


@torch.no_grad()
def _nearest_symmetry(symmetries: Tensor, true: Tensor, predicted: Tensor, weights: Tensor) -> Tensor:
    some = slice(None, None, true.shape[1] // 128 + 1)
    gaps = (transform(symmetries, true[:, None, some]) - predicted[:, None, some]).abs().sum(-1)
    return pick(symmetries, (gaps * weights[:, None, some]).sum(-1).argmin(-1))
