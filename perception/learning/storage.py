"""Weights and checkpoints on disk. Both are safetensors, so loading runs no code."""

import json
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import TypeAdapter, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor
from torch.nn import functional as F

from ...assets.objects import Catalogue
from ...assets.weights import FORMAT_VERSION, Card, Weights, find_weights
from ...core.errors import InputError
from ...core.files import write_atomically
from .model import Config, Model, is_hidden_matrix

M = TypeVar("M", bound=Model)

_STEPS = ":steps"
_LAYER_STEPS, _CORRECTION_STEPS = 8, 3
"""In one deviation. Finer steps change no score, and don't compress. A correction is small beside what it corrects."""


def save_weights(model: Model, card: Card, folder: Path) -> None:
    """The trained layers: wide ones as bytes with a step for each row, and other matrices in half precision."""
    tensors = {}
    for name, tensor in model.state_dict().items():
        if name.startswith(model.unshipped):
            continue
        if is_hidden_matrix(tensor):
            tensors[name], tensors[name + _STEPS] = _as_bytes(
                tensor, _CORRECTION_STEPS if "correction" in name else _LAYER_STEPS
            )
        else:
            tensors[name] = tensor.half() if tensor.ndim > 1 and "shapes." not in name else tensor
    _write(folder / f"{model.kind}.safetensors", tensors, {})
    card.write(folder / f"{model.kind}.json")


def load_model(network: type[M], weights: Weights) -> M:
    """The network as its card describes it. Call `frozen` on it for inference."""
    try:
        model = network(stored_config(network, weights.card.config), weights.names)
        missing, unexpected = model.load_state_dict(_read(weights.path)[0], strict=False)
    except (ValidationError, RuntimeError) as error:
        raise InputError(f"The weights {weights.path} do not fit their card: {error}") from error
    if wrong := unexpected + [name for name in missing if not name.startswith(model.unshipped)]:
        raise InputError(f"The weights {weights.path} do not fit their card, starting at {wrong[0]}.")
    return model


def stored_config(network: type[Model], settings: dict[str, Any]) -> Config:
    """A setting that is newer than the card takes its class's default, which is how networks were before it."""
    return TypeAdapter(type(network.configs["fast"])).validate_python(settings)


def load_frozen(network: type[M], objects: Catalogue, folder: Path | None) -> M:
    """For inference: the weights in `folder`, or else the shipped ones, which must know all of `objects`."""
    return load_model(network, find_weights(network.kind, objects, folder)).frozen()


def save_checkpoint(path: Path, model: Model, moments: dict[int, dict[str, Tensor]], state: dict[str, Any]) -> None:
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


def _as_bytes(matrix: Tensor, steps_in_a_deviation: int) -> tuple[Tensor, Tensor]:
    row = tuple(range(1, matrix.ndim))
    deviations = matrix.square().mean(row, keepdim=True).sqrt()
    steps = (deviations / steps_in_a_deviation).maximum(matrix.abs().amax(row, keepdim=True) / 127).clamp(min=1e-12)
    return (matrix / steps).round().to(torch.int8), steps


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
    if (version := state.pop("format_version")) > FORMAT_VERSION:
        raise InputError(f"{path} is of a newer weights format. Upgrade graspgym.")
    for name in [name.removesuffix(_STEPS) for name in tensors if name.endswith(_STEPS)]:
        tensors[name] = tensors[name] * tensors.pop(name + _STEPS)
    return _from_format_1(path.name.split(".")[0], tensors) if version == 1 else tensors, state


def _from_format_1(kind: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Two networks had other layers then. Their optimisers' moments are by position, so they start afresh."""
    if kind not in ("pyrapose", "refiner"):
        return tensors
    kept = {}
    for key, tensor in tensors.items():
        folder, slash, name = key.rpartition("/")
        if name == "output":
            # The column added says that nothing beside the object hides it.
            tensor = F.pad(tensor, (0, 1))
            tensor[:, 0, -1] = -4
        if not folder.startswith("optimizer") and not name.startswith("regions."):
            kept[folder + slash + ("readout." if name in ("output", "regions") else "") + name] = tensor
    return kept
