"""The real-to-sim translator and its losses. Networks see images from −1 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..learning.model import Config, Model, Recipe, fast_precision
from ..learning.pool import Batch
from ..learning.views import as_picture
from .crops import Crops

ADVERSARIAL_WEIGHT, CYCLE_WEIGHT, CONTENT_WEIGHT, MAPPING_WEIGHT = 1.0, 10.0, 25.0, 5.0
CONTENT_THRESHOLD = 0.8
"""The content loss starts once the weighted cycle loss of each direction, on average, is under this."""

Method = Literal["pixel-da", "cyclegan", "ccm"]


@dataclass(frozen=True)
class TranslatorConfig(Config):
    recipe: Recipe = Recipe(4, 32, 5e-4, (0.5, 0.999), "hold-then-linear", blur=0.0)
    method: Method = "ccm"
    width: int = 16
    blocks: int = 3
    discriminator_width: int = 32
    masked: bool = True
    """Black out the background with the segmenter's mask, so that the generator need not learn to."""


PAPER = TranslatorConfig(
    Recipe(1, 1, 2e-4, (0.5, 0.999), "hold-then-linear", epoch_frames=1800, epochs=200, blur=0.0),
    width=64,
    blocks=6,
    discriminator_width=64,
    masked=False,
)


def adversarial_loss(logits: Tensor, genuine: bool) -> Tensor:
    """−log D for genuine samples and −log(1 − D) for others (equation 2)."""
    return F.softplus(-logits.float() if genuine else logits.float()).mean()


def content_loss(before: Tensor, after: Tensor, masks: Tensor) -> Tensor:
    """Masked pairwise MSE (equations 5 and 6): the variance, inside the mask, of each channel's change."""
    change, count = (before - after) * masks, masks.sum((-2, -1)).clamp(min=1)
    return (change.square().sum((-2, -1)) / count - (change.sum((-2, -1)) / count).square()).mean()


def _cinr(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, slope: float = 0.0) -> nn.Sequential:
    """Convolution, instance normalisation, ReLU."""
    conv = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(conv, nn.GroupNorm(outputs, outputs), nn.LeakyReLU(slope))


class Generator(nn.Module):
    def __init__(self, width: int, blocks: int) -> None:
        super().__init__()
        deep = 4 * width
        self.entry = _cinr(3, width, 7)
        self.down = nn.Sequential(_cinr(width, 2 * width, stride=2), _cinr(2 * width, deep, stride=2))
        self.blocks = nn.ModuleList(
            nn.Sequential(_cinr(deep, deep), *list(_cinr(deep, deep))[:2]) for _ in range(blocks)
        )
        self.up = nn.Sequential(
            nn.Upsample(scale_factor=2), _cinr(deep, 2 * width), nn.Upsample(scale_factor=2), _cinr(2 * width, width)
        )
        # The image itself goes in again, so that detail and plain colour mixing need no learning.
        self.exit = nn.Sequential(
            nn.Conv2d(width + 3, width, 3, padding=1), nn.ReLU(), nn.Conv2d(width, 3, 3, padding=1)
        )

    def forward(self, images: Tensor) -> Tensor:
        with fast_precision(images.device):
            entry = self.entry(images)
            x = self.down(entry)
            for block in self.blocks:
                x = x + block(x)
            change = self.exit(torch.cat([self.up(x) + entry, images], 1))
        return torch.tanh(torch.atanh(0.98 * images) + change.float())


class Discriminator(nn.Sequential):
    """Judges each patch."""

    def __init__(self, width: int) -> None:
        layers = [_cinr(width << level, width << level + 1, 4, 2, slope=0.2) for level in range(2)]
        super().__init__(nn.Conv2d(3, width, 4, 2, 1), nn.LeakyReLU(0.2), *layers, nn.Conv2d(4 * width, 1, 4))

    def forward(self, input: Tensor) -> Tensor:
        with fast_precision(input.device):
            return super().forward(input)


class Translator(Model[TranslatorConfig]):
    kind = "translator"
    configs: ClassVar[dict[str, Config]] = {"fast": TranslatorConfig(), "paper": PAPER}
    unshipped = ("to_real", "judges", "cycle_level")

    photographs: Tensor
    cycle_level: Tensor

    def __init__(self, config: TranslatorConfig, names: Sequence[str]) -> None:
        super().__init__(config, names)
        self.to_sim, self.to_real = (Generator(config.width, config.blocks) for _ in range(2))
        self.judges = nn.ModuleList(Discriminator(config.discriminator_width) for _ in range(2))
        self.register_buffer("cycle_level", torch.tensor(2 * CONTENT_THRESHOLD))

    def learn_from(self, images: Tensor, masks: Tensor) -> None:
        """Set the unlabelled real crops and their segmenter's masks."""
        self.register_buffer("photographs", (255 * torch.cat([images, masks], 1)).round().byte(), persistent=False)

    def forward(self, images: Tensor, masks: Tensor) -> Tensor:
        """Real crops to simulated ones, both from 0 to 1."""
        return (self._generate(self.to_sim, self._signed(images, masks), masks) + 1) / 2

    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        real, sim = self._domains(batch)
        directions = [(self.to_sim, self.to_real, self.judges[0], real, sim)]
        if self.config.method != "pixel-da":
            directions.append((self.to_real, self.to_sim, self.judges[1], sim, real))
        per_direction = [self._direction_losses(*direction) for direction in directions]
        terms = {name: torch.stack([each[name] for each in per_direction]).sum() for name in per_direction[0]}
        if "content" in terms:
            # The level only falls, so that the content loss, once on, stays on.
            self.cycle_level.copy_(self.cycle_level.minimum(self.cycle_level.lerp(terms["cycle"].detach() / 2, 0.05)))
            terms["content"] = terms["content"] * (self.cycle_level < CONTENT_THRESHOLD)
        return terms

    def picture(self, batch: Batch) -> np.ndarray:
        (real, real_masks), (sim, sim_masks) = self._domains(batch)
        rows = real, self._generate(self.to_sim, real, real_masks), sim, self._generate(self.to_real, sim, sim_masks)
        return as_picture(*((row + 1) / 2 for row in rows))

    def _direction_losses(
        self, there: Generator, back: Generator, judge: nn.Module, source: Sequence[Tensor], target: Sequence[Tensor]
    ) -> dict[str, Tensor]:
        (images, masks), (genuine, genuine_masks) = source, target
        made = self._generate(there, images, masks)
        # One backward pass serves both players: each term reaches only its own player's parameters.
        fooling = adversarial_loss(judge.requires_grad_(False)(made), genuine=True)
        judge.requires_grad_(True)
        judging = (adversarial_loss(judge(genuine), True) + adversarial_loss(judge(made.detach()), False)) / 2
        terms = {"adversarial": ADVERSARIAL_WEIGHT * fooling, "discriminator": judging}
        if self.config.method != "pixel-da":
            terms["cycle"] = CYCLE_WEIGHT * F.l1_loss(self._generate(back, made, masks), images)
        if self.config.method == "ccm":
            terms["content"] = CONTENT_WEIGHT * content_loss((images + 1) / 2, (made + 1) / 2, masks)
            terms["mapping"] = MAPPING_WEIGHT * F.l1_loss(self._generate(there, genuine, genuine_masks), genuine)
        return terms

    def _domains(self, batch: Batch) -> tuple[tuple[Tensor, Tensor], tuple[Tensor, Tensor]]:
        sim = Crops.of_slots(batch, batch.choose_slots(0.7), self.shapes, turn=0)
        drawn = self.photographs[torch.randint_like(batch.which, len(self.photographs))] / 255
        real, masks = drawn.rot90(int(torch.randint(4, ())), (2, 3)).split([3, 1], 1)
        return (self._signed(real, masks), masks), (2 * sim.images * sim.masks - 1, sim.masks)

    def _signed(self, images: Tensor, masks: Tensor) -> Tensor:
        return 2 * (images * masks if self.config.masked else images) - 1

    def _generate(self, generator: Generator, images: Tensor, masks: Tensor) -> Tensor:
        made = generator(images)
        return (made + 1) * masks - 1 if self.config.masked else made
