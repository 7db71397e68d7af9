"""The two pictures of a failure: the frame with outlines and the grasp, and a clip of the pick."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import cv2
import numpy as np
from PIL import Image

from ..assets.bop.visibility import SILHOUETTE_FACES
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


def _overlay(pick: Pick, name: str | None, objects: Any) -> np.ndarray:
    frame = _shrunk(pick.frame)
    assert frame.T_cell_camera is not None
    true, estimated = [], []
    if pick.truth is not None:
        T_camera_cell = pick.truth.T_cell_camera.inverse()
        true = [(name, T_camera_cell @ placed.T_cell_object) for placed in pick.truth.objects if placed.name == name]
    if pick.trace is not None:
        estimated = [(name, found.T_camera_object) for found in pick.trace.estimates if found.name == name]
    picture = frame.color
    for poses, color in ((true, TRUTH_COLOR), (estimated, ESTIMATE_COLOR)):
        posed = [
            (objects[key].simplified(SILHOUETTE_FACES), pose) for key, pose in poses if np.isfinite(pose.matrix).all()
        ]
        picture = draw_outlines(picture, frame.intrinsics, posed, color)
    if pick.grasp is not None:
        _draw_grasp(picture, frame, pick.grasp.transformed(frame.T_cell_camera.inverse()))
    return picture


def _shrunk(frame: Frame) -> Frame:
    size = OVERLAY_WIDTH, max(1, round(frame.intrinsics.height * OVERLAY_WIDTH / frame.intrinsics.width))
    color = cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA)
    return Frame(color, None, frame.intrinsics.resized(*size), frame.T_cell_camera)


def _draw_grasp(picture: np.ndarray, frame: Frame, grasp: Grasp) -> None:
    """A fork: two fingers at the grasp's opening, a palm and a stem. `grasp` is in the camera's frame."""
    half, back = grasp.opening / 2, -_FINGER_LENGTH
    fork = [
        (0, -half, 0),
        (0, -half, back),
        (0, 0, back),
        (0, 0, back - _STEM_LENGTH),
        (0, 0, back),
        (0, half, back),
        (0, half, 0),
    ]
    points = grasp.pose.apply(fork)
    if (points[:, 2] > 0.01).all():
        pixels = np.clip(frame.intrinsics.project(points), -1e4, 1e4).round().astype(np.int32)
        cv2.polylines(picture, [pixels], False, GRASP_COLOR, 2, cv2.LINE_AA)
