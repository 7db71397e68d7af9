"""Feature aggregation over C3 to C5, and the heads that read its levels."""

import math
from collections.abc import Sequence
from typing import Literal

from torch import Tensor, nn
from torch.nn import functional as F

Aggregation = Literal["none", "fpn", "pfpn"]
_NODE_COUNTS = {"none": 0, "fpn": 3, "pfpn": 6}


def conv_block(inputs: int, outputs: int, normalised: bool, kernel: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=not normalised)
    nn.init.kaiming_normal_(conv.weight, nonlinearity="relu")
    return nn.Sequential(conv, *([nn.BatchNorm2d(outputs)] if normalised else []), nn.ReLU(inplace=True))


def upsampled(coarse: Tensor, like: Tensor) -> Tensor:
    # Autocast would otherwise widen the result to float32.
    return F.interpolate(coarse, like.shape[-2:]).to(like.dtype)


class Pyramid(nn.Module):
    """C3, C4, C5 → P3, P4, P5. In PyraPose's PFPN every node adds two inputs, then convolves them."""

    def __init__(self, channels: Sequence[int], width: int, aggregation: Aggregation, normalised: bool) -> None:
        super().__init__()
        self.aggregation = aggregation
        self.laterals = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in channels)
        self.nodes = nn.ModuleList(conv_block(width, width, normalised) for _ in range(_NODE_COUNTS[aggregation]))

    def forward(self, features: Sequence[Tensor]) -> list[Tensor]:
        c3, c4, c5 = (lateral(feature) for lateral, feature in zip(self.laterals, features, strict=True))
        node = self.nodes
        if self.aggregation == "none":
            return [c3, c4, c5]
        if self.aggregation == "fpn":
            top_down = c4 + upsampled(c5, c4)
            return [node[0](c3 + upsampled(top_down, c3)), node[1](top_down), node[2](c5)]
        mid3, mid4 = node[0](c3 + upsampled(c4, c3)), node[1](c4 + upsampled(c5, c4))
        every_level = node[2](mid4 + F.max_pool2d(mid3, 2, ceil_mode=True))
        return [node[3](mid3 + c3), node[4](every_level + c4), node[5](c5 + F.max_pool2d(mid4, 2, ceil_mode=True))]


class Head(nn.Sequential):
    """`depth` 3×3 convolutions with ReLU, then a linear one. A classifier starts out at probability `prior`."""

    def __init__(self, inputs: int, width: int, depth: int, outputs: int, prior: float = 0.5) -> None:
        last = nn.Conv2d(width if depth else inputs, outputs, 3, padding=1)
        nn.init.normal_(last.weight, std=0.003)
        nn.init.constant_(last.get_parameter("bias"), math.log(prior / (1 - prior)))
        super().__init__(*(conv_block(width if i else inputs, width, False) for i in range(depth)), last)


class Decoder(nn.Module):
    """C2, C3, … → one map at C2's stride, merged from the top down."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(conv_block(inputs, width, True, kernel=1) for inputs in channels)
        self.nodes = nn.ModuleList(conv_block(width, width, True) for _ in channels)

    def forward(self, features: Sequence[Tensor], condition: Tensor) -> Tensor:
        """`condition` (batch, width) is added at every level; it tells the network which object is meant."""
        x = None
        for lateral, node, feature in reversed(list(zip(self.laterals, self.nodes, features, strict=True))):
            level = lateral(feature)
            level = level + condition[..., None, None].to(level.dtype)
            x = node(level if x is None else level + upsampled(x, level))
        assert x is not None
        return x
