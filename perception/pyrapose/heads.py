"""Heads that read the pyramid only where an object is. They can be wide, and still cost little to train."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..learning.anchors import STRIDES
from ..learning.model import fast_precision
from ..learning.shapes import Shapes
from ..learning.surface import Surface, SurfaceReadout
from ..learning.views import interpolated

_PATCH, _PATCH_WIDTH = 4, 48
_FINE_STRIDE = 4


class _ClassPerceptron(nn.Module):
    """`depth` layers with ReLU, each of which is told which object is meant."""

    def __init__(self, inputs: int, width: int, depth: int, classes: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width if i else inputs, width, bias=False) for i in range(depth))
        self.shifts = nn.Parameter(0.2 * torch.randn(depth, classes, width))
        for weight in self.layers.parameters():
            nn.init.kaiming_normal_(weight, nonlinearity="relu")

    def forward(self, x: Tensor, classes: Tensor) -> Tensor:
        with fast_precision(x.device):
            for layer, shifts in zip(self.layers, self.shifts, strict=True):
                x = layer(x)
                x = (x + shifts[classes].to(x.dtype)).relu_()
        return x.float()


class PatchCorners(nn.Module):
    """The box's eight corners, from a grid of P3's features over an anchor and every level's at its centre.

    They are put together from a place, a size, two axes, and the bends that perspective adds.
    """

    grid: Tensor
    boxes: Tensor
    """Each class's corners about its centre, in diameters."""

    def __init__(self, inputs: int, width: int, depth: int, classes: int) -> None:
        super().__init__()
        self.narrow = nn.Conv2d(inputs, _PATCH_WIDTH, 1)
        self.hidden = _ClassPerceptron(_PATCH**2 * _PATCH_WIDTH + len(STRIDES) * inputs + 2, width, depth, classes)
        self.output = nn.Parameter(0.02 * torch.randn(classes, width, 15))
        ticks = torch.linspace(-0.45, 0.45, _PATCH)
        self.register_buffer("grid", torch.cartesian_prod(ticks, ticks), persistent=False)
        self.register_buffer("boxes", torch.zeros(classes, 8, 3))

    def measure(self, shapes: Shapes) -> None:
        self.boxes = (shapes.corners - shapes.centers[:, None]) / shapes.diameters[:, None, None]

    def forward(self, levels: Sequence[Tensor], image: Tensor, anchors: Tensor, classes: Tensor) -> Tensor:
        """Pixels (n, 8, 2), for n `anchors`, each with its image and class."""
        centers, sizes = (anchors[:, None, :2] + anchors[:, None, 2:]) / 2, anchors[:, None, 2:] - anchors[:, None, :2]
        with fast_precision(anchors.device):
            narrow = self.narrow(levels[0])
        parts = [interpolated(narrow, STRIDES[0], image, centers + sizes * self.grid), (sizes / 64).log()]
        parts += [interpolated(level, stride, image, centers) for level, stride in zip(levels, STRIDES, strict=True)]
        hidden = self.hidden(torch.cat([part.flatten(1) for part in parts], 1), classes)
        outputs = (hidden @ self.output)[classes, torch.arange(len(classes))]
        shift, zoom, axes, bends = outputs[:, None].split([2, 1, 6, 6], -1)

        # Left free, the corners of a network unsure of the rotation draw in, and PnP puts the object too far off.
        box = self.boxes[classes]
        corners = box @ _orthonormal(axes.view(-1, 3, 2)) + 0.2 * (box * box.roll(1, -1)) @ bends.view(-1, 3, 2)
        return centers + sizes.prod(-1, keepdim=True).sqrt() * (0.2 * shift + 1.3 * (0.2 * zoom).exp() * corners)


def _orthonormal(pairs: Tensor) -> Tensor:
    """The nearest pairs of columns (n, 3, 2) that are of unit length and at right angles."""
    first, second = F.normalize(pairs, dim=1, eps=1e-3).unbind(-1)
    between, across = (F.normalize(each, dim=1, eps=1e-3) for each in (first + second, first - second))
    return torch.stack([between + across, between - across], -1) / 2**0.5


class SurfaceHead(nn.Module):
    """Teaches the pyramid which side of an object shows, and gives `fused` its matches."""

    around: Tensor

    def __init__(self, fine: int, inputs: int, width: int, classes: int) -> None:
        super().__init__()
        self.hidden = _ClassPerceptron(27 + fine + 2 * inputs, width, 2, classes)
        self.readout = SurfaceReadout(width, classes)
        self.register_buffer("around", torch.cartesian_prod(*2 * [torch.tensor([-1.5, 0, 1.5])]), persistent=False)

    def forward(
        self, maps: Sequence[Tensor], image: Tensor, pixels: Tensor, classes: Tensor, shapes: Shapes
    ) -> Surface:
        """From `maps` the images, C2, P3 and P4, at `pixels` (n, k, 2) of n objects, each with its image and class."""
        strides = (_FINE_STRIDE, *STRIDES[:2])
        parts = [interpolated(level, stride, image, pixels) for level, stride in zip(maps[1:], strides, strict=True)]
        # The exact outline is in the colours themselves.
        colors = interpolated(maps[0], 1, image, (pixels[:, :, None] + self.around).flatten(1, 2))
        colors = colors.unflatten(1, (-1, len(self.around)))
        parts.append((20 * colors - 16 * colors.mean(2, keepdim=True) - 2).flatten(2))
        return self.readout(self.hidden(torch.cat(parts, -1), classes[:, None]), classes, shapes)
