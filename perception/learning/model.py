"""What the training loop and the weights folder need from a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, Literal, Self, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from ...assets.objects import ObjectModel
from .pool import Batch
from .resnet import FoldedConv
from .shapes import Shapes


@dataclass(frozen=True)
class Recipe:
    batch_size: int = 8
    gpu_batch_size: int = 64
    learning_rate: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.99)
    schedule: Literal["cosine", "linear", "plateau", "hold-then-linear"] = "cosine"
    """`plateau` divides by ten when the loss has not fallen for two epochs."""
    epoch_frames: int = 50_000
    epochs: int | None = None
    """Ends training before the time budget does."""
    blur: float = 1.0
    """The share of frames that get a chance of Table 1's blurs."""
    muon: bool = False
    """Train the hidden layers with Muon, which needs fewer samples than Adam does."""


@dataclass(frozen=True)
class Config:
    """A card that lacks a setting gets the default here or in a subclass, so a default must never change."""

    recipe: Recipe = Recipe()


C = TypeVar("C", bound=Config)


class Model(nn.Module, ABC, Generic[C]):
    kind: ClassVar[str]
    """Names its files in a weights folder."""
    configs: ClassVar[dict[str, Config]]
    """`fast` and `paper`."""
    unshipped: ClassVar[tuple[str, ...]] = ()
    """Submodules that only training needs."""

    def __init__(self, config: C, names: Sequence[str]) -> None:
        super().__init__()
        self.config = config
        self.names = list(names)
        self.shapes = Shapes(len(names))

    def measure(self, objects: Sequence[ObjectModel]) -> None:
        """Take from the meshes what the losses need."""
        self.shapes.measure(objects)

    @abstractmethod
    def losses(self, batch: Batch, progress: float) -> dict[str, Tensor]:
        """Weighted terms whose sum is minimised. `progress` runs from 0 to 1."""

    @abstractmethod
    def picture(self, batch: Batch) -> np.ndarray:
        """What the network makes of a few training frames."""

    def frozen(self) -> Self:
        """Ready for inference on the CPU, and no longer trainable."""
        self.eval().requires_grad_(False)
        for module in self.modules():
            if isinstance(module, FoldedConv):
                module.merge()
        for tensor in (*self.parameters(), *self.buffers()):
            if tensor.ndim == 4:
                tensor.data = tensor.data.contiguous(memory_format=torch.channels_last)
        return self


def is_hidden_matrix(tensor: Tensor) -> bool:
    """A wide layer's weights, as against biases, embeddings, geometry, and layers with few inputs or outputs."""
    return tensor.ndim in (2, 4) and min(tensor.shape[:2]) >= 48


def fast_precision(device: torch.device) -> torch.autocast:
    """bf16 where the hardware has it; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
