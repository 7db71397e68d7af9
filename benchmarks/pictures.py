"""The two pictures of a failure: the frame with outlines and the grasp, and a clip of the pick."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..assets.objects import SILHOUETTE_FACES, Catalogue
from ..core.frame import Frame
from ..core.grasp import Grasp
from .diagnosis import Pick
from .overlay import ESTIMATE_COLOR, TRUTH_COLOR, draw_outlines

GRASP_COLOR = (40, 200, 255)
OVERLAY_WIDTH = 440
_FINGER_LENGTH, _STEM_LENGTH = 0.045, 0.04
_CLIP_MILLISECONDS = 140


def failure_pictures(pick: Pick, name: str | None, env: Any) -> dict[str, bytes]:
    """`name` is the object that the pick was for."""
    pictures = {"overlay": encode_webp([_overlay(pick, name, env.setup.objects)], quality=60)}
    if pick.grasp is not None and (clip := env.clip()):
        pictures["clip"] = encode_webp(clip, quality=40)
    return pictures


def encode_webp(frames: Sequence[np.ndarray], quality: int, milliseconds: int = _CLIP_MILLISECONDS) -> bytes:
    """A still, or a loop that rests on its last frame."""
    (first, *rest), content = map(Image.fromarray, frames), BytesIO()
    durations = [milliseconds] * len(rest) + [800]
    first.save(content, "WEBP", save_all=bool(rest), append_images=rest, duration=durations, quality=quality, method=2)
    return content.getvalue()


def _overlay(pick: Pick, name: str | None, objects: Catalogue) -> np.ndarray:
    frame, true, estimated, fork = pick.frame, [], [], np.empty((0, 3))
    if pick.truth is not None:
        true = [label.T_camera_object for label in pick.truth.labels if label.name == name]
    if pick.trace is not None:
        estimated = [found.T_camera_object for found in pick.trace.estimates if found.name == name]
    if pick.grasp is not None and frame.T_cell_camera is not None:
        fork = _fork(pick.grasp.transformed(frame.T_cell_camera.inverse()))
    picture, shown = frame.color.copy(), [fork]
    for poses, color in ((true, TRUTH_COLOR), (estimated, ESTIMATE_COLOR)) if name else ():
        mesh = objects[name or ""].simplified(SILHOUETTE_FACES)
        posed = [(mesh, pose) for pose in poses if np.isfinite(pose.matrix).all()]
        picture = draw_outlines(picture, frame.intrinsics, posed, color)
        shown += [pose.apply(mesh.hull_vertices) for _, pose in posed]
    cv2.polylines(picture, [_pixels(fork, frame)], False, GRASP_COLOR, max(2, picture.shape[1] // 320), cv2.LINE_AA)
    return _zoomed(picture, _pixels(np.concatenate(shown), frame))


def _fork(grasp: Grasp) -> np.ndarray:
    """One line through two fingers at the grasp's opening, a palm and a stem."""
    half, palm, stem = grasp.opening / 2, -_FINGER_LENGTH, -_FINGER_LENGTH - _STEM_LENGTH
    corners = [(-half, 0), (-half, palm), (0, palm), (0, stem), (0, palm), (half, palm), (half, 0)]
    return grasp.pose.apply([(0, y, z) for y, z in corners])


def _pixels(points: np.ndarray, frame: Frame) -> np.ndarray:
    return np.clip(frame.intrinsics.project(points[points[:, 2] > 0.01]), -1e4, 1e4).round().astype(np.int32)


def _zoomed(picture: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Half the frame's width or more, with `pixels` in it, at the overlay's size."""
    size = np.array(picture.shape[1::-1])
    low, high = np.clip((pixels.min(axis=0), pixels.max(axis=0)), 0, size) if len(pixels) else (0 * size, size)
    window = size * np.clip(1.4 * ((high - low) / size).max(), 0.5, 1)
    (left, top), (width, height) = np.clip((low + high - window) / 2, 0, size - window).astype(int), window.astype(int)
    shape = OVERLAY_WIDTH, max(1, round(height * OVERLAY_WIDTH / width))
    return cv2.resize(
        picture[top : top + height, left : left + width],
        shape,
        interpolation=cv2.INTER_AREA if width > OVERLAY_WIDTH else cv2.INTER_CUBIC,
    )
