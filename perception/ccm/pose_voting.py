"""DenseFusion's point side: the cloud under a mask, the fusion network, and the distance between poses."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..learning.model import fast_precision
from ..learning.pool import pick
from ..learning.shapes import transform
from .crops import CROP, Crops

_POINT_SCALE = 0.05
_REACH = 0.25
_GOLDEN_RATIO = (1 + 5**0.5) / 2


@dataclass(frozen=True)
class Cloud:
    points: Tensor
    """(batch, n, 3) in the camera frame."""
    places: Tensor
    """Where each point lies in its crop, from −1 to 1."""
    T_camera_view: Tensor
    """A frame at the points' median, looking along its ray and turned with the crop, so place in the image is moot."""


def sample_cloud(points: Tensor, crops: Crops, count: int) -> Cloud:
    """`count` points of the maps (batch, 128, 128, 3), in a mixed order, from those in the mask that have depth."""
    flat = points.flatten(1, 2)
    usable = (crops.masks.flatten(1) * (flat[..., 2] > 0)).cumsum(1)
    # A low-discrepancy sequence, so that one frame always gives one pose.
    draws = torch.arange(count, device=flat.device) * _GOLDEN_RATIO % 1 * usable[:, -1:]
    chosen = torch.searchsorted(usable, draws, right=True).clamp(max=CROP * CROP - 1)
    sampled = flat.gather(1, chosen[..., None].expand(-1, -1, 3))
    middle = sampled.median(1).values
    places = (2 * torch.stack([chosen % CROP, chosen // CROP], -1) + 1) / CROP - 1
    angles = crops.windows.angles
    forward = F.normalize(middle + middle.new_tensor([0, 0, 1e-3]), dim=-1)
    down = torch.linalg.cross(forward, torch.stack([angles.cos(), angles.sin(), 0 * angles], -1))
    view = _poses(torch.cat([torch.linalg.cross(down, forward), down], -1), middle)
    return Cloud(sampled.clamp(middle[:, None] - _REACH, middle[:, None] + _REACH), places, view)


def most_confident(poses: Tensor, confidences: Tensor) -> Tensor:
    return pick(poses, confidences.argmax(1))


def mean_distances(poses: Tensor, truths: Tensor, points: Tensor, nearest_point: Tensor | None = None) -> Tensor:
    """ADD of `poses` (batch, voters, 4, 4) to the closest of `truths` (batch, k, 4, 4); ADD-S where `nearest_point`."""
    placed, targets = transform(poses, points[:, None]), transform(truths, points[:, None])
    rows = torch.arange(len(poses), device=poses.device)[:, None]
    with torch.no_grad():
        closest = torch.cdist(placed.flatten(2), targets.flatten(2)).argmin(-1)
    targets = targets[rows, closest]
    if nearest_point is not None:
        with torch.no_grad():
            matches = torch.stack([torch.cdist(a, b).argmin(-1) for a, b in zip(placed, targets, strict=True)])
        rematched = targets.gather(2, matches[..., None].expand_as(targets))
        targets = torch.where(nearest_point[:, None, None, None], rematched, targets)
    return (placed - targets).norm(dim=-1).mean(-1)


class PoseVoter(nn.Module):
    """Fuses colour and geometry at each point, adds a feature of the whole, and regresses poses from that."""

    def __init__(self, embedding: int, width: int, classes: int) -> None:
        super().__init__()
        self.condition = nn.Embedding(classes, width)
        self.geometry, self.color = _mlp(3, width), _mlp(embedding, width)
        self.fusion, self.whole = _mlp(2 * width, 4 * width), _mlp(4 * width, 8 * width)
        self.head = _mlp(12 * width, 5 * width, 3 * width)
        self.output = nn.Linear(3 * width, 10 * classes)
        nn.init.normal_(self.output.weight, std=1e-3)
        nn.init.zeros_(self.output.bias)

    def each(self, colors: Tensor, points: Tensor, classes: Tensor, voters: int) -> tuple[Tensor, Tensor]:
        """A pose and a confidence from each of the first `voters` points."""
        fused, whole = self._features(colors, points, classes)
        features = torch.cat([fused[:, :voters], whole.expand(-1, voters, -1)], -1)
        return self._regress(features, points[:, :voters], classes)

    def together(self, colors: Tensor, points: Tensor, classes: Tensor) -> Tensor:
        """One pose from all the points."""
        fused, whole = self._features(colors, points, classes)
        return self._regress(torch.cat([fused.amax(1, keepdim=True), whole], -1), 0 * points[:, :1], classes)[0][:, 0]

    def _features(self, colors: Tensor, points: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        with fast_precision(points.device):
            color = self.color(colors) + self.condition(classes)[:, None]
            fused = self.fusion(torch.cat([self.geometry(points / _POINT_SCALE), color], -1))
            return fused.float(), self.whole(fused).float().mean(1, keepdim=True)

    def _regress(self, features: Tensor, origins: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        outputs = pick(self.output(self.head(features)).unflatten(-1, (-1, 10)).transpose(1, 2), classes)
        axes = outputs[..., :6] + outputs.new_tensor([1, 0, 0, 0, 1, 0])
        return _poses(axes, origins + _POINT_SCALE * outputs[..., 6:9]), outputs[..., 9].sigmoid()


def _mlp(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(inputs, outputs), nn.ReLU()) for inputs, outputs in pairwise(widths)]
    return nn.Sequential(*(layer for pair in layers for layer in pair))


def _poses(axes: Tensor, translations: Tensor) -> Tensor:
    """Matrices from rough x and y axes (..., 6), which, unlike quaternions, vary continuously with the rotation."""
    x = F.normalize(axes[..., :3], dim=-1)
    z = F.normalize(torch.linalg.cross(x, axes[..., 3:]), dim=-1)
    matrices = F.pad(torch.stack([x, torch.linalg.cross(z, x), z, translations], -1), (0, 0, 0, 1))
    return matrices + torch.diag(matrices.new_tensor([0, 0, 0, 1]))
