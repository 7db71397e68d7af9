"""A weights folder holds `KIND.safetensors` and its card, `KIND.json`, for each trained network."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from ..core.errors import InputError
from ..core.files import write_atomically
from ..core.mesh import Mesh
from .objects import Catalogue, ObjectModel

FORMAT_VERSION = 2
SHIPPED = Path(__file__).parent / "shipped"
_SHAPE_TOLERANCE = 0.0006
_COLOR_TOLERANCE = 8


class Signature(BaseModel):
    """Recognises a mesh in its own frame, though it was saved again or its texture was resized."""

    source: str
    textured: bool
    shape: list[float]
    """The bounds and the surface's centroid, in metres."""
    colors: list[float]
    """Mean RGB over each side of the centre, along each axis."""

    @staticmethod
    @lru_cache(maxsize=32)
    def of(model: ObjectModel) -> "Signature":
        mesh = model.mesh
        areas = _vertex_areas(mesh)
        shape = np.vstack([mesh.bounds, np.average(mesh.vertices, 0, areas)])
        halves = np.hstack([mesh.vertices < mesh.center, mesh.vertices >= mesh.center]).T * areas
        colors = halves @ mesh.vertex_colors / halves.sum(axis=1, keepdims=True)
        return Signature(
            source=model.source,
            textured=mesh.texture is not None,
            shape=shape.round(5).ravel().tolist(),
            colors=colors.round().ravel().tolist(),
        )

    def matches(self, other: "Signature") -> bool:
        return (
            self.textured == other.textured
            and np.allclose(self.shape, other.shape, rtol=0, atol=_SHAPE_TOLERANCE)
            and np.allclose(self.colors, other.colors, rtol=0, atol=_COLOR_TOLERANCE)
        )


class Card(BaseModel):
    format_version: int = FORMAT_VERSION
    objects: dict[str, list[Signature]]
    """In the order of the network's classes, with every appearance that it was trained on."""
    config: dict[str, Any]
    data: dict[str, Any] = {}
    budget: list[dict[str, Any]] = []
    """One entry for each training that these weights have been through."""
    scores: dict[str, float] = {}

    def write(self, path: Path) -> None:
        write_atomically(path, self.model_dump_json(indent=1) + "\n")


@dataclass(frozen=True)
class Weights:
    path: Path
    card: Card
    names: list[str]
    """For each class, the catalogue's name for it, or "" if it is not in the catalogue."""


def read_card(path: Path) -> Card:
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} is of a newer weights format, {content['format_version']}. Upgrade graspgym.")
        return Card.model_validate(content)
    except (json.JSONDecodeError, UnicodeError, ValidationError, KeyError, TypeError) as error:
        raise InputError(f"The weights' card {path} is damaged: {error}") from error


def weights_in(folder: Path, kind: str) -> Weights:
    """With their own names for their objects. The folder may also be the name of shipped weights."""
    for path in (Path(folder, f"{kind}.json"), SHIPPED / folder / f"{kind}.json"):
        if path.exists():
            card = read_card(path)
            return Weights(path.with_suffix(".safetensors"), card, list(card.objects))
    raise InputError(f"{folder} has no {kind} weights ({kind}.json) to start from.")


def search_weights(kind: str, objects: Catalogue, folder: Path | None) -> Weights | None:
    """The weights in `folder`, or else the shipped ones, that know the most of `objects`; None if none knows any."""
    if folder is not None and not Path(folder).is_dir():
        raise InputError(f"The weights folder {folder} does not exist. `graspgym train` makes one.")
    cards = sorted(SHIPPED.glob(f"*/{kind}.json") if folder is None else Path(folder).glob(f"{kind}.json"))
    signatures = {name: Signature.of(model) for name, model in objects.items()} if cards else {}
    found = []
    for path in cards:
        card = read_card(path)
        names = [_name_for(trained, known, signatures) for trained, known in card.objects.items()]
        found.append(Weights(path.with_suffix(".safetensors"), card, names))
    return max(
        (weights for weights in found if any(weights.names)), key=lambda w: len(set(w.names) - {""}), default=None
    )


def find_weights(kind: str, objects: Catalogue, folder: Path | None) -> Weights:
    """Like `search_weights`, but the weights must know every object."""
    weights = search_weights(kind, objects, folder)
    unknown = [name for name in objects if weights is None or name not in weights.names]
    if weights is not None and not unknown:
        return weights
    raise missing_weights(kind, unknown, folder)


def missing_weights(kind: str, unknown: Iterable[str], folder: Path | None) -> InputError:
    if folder is None:
        cause = f"No shipped {kind} weights were trained on the meshes of {', '.join(unknown)}."
    elif (card := Path(folder, f"{kind}.json")).exists():
        trained = ", ".join(read_card(card).objects)
        cause = f"{card} was trained for other objects ({trained}), not the shape and colours of {', '.join(unknown)}."
    else:
        cause = f"{folder} has no {kind} weights ({card.name})."
    return InputError(f"{cause} Train some with `graspgym train all --objects ... --out DIR`, and pass --weights DIR.")


def _name_for(trained_name: str, known: Sequence[Signature], signatures: dict[str, Signature]) -> str:
    matching = [name for name, signature in signatures.items() if any(map(signature.matches, known))]
    return trained_name if trained_name in matching else next(iter(matching), "")


def _vertex_areas(mesh: Mesh) -> np.ndarray:
    areas = np.linalg.norm(mesh.area_vectors, axis=1)
    return np.bincount(mesh.faces.ravel(), np.repeat(areas, 3), len(mesh.vertices))
