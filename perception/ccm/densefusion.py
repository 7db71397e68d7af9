"""DenseFusion (Wang et al. 2019): each pixel fuses its colour with its point, and votes for a pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..learning.model import Config, Model, Recipe, fast_precision
from ..learning.pool import Batch, pick
from ..learning.pyramid import Decoder
from ..learning.regions import RegionHead
from ..learning.resnet import BackboneConfig, ResNet
from ..learning.shapes import project, transform
from ..learning.views import as_picture
from .crops import CROP, Crops
from .pose_voting import Cloud, PoseVoter, mean_distances, most_confident, sample_cloud

CONFIDENCE_WEIGHT = 0.015
_EMBEDDING = 32
_REGION_POINTS = 64


@dataclass(frozen=True)
class DenseFusionConfig(Config):
    recipe: Recipe = Recipe(24, 128, 1.5e-3, blur=0.0)
    backbone: BackboneConfig = BackboneConfig(rank=8, stages=3)
    decoder_width: int = 64
    width: int = 48
    """Of the first point layer; the others are multiples of it."""
    points: int = 256
    voters: int = 32
    """How many of the points vote during training."""
    model_points: int = 64
    symmetric_loss: Literal["nearest-point", "listed"] = "listed"
    """ADD-S, as the paper has it, or the least ADD over the symmetries, which has fewer false minima."""
    refine_from: float = 0.3
    """The share of the training after which the refiner learns too."""
    iterations: int = 3
    region_weight: float = 0.3
    """Of a `RegionHead` on the colour embeddings."""


FAST = DenseFusionConfig(Recipe(24, 128, 1e-3, schedule="linear", blur=0.0, muon=True))
PAPER = DenseFusionConfig(
    Recipe(8, 8, 2e-4, (0.9, 0.999), "hold-then-linear", epoch_frames=1800, epochs=200, blur=0.0),
    BackboneConfig(frozen_convolutions=0, rank=None),
    decoder_width=256,
    width=128,
    points=500,
    voters=500,
    model_points=500,
    symmetric_loss="nearest-point",
    iterations=2,
    region_weight=0.0,
)


def confidence_loss(distances: Tensor, confidences: Tensor) -> Tensor:
    """A voter pays for its error in proportion to its confidence, and for its doubt."""
    return (distances * confidences - CONFIDENCE_WEIGHT * confidences.clamp(min=1e-6).log()).mean()


class DenseFusion(Model[DenseFusionConfig]):
    kind = "densefusion"
    configs: ClassVar[dict[str, Config]] = {"fast": FAST, "paper": PAPER}
    unshipped = ("regions",)

    def __init__(self, config: DenseFusionConfig, names: Sequence[str]) -> None:
        super().__init__(config, names)
        self.backbone = ResNet(config.backbone)
        self.condition = nn.Embedding(len(names), config.decoder_width)
        self.decoder = Decoder(self.backbone.channels, config.decoder_width)
        self.embed = nn.Conv2d(config.decoder_width, _EMBEDDING, 1)
        self.voter = PoseVoter(_EMBEDDING, config.width, len(names))
        self.regions = RegionHead(_EMBEDDING, len(names)) if config.region_weight else None
        self.refiner = PoseVoter(_EMBEDDING, config.width, len(names))

    def forward(self, images: Tensor, cloud: Cloud, classes: Tensor) -> Tensor:
        """`T_camera_object` (batch, 4, 4), from simulated-looking crops on black."""
        colors = self._embeddings(images, cloud, classes)
        poses = most_confident(*self._votes(colors, cloud, classes, self.config.points))
        for _ in range(self.config.iterations):
            poses = self._refined(poses, colors, cloud, classes)
        return poses @ self._T_center_object(classes)

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        crops, cloud, classes, true = self._training_views(batch)
        colors = self._embeddings(crops.images * crops.masks, cloud, classes)
        votes, confidences = self._votes(colors, cloud, classes, self.config.voters)
        distances = self._distances(votes, true, classes)
        # In units of 10 cm, as Adam's epsilon and the gradient limit expect. The plain mean keeps doubters learning.
        terms = {"votes": 10 * confidence_loss(distances, confidences), "distance": 10 * distances.mean()}
        if self.regions is not None:
            features, seen = colors[:, :_REGION_POINTS].flatten(0, 1), cloud.points[:, :_REGION_POINTS].flatten(0, 1)
            poses, owners = (each.repeat_interleave(_REGION_POINTS, 0) for each in (true, classes))
            terms["regions"] = self.config.region_weight * self.regions.loss(features, seen, poses, owners, self.shapes)
        if progress >= self.config.refine_from:
            poses, errors = most_confident(votes, confidences), []
            for _ in range(2):
                poses = self._refined(poses.detach(), colors.detach(), cloud, classes)
                errors.append(self._distances(poses[:, None], true, classes).mean())
            terms["refined"] = 10 * torch.stack(errors).mean()
        return terms

    def picture(self, batch: Batch) -> np.ndarray:
        crops, cloud, classes, _ = self._training_views(batch)
        images = crops.images * crops.masks
        surfaces = transform(self(images, cloud, classes), self.shapes.surfaces[classes])
        u, v = crops.windows.from_frame(project(surfaces, batch.lenses)).round().long().clamp(0, CROP - 1).unbind(-1)
        dotted = images.clone()
        dotted[torch.arange(len(u), device=u.device)[:, None], :, v, u] = images.new_tensor([0, 1, 0])
        return as_picture(images, dotted)

    def _embeddings(self, images: Tensor, cloud: Cloud, classes: Tensor) -> Tensor:
        with fast_precision(images.device):
            maps = self.embed(self.decoder(self.backbone(images), self.condition(classes)))
        return F.grid_sample(maps.float(), cloud.places[:, None], align_corners=False)[:, :, 0].mT

    def _votes(self, colors: Tensor, cloud: Cloud, classes: Tensor, voters: int) -> tuple[Tensor, Tensor]:
        """Poses of the object's centre (batch, voters, 4, 4), and their confidences."""
        local = transform(torch.linalg.inv_ex(cloud.T_camera_view).inverse, cloud.points)
        votes, confidences = self.voter.each(colors, local, classes, voters)
        return cloud.T_camera_view[:, None] @ votes, confidences

    def _refined(self, poses: Tensor, colors: Tensor, cloud: Cloud, classes: Tensor) -> Tensor:
        local = (cloud.points - poses[:, None, :3, 3]) @ poses[:, :3, :3]
        return poses @ self.refiner.together(colors, local, classes)

    def _distances(self, poses: Tensor, true: Tensor, classes: Tensor) -> Tensor:
        points = self.shapes.surfaces[classes, : self.config.model_points]
        poses = poses @ self._T_center_object(classes)[:, None]
        if self.config.symmetric_loss == "nearest-point":
            return mean_distances(poses, true[:, None], points, self.shapes.symmetric[classes] > 0)
        return mean_distances(poses, true[:, None] @ self.shapes.symmetries[classes], points)

    def _T_center_object(self, classes: Tensor) -> Tensor:
        offsets = torch.eye(4, device=classes.device).repeat(len(classes), 1, 1)
        offsets[:, :3, 3] = -self.shapes.centers[classes]
        return offsets

    def _training_views(self, batch: Batch) -> tuple[Crops, Cloud, Tensor, Tensor]:
        slots = batch.choose_slots(0.3)
        crops = Crops.of_slots(batch, slots, self.shapes, turn=0.3)
        cloud = sample_cloud(batch.points_at(crops.windows.pixels()), crops, self.config.points)
        return crops, cloud, pick(batch.classes, slots).clamp(min=0), pick(batch.poses, slots)
