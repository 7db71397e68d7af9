"""The geometry that networks need of their objects."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from torch import Tensor, nn

from ...assets.objects import ObjectModel
from ...assets.symmetry import symmetries_of
from ...core.cloud import farthest_first

UNIT_CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
BOX_EDGES = [(a, b) for a in range(8) for b in range(a) if (a ^ b).bit_count() == 1]
_TURNS = 36
_SURFACE_POINTS = 500


def box_corners(model: ObjectModel) -> np.ndarray:
    return model.mesh.center + UNIT_CORNERS * model.mesh.extents


class Shapes(nn.Module):
    """One row for each class, in metres in the objects' own frames. A module, so that it follows its network."""

    centers: Tensor
    diameters: Tensor
    extents: Tensor
    corners: Tensor
    outlines: Tensor
    """The extreme points in 96 directions, whose projection bounds the silhouette."""
    surfaces: Tensor
    """Spread out in order, so that any first few cover the object."""
    symmetries: Tensor
    """(classes, most, 4, 4), padded by repetition."""
    symmetric: Tensor

    def __init__(self, count: int) -> None:
        super().__init__()
        self.register_buffer("centers", torch.zeros(count, 3))
        self.register_buffer("diameters", torch.ones(count))

    def measure(self, models: Sequence[ObjectModel]) -> None:
        """Fill in every table for training. Only centres and diameters are stored with the weights."""
        rng = np.random.default_rng(0)
        directions = rng.normal(size=(3, 96))
        symmetries = [symmetries_of(model).matrices(_TURNS) for model in models]
        most = max(map(len, symmetries))
        meshes = [model.mesh for model in models]
        samples = [mesh.sample(_SURFACE_POINTS, rng).points for mesh in meshes]
        tables = {
            "centers": [mesh.center for mesh in meshes],
            "diameters": [mesh.diameter for mesh in meshes],
            "extents": [mesh.extents for mesh in meshes],
            "corners": [box_corners(model) for model in models],
            "outlines": [
                mesh.hull_vertices[(mesh.hull_vertices / mesh.extents @ directions).argmax(0)] for mesh in meshes
            ],
            "surfaces": [points[farthest_first(points, len(points))] for points in samples],
            "symmetries": [np.resize(matrices, (most, 4, 4)) for matrices in symmetries],
            "symmetric": [len(matrices) > 1 for matrices in symmetries],
        }
        for name, rows in tables.items():
            self.register_buffer(
                name, torch.tensor(np.array(rows), dtype=torch.float32), name in ("centers", "diameters")
            )


def transform(poses: Tensor, points: Tensor) -> Tensor:
    """Matrices (..., 3 or 4, 4) applied to points (..., n, 3)."""
    return points @ poses[..., :3, :3].mT + poses[..., None, :3, 3]


def project(points: Tensor, lenses: Tensor) -> Tensor:
    """Camera-frame points (batch, ..., 3) through `lenses` (batch, 4)."""
    lenses = lenses.view(-1, *[1] * (points.ndim - 2), 4)
    return points[..., :2] / points[..., 2:].clamp(min=0.02) * lenses[..., :2] + lenses[..., 2:]
