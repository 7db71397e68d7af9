"""A close look at the place where an object may be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...assets.objects import ObjectModel
from ...core.camera import Intrinsics
from ...core.pose import Pose
from ..learning.views import Windows
from ..pyrapose.network import PyraPose
from .fitting import Matches
from .network import MARGIN, Refiner

Glance = tuple[float, float]
"""A crop's zoom and turn."""

_SURFACE_WORTH = 25
_FEWEST_MATCHES = 12
_MOST_MATCHES = 300


@dataclass(frozen=True, eq=False)
class Sight:
    camera: Intrinsics
    """Of the maps below: a small square of the frame, around the object. Matches are in its pixels too."""
    shown: np.ndarray
    """Logits for whether the object is what shows; NaN outside the frame."""
    hiding: np.ndarray
    """Logits for whether what shows beside the object is in front of it."""
    views: list[Matches]
    """One for each crop that showed the object."""


@torch.inference_mode()
def look_at(
    network: PyraPose | Refiner,
    image: Tensor,
    intrinsics: Intrinsics,
    model: ObjectModel,
    name: str,
    T_camera_object: Pose,
    glances: Sequence[Glance],
    cells: int,
) -> Sight:
    """Maps of `cells` × `cells`. Several crops average the network's errors."""
    outline = intrinsics.project(T_camera_object.apply(model.mesh.hull_vertices))
    side = max(round(MARGIN * np.ptp(outline, axis=0).max()), 8)
    left, top = (outline.min(0) + outline.max(0) - side + 1) / 2
    camera = intrinsics.cropped(left, top, side, side).resized(cells, cells)
    centers = torch.tensor([left + (side - 1) / 2, top + (side - 1) / 2]).float().repeat(len(glances), 1)
    zooms, turns = torch.tensor(glances).T
    crops = Windows(centers, side * zooms, turns, network.crop_size(side, intrinsics.fx))
    grid = Windows(centers, torch.full_like(zooms, side), 0 * turns, cells)
    pixels = grid.to_frame(grid.cells(1)[None])
    surface = network.look(crops.cut(image), torch.full((len(glances),), network.names.index(name)))(
        crops.from_frame(pixels)
    )

    in_frame = ((pixels[0] >= 0) & (pixels[0] <= torch.tensor([intrinsics.width, intrinsics.height]) - 1)).all(-1)
    shown = surface.logits.mean(0).where(in_frame, torch.nan)
    views = []
    for logits, points, spreads in zip(surface.logits, surface.points, surface.spreads, strict=True):
        if len(own := ((logits > 0) & (shown > 0)).nonzero()[:, 0]) >= _FEWEST_MATCHES:
            own = own[torch.linspace(0, len(own) - 1, min(len(own), _MOST_MATCHES)).long()]
            cell, point, spread = (part[own].double().numpy() for part in (grid.cells(1), points, spreads))
            views.append(Matches.of_points(cell, point, spread, _SURFACE_WORTH / len(glances)))
    return Sight(camera, shown.view(cells, cells).numpy(), surface.hiding.mean(0).view(cells, cells).numpy(), views)
