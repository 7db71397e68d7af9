"""Square, turned and zoomed cuts from frames, taken the same way in training and in use."""

from __future__ import annotations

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
        ticks = (torch.arange(0, self.size, stride, device=self.sides.device) + stride / 2) / self.size - 0.5
        cos, sin = ((self.sides * part)[:, None, None] for part in (self.angles.cos(), self.angles.sin()))
        x, y = ticks[None, :], ticks[:, None]
        return torch.stack([cos * x - sin * y, sin * x + cos * y], -1) + self.centers[:, None, None]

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
