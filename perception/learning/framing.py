"""Bringing a frame to the scale that a network was trained at."""

import cv2
import torch
from torch import Tensor
from torch.nn import functional as F

from ...core.frame import Frame
from .views import as_images

_TOLERATED_ZOOM = 1.1


def network_input(frame: Frame, focal: float) -> tuple[Tensor, float]:
    """The image, padded to whole cells of P5, and the zoom `z` such that its pixel is `(frame's + 0.5) z - 0.5`."""
    zoom, color = focal / frame.intrinsics.fx, frame.color
    if 1 / _TOLERATED_ZOOM < zoom < _TOLERATED_ZOOM:
        zoom = 1.0
    else:
        color = cv2.resize(
            color, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        )
    image = as_images(torch.tensor(color)[None])
    return F.pad(image, (0, -image.shape[-1] % 32, 0, -image.shape[-2] % 32)), zoom
