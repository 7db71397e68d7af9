"""ImageNet ResNets from the model hub, with batch normalisation frozen and folded into the convolutions."""

from dataclasses import dataclass
from functools import cache

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.errors import GraspGymError

_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class BackboneConfig:
    name: str = "timm/resnet18.a1_in1k"
    """A hub repository with torchvision's layer names, or a local safetensors file."""
    frozen_convolutions: int = 5
    rank: int | None = 16
    """The others learn a correction of this rank, which is all that is stored. None trains them in full."""
    stages: int = 4
    pace: float | None = None
    """Makes a full correction relative to each filter's own size, and this much slower to learn than the heads."""


@cache
def pretrained_tensors(name: str) -> dict[str, Tensor]:
    if name.endswith(".safetensors"):
        return load_file(name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(name, "model.safetensors")
    try:
        return load_file(cached if isinstance(cached, str) else hf_hub_download(name, "model.safetensors"))
    except Exception as error:  # The hub's client has no common base for network and repository errors.
        raise GraspGymError(f"Can't download the backbone {name} from huggingface.co: {error}") from error


class FoldedConv(nn.Module):
    base: Tensor
    base_bias: Tensor
    scale: Tensor

    def __init__(self, tensors: dict[str, Tensor], conv: str, norm: str, stride: int) -> None:
        super().__init__()
        gamma, beta, mean, variance = (
            tensors[f"{norm}.{part}"].float() for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gamma / (variance + 1e-5).sqrt()
        # Not persistent: these come from the hub, and are never stored with our weights.
        self.register_buffer("base", tensors[f"{conv}.weight"].float() * gain[:, None, None, None], persistent=False)
        self.register_buffer("base_bias", beta - mean * gain, persistent=False)
        self.stride = stride
        self.correction = nn.ParameterList()

    def unfreeze(self, rank: int | None, pace: float | None) -> None:
        outputs, inputs = len(self.base), self.base[0].numel()
        if rank is None and pace:
            self.register_buffer("scale", pace * self.base.flatten(1).norm(dim=1, keepdim=True), persistent=False)
            self.correction.extend([torch.zeros(outputs, inputs), torch.zeros(outputs), torch.zeros(outputs)])
        elif rank is None:
            self.correction.append(torch.zeros(outputs, inputs))
        else:
            factors = torch.zeros(outputs, rank), torch.randn(rank, inputs) / inputs**0.5
            self.correction.extend([*factors, torch.zeros(outputs), torch.zeros(outputs)])

    def merge(self) -> None:
        """Fold the correction in for good, so that inference pays nothing for it."""
        self.base, self.base_bias = (tensor.detach() for tensor in self._corrected())
        self.correction = nn.ParameterList()

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, *self._corrected(), self.stride, self.base.shape[-1] // 2)

    def _corrected(self) -> tuple[Tensor, Tensor]:
        match list(self.correction):
            case [full]:
                return self.base + full.view(self.base.shape), self.base_bias
            case [*factors, gain, shift]:
                change = factors[0] @ factors[1] if len(factors) == 2 else factors[0] * self.scale
                weight = (self.base + change.view(self.base.shape)) * (1 + gain[:, None, None, None])
                return weight, self.base_bias + shift
        return self.base, self.base_bias


class Block(nn.Module):
    def __init__(self, tensors: dict[str, Tensor], prefix: str, stride: int) -> None:
        super().__init__()
        strides = (1, stride, 1) if f"{prefix}.conv3.weight" in tensors else (stride, 1)
        self.convs = nn.ModuleList(
            FoldedConv(tensors, f"{prefix}.conv{i}", f"{prefix}.bn{i}", step) for i, step in enumerate(strides, 1)
        )
        self.shortcut = nn.Identity()
        if f"{prefix}.downsample.0.weight" in tensors:
            self.shortcut = FoldedConv(tensors, f"{prefix}.downsample.0", f"{prefix}.downsample.1", stride)

    def forward(self, x: Tensor) -> Tensor:
        *inner, last = self.convs
        y = x
        for conv in inner:
            y = conv(y).relu_()
        return last(y).add_(self.shortcut(x)).relu_()


class ResNet(nn.Module):
    """RGB from 0 to 1 → C2, C3, … at strides 4, 8, …"""

    mean: Tensor
    std: Tensor

    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        tensors = pretrained_tensors(config.name)
        self.stem = FoldedConv(tensors, "conv1", "bn1", 2)
        self.stages = nn.ModuleList()
        self.channels: list[int] = []
        for stage in range(1, config.stages + 1):
            count = len({name.split(".")[1] for name in tensors if name.startswith(f"layer{stage}.")})
            blocks = [Block(tensors, f"layer{stage}.{i}", 2 if stage > 1 and i == 0 else 1) for i in range(count)]
            self.stages.append(nn.Sequential(*blocks))
            self.channels.append(len(blocks[-1].convs[-1].get_buffer("base")))
        for conv in [module for module in self.modules() if isinstance(module, FoldedConv)][
            config.frozen_convolutions :
        ]:
            conv.unfreeze(config.rank, config.pace)
        self.register_buffer("mean", torch.tensor(_IMAGENET_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("std", torch.tensor(_IMAGENET_STD).view(3, 1, 1), persistent=False)

    def forward(self, images: Tensor) -> list[Tensor]:
        x = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        x = F.max_pool2d(self.stem(x), 3, 2, 1).relu_()
        return [x := stage(x) for stage in self.stages]
