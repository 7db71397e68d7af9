"""Crops of the objects in a plain folder of unlabelled photographs, found by the segmenter."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from ...assets.images import image_files, read_color
from ...core.errors import InputError
from ...core.frame import Frame
from .crops import Crops
from .segmenter import Segmenter

MAX_PHOTOGRAPHS = 2000
"""A larger folder is thinned evenly."""
_LONGER_SIDE, _FOCAL = 640, 600
_NOT_PHOTOGRAPHS = {"depth", "mask", "mask_visib", "models", "models_eval"}


def photograph_files(folder: Path) -> list[Path]:
    """Images at any depth, but not a BOP dataset's depth, masks or textures."""
    if not folder.is_dir():
        raise InputError(f"The folder of photographs {folder} does not exist.")
    files = [path for path in image_files(folder) if not _NOT_PHOTOGRAPHS & set(path.relative_to(folder).parts)]
    if not files:
        raise InputError(f"There are no PNG, JPEG or TIFF photographs in {folder}.")
    return files[:: -(-len(files) // MAX_PHOTOGRAPHS)]


def photograph_crops(folder: Path, segmenter: Segmenter) -> tuple[Tensor, Tensor]:
    files = photograph_files(folder)
    crops = find_crops((_as_frame(read_color(path)) for path in files), segmenter)
    if not crops:
        objects = ", ".join(filter(None, segmenter.names))
        raise InputError(
            f"Nothing was detected in the {len(files)} photographs in {folder}, so the translator was not trained. "
            f"Check that they show {objects}, or train the segmenter for longer."
        )
    return torch.cat([each.images for each in crops]), torch.cat([each.masks for each in crops])


def find_crops(frames: Iterable[Frame], segmenter: Segmenter) -> list[Crops]:
    limits = dict.fromkeys(filter(None, segmenter.names), 3)
    return [Crops.of_segments(frame, found) for frame in frames if (found := segmenter.segment(frame, limits))]


def _as_frame(color: np.ndarray) -> Frame:
    """A photograph has no calibration, so its lens is taken to be an ordinary one."""
    zoom = _LONGER_SIDE / max(color.shape[:2])
    resized = cv2.resize(color, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return Frame.from_arrays(
        resized, None, [[_FOCAL, 0, resized.shape[1] / 2], [0, _FOCAL, resized.shape[0] / 2], [0, 0, 1]]
    )
