"""Adam, with Muon (Jordan et al. 2024) for the hidden layers' matrices where a recipe asks for it."""

import torch
from torch import Tensor, nn

from .model import Recipe, fast_precision, is_hidden_matrix

_GRADIENT_LIMIT = 5.0
_MOMENTUM, _DECAY = 0.9, 0.05
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_ADAMS_STEP = 0.2
"""Its usual root mean square. With steps of that size, Muon can share its learning rate."""


class Optimizer:
    """torch's own Muon takes no convolutions, and works in bf16 even where that is emulated, eight times slower."""

    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._rate = recipe.learning_rate
        self._hidden = [each for each in self.parameters if recipe.muon and is_hidden_matrix(each)]
        self._others = [each for each in self.parameters if not (recipe.muon and is_hidden_matrix(each))]
        self._adam = torch.optim.Adam(self._others, self._rate, recipe.betas, fused=True)
        self._momenta = [torch.zeros_like(each).flatten(1) for each in self._hidden]

    @torch.no_grad()
    def step(self, rate_factor: float) -> None:
        """Follow the gradients, and clear them."""
        torch.nn.utils.clip_grad_norm_(self.parameters, _GRADIENT_LIMIT)
        self._adam.param_groups[0]["lr"] = rate = self._rate * rate_factor
        self._adam.step()
        for parameter, momentum in zip(self._hidden, self._momenta, strict=True):
            if parameter.grad is not None:
                gradient = parameter.grad.flatten(1)
                direction = orthogonalised(gradient.lerp(momentum.lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM))
                size = rate * _ADAMS_STEP * max(gradient.shape) ** 0.5
                parameter.mul_(1 - rate * _DECAY).sub_(direction.reshape(parameter.shape), alpha=size)
        for parameter in self.parameters:
            parameter.grad = None

    def moments(self) -> dict[int, dict[str, Tensor]]:
        """What a checkpoint must keep, by a number for each parameter."""
        muons = enumerate(self._momenta, len(self._others))
        return self._adam.state_dict()["state"] | {index: {"momentum_buffer": each} for index, each in muons}

    def restore(self, moments: dict[int, dict[str, Tensor]]) -> None:
        adams = {index: state for index, state in moments.items() if index < len(self._others)}
        self._adam.load_state_dict(self._adam.state_dict() | {"state": adams})
        for index, momentum in enumerate(self._momenta, len(self._others)):
            momentum.copy_(moments[index]["momentum_buffer"])


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    x = matrix / matrix.norm().clamp(min=1e-7)
    with fast_precision(matrix.device):
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
