"""Square, turned and zoomed cuts from frames, taken the same way in training and in use."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...core.frame import Frame


@dataclass(frozen=True)
class Windows:
    """A batch of squares in their frames' pixels, each resampled to `size` × `size`."""

    centers: Tensor
    sides: Tensor
    angles: Tensor
    size: int

    @staticmethod
    def around(boxes: Tensor, size: int, margin: float = 1.0) -> Windows:
        """Upright squares on the longer side of each box."""
        sides = margin * (boxes[:, 2:] - boxes[:, :2]).amax(-1).clamp(min=8)
        return Windows((boxes[:, :2] + boxes[:, 2:]) / 2, sides, torch.zeros_like(sides), size)

    def jittered(self, shift: float, zoom: float, turn: float) -> Windows:
        """Up to `shift` of a side, a factor of exp(`zoom`), and `turn` radians, either way."""
        noise = 2 * torch.rand(len(self.sides), 4, device=self.sides.device) - 1
        centers = self.centers + shift * noise[:, :2] * self.sides[:, None]
        return Windows(centers, self.sides * (zoom * noise[:, 2]).exp(), self.angles + turn * noise[:, 3], self.size)

    def pixels(self, stride: int = 1) -> Tensor:
        """Where each cell of a map at `stride` lies in the frame: (batch, rows, columns, 2)."""
        return self.to_frame(self.cells(stride)[None]).unflatten(1, (-(self.size // -stride), -1))

    def cells(self, stride: int) -> Tensor:
        """The middles of the cells of a map at `stride`, row by row, in a window's own pixels."""
        ticks = torch.arange(0, self.size, stride, device=self.sides.device) + (stride - 1) / 2
        return torch.cartesian_prod(ticks, ticks).flip(-1)

    def to_frame(self, pixels: Tensor) -> Tensor:
        """The windows' own pixels (batch or 1, n, 2) → the frame's."""
        x, y = ((pixels + 0.5) / self.size - 0.5).unbind(-1)
        cos, sin = ((self.sides * part)[:, None] for part in (self.angles.cos(), self.angles.sin()))
        return torch.stack([cos * x - sin * y, sin * x + cos * y], -1) + self.centers[:, None]

    def __getitem__(self, index: Tensor) -> Windows:
        return Windows(self.centers[index], self.sides[index], self.angles[index], self.size)

    def from_frame(self, pixels: Tensor) -> Tensor:
        """Frame pixels (batch, ..., 2) → the windows' own."""
        x, y = ((pixels.flatten(1, -2) - self.centers[:, None]) * (self.size / self.sides)[:, None, None]).unbind(-1)
        cos, sin = self.angles.cos()[:, None], self.angles.sin()[:, None]
        return (torch.stack([cos * x + sin * y, cos * y - sin * x], -1) + (self.size - 1) / 2).view(pixels.shape)

    def cut(self, images: Tensor) -> Tensor:
        """Resample float images (batch or 1, channels, height, width); black outside them."""
        height, width = images.shape[-2:]
        u, v = self.pixels().unbind(-1)
        grid = torch.stack([(2 * u + 1) / width - 1, (2 * v + 1) / height - 1], -1)
        return F.grid_sample(images.expand(len(grid), -1, -1, -1), grid, align_corners=False)

    def paste(self, cuts: Tensor, height: int, width: int) -> Tensor:
        """The reverse of `cut`: each of `cuts` in its place on a black image of its own."""
        columns, rows = (torch.arange(side, device=cuts.device) for side in (width, height))
        pixels = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).expand(len(cuts), -1, -1, -1)
        return F.grid_sample(cuts, (2 * self.from_frame(pixels) + 1) / self.size - 1, align_corners=False)


def nearest(maps: Tensor, which: Tensor, pixels: Tensor) -> Tensor:
    """From `maps[which]` (frames, height, width), the values nearest to `pixels` (batch, ..., 2); 0 outside."""
    _, height, width = maps.shape
    u, v = pixels.round().long().unbind(-1)
    inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
    return maps[which.view(-1, *[1] * (u.ndim - 1)), v.clamp(0, height - 1), u.clamp(0, width - 1)] * inside


def interpolated(maps: Tensor, stride: int, which: Tensor, pixels: Tensor) -> Tensor:
    """Features (n, k, channels) of `maps[which]`, whose cells are `stride` wide, at image `pixels` (n, k, 2)."""
    _, channels, height, width = maps.shape
    last = pixels.new_tensor([width - 1, height - 1])
    cells = ((pixels + 0.5) / stride - 0.5).clamp(0 * last, last)
    low = cells.floor()
    sides, shares = torch.stack([low, (low + 1).minimum(last)], -1), torch.stack([low + 1 - cells, cells - low], -1)
    rows = (which[:, None, None] * height + sides[..., 1, :].long()) * width
    index = (rows[..., None] + sides[..., 0, None, :].long()).view(-1, 4)
    weights = (shares[..., 1, :, None] * shares[..., 0, None, :]).view(-1, 4)
    # Unlike grid_sample, this takes any number of pixels from each map, and reads channels-last memory in order.
    table = maps.permute(0, 2, 3, 1).reshape(-1, channels).float()
    return F.embedding_bag(index, table, per_sample_weights=weights, mode="sum").view(*pixels.shape[:2], channels)


def tiled(images: Tensor) -> Tensor:
    """A batch as one mosaic. On small windows a network would learn to count on the padding around them."""
    return images.unflatten(0, (math.gcd(len(images), 4), -1)).permute(2, 0, 3, 1, 4).flatten(3).flatten(1, 2)[None]


def untiled(mosaic: Tensor, count: int) -> Tensor:
    rows = math.gcd(count, 4)
    tiles = mosaic[0].unflatten(2, (count // rows, -1)).unflatten(1, (rows, -1))
    return tiles.permute(1, 3, 2, 4, 0).flatten(0, 1).permute(0, 3, 1, 2)


def back_project(pixels: Tensor, depth: Tensor, lenses: Tensor) -> Tensor:
    """Camera-frame points from pixels (batch, ..., 2) and `lenses` (batch, 4) of fx, fy, cx, cy."""
    lenses = lenses.view(-1, *[1] * (depth.ndim - 1), 4)
    return torch.cat([(pixels - lenses[..., 2:]) / lenses[..., :2] * depth[..., None], depth[..., None]], -1)


def lens_of(frame: Frame) -> Tensor:
    camera = frame.intrinsics
    return torch.tensor([camera.fx, camera.fy, camera.cx, camera.cy], dtype=torch.float32)


def as_images(colors: Tensor) -> Tensor:
    """uint8 (batch, height, width, 3) → float (batch, 3, height, width) from 0 to 1."""
    return colors.permute(0, 3, 1, 2) / 255


def image_of(frame: Frame) -> Tensor:
    return as_images(torch.tensor(frame.color)[None])


def as_picture(*rows: Tensor) -> np.ndarray:
    """Batches of equal-sized images, one batch a row, as one RGB uint8 picture."""
    lines = [torch.cat(list(row.detach().float().expand(-1, 3, -1, -1)), -1) for row in rows]
    return (torch.cat(lines, -2).clamp(0, 1) * 255).round().byte().permute(1, 2, 0).contiguous().cpu().numpy()
