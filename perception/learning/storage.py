"""Weights and checkpoints on disk. Both are safetensors, so loading runs no code."""

import json
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ...assets.objects import Catalogue
from ...assets.weights import FORMAT_VERSION, Card, Weights, find_weights
from ...core.errors import InputError
from ...core.files import write_atomically
from .model import Model

M = TypeVar("M", bound=Model)


def save_weights(model: Model, card: Card, folder: Path) -> None:
    """The trained layers, their matrices in half precision."""
    tensors = {
        name: (tensor.half() if tensor.ndim > 1 and "shapes." not in name else tensor)
        for name, tensor in model.state_dict().items()
        if not name.startswith(model.unshipped)
    }
    _write(folder / f"{model.kind}.safetensors", tensors, {})
    card.write(folder / f"{model.kind}.json")


def load_model(network: type[M], weights: Weights) -> M:
    """The network as its card describes it. Call `frozen` on it for inference."""
    try:
        config = TypeAdapter(type(network.configs["fast"])).validate_python(weights.card.config)
        model = network(config, weights.names)
        missing, unexpected = model.load_state_dict(_read(weights.path)[0], strict=False)
    except (ValidationError, RuntimeError) as error:
        raise InputError(f"The weights {weights.path} do not fit their card: {error}") from error
    if wrong := unexpected + [name for name in missing if not name.startswith(model.unshipped)]:
        raise InputError(f"The weights {weights.path} do not fit their card, starting at {wrong[0]}.")
    return model


def load_frozen(network: type[M], objects: Catalogue, folder: Path | None) -> M:
    """For inference: the weights in `folder`, or else the shipped ones, which must know all of `objects`."""
    return load_model(network, find_weights(network.kind, objects, folder)).frozen()


def save_checkpoint(path: Path, model: Model, optimizer: torch.optim.Optimizer, state: dict[str, Any]) -> None:
    moments = optimizer.state_dict()["state"]
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    tensors |= {f"optimizer/{index}/{name}": value for index in moments for name, value in moments[index].items()}
    _write(path, tensors, state)


def read_checkpoint(path: Path) -> tuple[dict[str, Tensor], dict[int, dict[str, Tensor]], dict[str, Any]]:
    """The model's tensors, the optimiser's moments, and the loop's state."""
    tensors, state = _read(path)
    parameters, moments = {}, {}
    for key, tensor in tensors.items():
        match key.split("/"):
            case ["model", name]:
                parameters[name] = tensor
            case ["optimizer", index, name]:
                moments.setdefault(int(index), {})[name] = tensor
    return parameters, moments, state


def _write(path: Path, tensors: dict[str, Tensor], state: dict[str, Any]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_atomically(path, save(plain, {"graspgym": json.dumps({"format_version": FORMAT_VERSION, **state})}))


def _read(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            state = json.loads((file.metadata() or {})["graspgym"])
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path} is missing or damaged ({error}). Restore it, or delete it and train again."
        ) from error
    if state.pop("format_version") > FORMAT_VERSION:
        raise InputError(f"{path} is of a newer weights format. Upgrade graspgym.")
    return tensors, state
