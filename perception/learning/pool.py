"""Recent training frames, kept on the training device. Rendering is slow, so each frame is cut from many times."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from ...core.errors import InputError
from ...core.frame import LabelledFrame
from .anchors import enclosing_boxes
from .augment import random_blur
from .shapes import Shapes, project, transform
from .views import Windows, back_project, lens_of, nearest

FrameSource = Callable[[int], Iterator[LabelledFrame]]
"""Gives an endless stream of frames for each stream number. With workers, it must be picklable."""

SLOTS = 16
_DEPTH_STEP = 1e-4
_CHUNK = 4


@dataclass(frozen=True)
class Batch:
    """Frames chosen from the pool. Each has `SLOTS` labels; an empty slot has class −1."""

    pool: FramePool
    which: Tensor
    lenses: Tensor
    classes: Tensor
    poses: Tensor
    visibility: Tensor

    def images(self, windows: Windows) -> Tensor:
        colors = self.pool.tensors["colors"]
        # Only a square around each window is turned into floats.
        side = int((windows.sides * (windows.angles.cos().abs() + windows.angles.sin().abs())).max()) + 4
        height, width = (min(side, whole) for whole in colors.shape[1:3])
        last = windows.centers.new_tensor([colors.shape[2] - width, colors.shape[1] - height])
        corners = (windows.centers - side / 2).round().clamp(0 * last, last)
        left, top = corners.long().unbind(-1)
        squares = colors.unfold(1, height, 1).unfold(2, width, 1).permute(0, 1, 2, 4, 5, 3)[self.which, top, left]
        return replace(windows, centers=windows.centers - corners).cut(squares.float().permute(0, 3, 1, 2)) / 255

    def __getitem__(self, index: Tensor) -> Batch:
        return Batch(self.pool, *(getattr(self, field.name)[index] for field in fields(Batch)[1:]))

    def slots_at(self, pixels: Tensor) -> Tensor:
        """The slot that shows at each pixel, or −1."""
        return nearest(self.pool.tensors["instances"], self.which, pixels).long() - 1

    def points_at(self, pixels: Tensor) -> Tensor:
        """Camera-frame points; zero where depth is missing."""
        depth = nearest(self.pool.tensors["depths"], self.which, pixels) * _DEPTH_STEP
        return back_project(pixels, depth, self.lenses)

    def outlines(self, shapes: Shapes) -> Tensor:
        """Pixels (batch, slots, n, 2) that bound each label's whole silhouette."""
        return project(transform(self.poses, shapes.outlines[self.classes]), self.lenses)

    def choose_slots(self, least_visibility: float) -> Tensor:
        """A random label in each frame, among those that show well enough if there are any."""
        shown = (self.visibility >= least_visibility) + (self.classes >= 0).float()
        return (shown + 0.9 * torch.rand_like(shown)).argmax(-1)

    def scene_windows(self, shapes: Shapes, size: int, focal: float, zoom: float, turn: float) -> Windows:
        """Windows as a lens of about `focal` would show them, each somewhere near an object."""
        boxes = pick(enclosing_boxes(self.outlines(shapes)), self.choose_slots(0.3))
        sides = size * self.lenses[:, 0] / focal
        windows = Windows((boxes[:, :2] + boxes[:, 2:]) / 2, sides, 0 * sides, size)
        # Small windows stay closer, or they would cut most objects in two.
        windows = windows.jittered(min(size / 640, 0.4), zoom, turn)
        height, width = self.pool.tensors["colors"].shape[1:3]
        extent = torch.tensor([width, height], device=sides.device)
        reach = (0.45 * windows.sides[:, None]).minimum(extent / 2)
        return Windows(windows.centers.clamp(reach, extent - reach), windows.sides, windows.angles, size)


def pick(values: Tensor, slots: Tensor) -> Tensor:
    """One slot of each row."""
    return values[torch.arange(len(slots), device=slots.device), slots]


class FramePool:
    """A ring of at most `gigabytes` of frames."""

    def __init__(self, chunks: Iterator[dict[str, Tensor]], gigabytes: float, device: torch.device) -> None:
        self._chunks, self._gigabytes, self._device = chunks, gigabytes, device
        self.tensors: dict[str, Tensor] = {}
        self.frames_seen = 0

    def take_in(self) -> int:
        """Wait for the next few frames, and say how many they were."""
        chunk = next(self._chunks)
        if not self.tensors:
            capacity = _CHUNK * max(int(self._gigabytes * 1e9 / sum(part.nbytes for part in chunk.values())), 1)
            for name, part in chunk.items():
                self.tensors[name] = torch.empty(capacity, *part.shape[1:], dtype=part.dtype, device=self._device)
        for name, part in chunk.items():
            start = self.frames_seen % len(self.tensors[name])
            self.tensors[name][start : start + _CHUNK] = part
        self.frames_seen += _CHUNK
        return _CHUNK

    def sample(self, count: int) -> Batch:
        which = torch.randint(min(self.frames_seen, len(self.tensors["colors"])), (count,), device=self._device)
        return Batch(self, which, *(self.tensors[field.name][which] for field in fields(Batch)[2:]))


def frame_chunks(
    source: FrameSource, names: Sequence[str], blur: float, first_stream: int, workers: int
) -> Iterator[dict[str, Tensor]]:
    """Frames as stacked tensors, from `workers` processes, or from this one if that is 0."""
    dataset = _PackedFrames(source, names, blur, first_stream)
    if workers == 0:
        return iter(DataLoader(dataset, _CHUNK))
    return iter(
        DataLoader(
            dataset, _CHUNK, num_workers=workers, multiprocessing_context="spawn", prefetch_factor=4, in_order=False
        )
    )


class _PackedFrames(IterableDataset):
    def __init__(self, source: FrameSource, names: Sequence[str], blur: float, first_stream: int) -> None:
        self._source, self._blur, self._first_stream = source, blur, first_stream
        self._classes = {name: index for index, name in enumerate(names)}

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        stream = self._first_stream
        if worker := get_worker_info():
            cv2.setNumThreads(1)
            stream += worker.id
        rng, shape = np.random.default_rng(stream), None
        for labelled in self._source(stream):
            shape = shape or labelled.instances.shape
            if labelled.instances.shape != shape:
                raise InputError(f"Training frames must be of one size; got {shape} and {labelled.instances.shape}.")
            yield self._packed(labelled, rng)

    def _packed(self, labelled: LabelledFrame, rng: np.random.Generator) -> dict[str, Tensor]:
        frame, labels = labelled.frame, labelled.labels
        known = [index for index, label in enumerate(labels) if label.name in self._classes]
        kept = sorted(known, key=lambda index: -labels[index].visible_fraction)[:SLOTS]
        classes, visibility = np.full(SLOTS, -1), np.zeros(SLOTS, np.float32)
        poses, renumbering = np.tile(np.eye(4, dtype=np.float32), (SLOTS, 1, 1)), np.zeros(256, np.uint8)
        for slot, index in enumerate(kept):
            label = labels[index]
            classes[slot], visibility[slot] = self._classes[label.name], label.visible_fraction
            poses[slot], renumbering[index + 1] = label.T_camera_object.matrix, slot + 1
        depth = np.zeros(labelled.instances.shape, np.float32) if frame.depth is None else frame.depth
        arrays = {
            "colors": random_blur(frame.color, rng) if rng.random() < self._blur else frame.color,
            "instances": cv2.LUT(labelled.instances, renumbering),
            "depths": np.minimum(depth / _DEPTH_STEP + 0.5, 32767).astype(np.int16),
            "classes": classes,
            "poses": poses,
            "visibility": visibility,
        }
        return {"lenses": lens_of(frame)} | {name: torch.from_numpy(array) for name, array in arrays.items()}
