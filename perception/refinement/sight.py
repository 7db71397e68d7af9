"""A close look at the place where an object may be."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from ...core.camera import Intrinsics
from ...core.frame import Frame
from ..learning.views import Windows, image_of
from ..pyrapose.network import PyraPose
from .fitting import Matches
from .network import Refiner

_SURFACE_WORTH = 25
_FEWEST_MATCHES, _MOST_MATCHES = 12, 120


@dataclass(frozen=True)
class Look:
    margin: float
    """The sight's side, in longer sides of the object's box."""
    cells: int
    glances: Sequence[tuple[float, float]]
    """Each crop's zoom and turn. Several average the network's errors."""


@dataclass(frozen=True, eq=False)
class Sight:
    name: str
    frame: Frame
    colors: np.ndarray
    """The frame's, from 0 to 1."""
    camera: Intrinsics
    """Of the maps below: a small square of the frame, around the object. Matches are in its pixels too."""
    shown: np.ndarray
    """Logits for whether the object is what shows; NaN outside the frame."""
    hiding: np.ndarray
    """Logits for whether what shows beside the object is in front of it."""
    views: list[Matches]
    """One for each crop that showed the object."""

    @property
    def shown_pixels(self) -> np.ndarray:
        """In the frame, of the largest patch that shows."""
        _, patches = cv2.connectedComponents((self.shown > 1).view(np.uint8))
        largest = patches == 1 + np.bincount(patches.ravel(), minlength=2)[1:].argmax()
        return self.frame.intrinsics.project(self.camera.rays(np.argwhere(largest)[:, ::-1]))


class Looker:
    def __init__(self, network: PyraPose | Refiner, frame: Frame) -> None:
        self._network, self._frame, self._image = network, frame, image_of(frame)

    @torch.inference_mode()
    def look(self, name: str, around: np.ndarray, look: Look) -> Sight:
        """For the object that the pixels `around` (n, 2) bound."""
        network, intrinsics, cells = self._network, self._frame.intrinsics, look.cells
        side = max(round(look.margin * np.ptp(around, axis=0).max()), 8)
        middle = (around.min(0) + around.max(0)) / 2
        zooms, turns = torch.tensor(look.glances).T
        centers = torch.tensor(middle).float().repeat(len(zooms), 1)
        crops = Windows(centers, side * zooms, turns, network.crop_size(side, intrinsics.fx))
        grid = Windows(centers, torch.full_like(zooms, side), 0 * turns, cells)
        pixels, classes = grid.to_frame(grid.cells(1)[None]), torch.full((len(zooms),), network.names.index(name))
        surface = network.look(crops.cut(self._image), classes)(crops.from_frame(pixels))

        in_frame = ((pixels[0] >= 0) & (pixels[0] <= torch.tensor([intrinsics.width, intrinsics.height]) - 1)).all(-1)
        shown, hiding = surface.logits.mean(0).where(in_frame, torch.nan), surface.hiding.mean(0)
        views = [
            _matches((logits > 0) & (shown > 0), grid.cells(1), points, spreads, _SURFACE_WORTH / len(zooms))
            for logits, points, spreads in zip(surface.logits, surface.points, surface.spreads, strict=True)
        ]
        left, top = middle - (side - 1) / 2
        camera = intrinsics.cropped(left, top, side, side).resized(cells, cells)
        shown, hiding = (each.view(cells, cells).numpy() for each in (shown, hiding))
        views = [view for view in views if len(view) >= _FEWEST_MATCHES]
        return Sight(name, self._frame, self._image[0].permute(1, 2, 0).numpy(), camera, shown, hiding, views)


def _matches(shown: Tensor, cells: Tensor, points: Tensor, spreads: Tensor, worth: float) -> Matches:
    own = shown.nonzero()[:, 0]
    own = own[torch.linspace(0, len(own) - 1, min(len(own), _MOST_MATCHES)).long()]
    return Matches.of_points(*(part[own].double().numpy() for part in (cells, points, spreads)), worth=worth)
