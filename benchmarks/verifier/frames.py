"""Simulated frames that are harder than any suite's: crowded desks, poor cameras, and products unlike their scans."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...assets.objects import ObjectModel
from ...core.frame import LabelledFrame
from ...envs.sensors import noisy_color, noisy_depth
from ...envs.synthetic.generator import FrameGenerator
from ...envs.synthetic.settings import SceneSettings

CROWDED = SceneSettings(
    placements=("resting", "resting", "upright", "dropped", "dropped", "air"),
    distance=(0.5, 1.1),
    elevation=(20, 80),
    max_distractors=30,
    depth_noise=False,
)


def hard_frames(
    models: Sequence[ObjectModel], count: int, seed: int, settings: SceneSettings = CROWDED
) -> list[LabelledFrame]:
    rng = np.random.default_rng(seed)
    products = {model.name: [_as_made(model, rng) for _ in range(2)] for model in models}
    generate = FrameGenerator(products, settings, seed)
    return [through_some_camera(generate(index), rng) for index in range(count)]


def through_some_camera(perfect: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    return (_through_d435 if rng.random() < 0.25 else _through_poor_camera)(perfect, rng)


def _as_made(model: ObjectModel, rng: np.random.Generator) -> ObjectModel:
    """The object a little off its scan's size, and now and then with its colours in other places."""
    mesh = model.simplified(17_000)
    mesh = replace(mesh, vertices=mesh.center + (mesh.vertices - mesh.center) * rng.normal(1, 0.012, 3))
    if mesh.has_color and rng.random() < 0.25:
        elsewhere = mesh.center + (mesh.vertices - mesh.center) @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
        donors = rng.integers(len(mesh.vertices), size=60)
        nearest = np.linalg.norm(elsewhere[:, None] - mesh.vertices[donors], axis=2).argmin(axis=1)
        colors = 0.5 * mesh.vertex_colors[donors[nearest]] + 0.5 * np.median(mesh.vertex_colors, axis=0)
        mesh = replace(mesh, colors=colors.astype(np.uint8), uv=None, texture=None)
    return replace(model, mesh=mesh)


def _through_d435(labelled: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    frame = labelled.frame
    assert frame.depth is not None
    depth = noisy_depth(frame.depth, frame.intrinsics, rng, rng.uniform(0, 1.4))
    return replace(labelled, frame=replace(frame, color=noisy_color(frame.color, rng), depth=depth))


def _through_poor_camera(labelled: LabelledFrame, rng: np.random.Generator) -> LabelledFrame:
    frame = labelled.frame
    assert frame.depth is not None
    depth = np.where(frame.depth > 0, frame.depth, np.float32(6))
    baseline = float(frame.intrinsics.fx * rng.uniform(0.04, 0.075))
    # Light enters plastic and scatters, so that many objects read farther than they are, and unevenly.
    depth += np.append(0, rng.exponential(rng.uniform(0, 0.006), 255)).astype(np.float32)[labelled.instances]
    depth += (
        (labelled.instances > 0) * np.float32(rng.uniform(0.0005, 0.003)) * _blotches(depth, rng.uniform(12, 40), rng)
    )
    lost = _shadowed(baseline / depth) | ((labelled.instances > 0) & (_blotches(depth, 25, rng) > rng.uniform(1.3, 4)))
    depth, unread = (_stereo if rng.random() < 0.5 else _structured_light)(depth, baseline, rng)
    depth *= 1 + rng.normal(0, 0.002) + rng.uniform(0, 0.002) * _blotches(depth, 130, rng)
    depth[lost | unread | (depth > 4)] = 0
    return replace(labelled, frame=replace(frame, color=_photograph(frame.color, rng), depth=depth))


def _blotches(image: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit deviation, in blobs of `size` pixels."""
    coarse = rng.standard_normal((int(image.shape[0] / size) + 2, int(image.shape[1] / size) + 2), np.float32)
    return cv2.resize(coarse, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)


def _shadowed(disparity: np.ndarray) -> np.ndarray:
    """Where a second lens to the right can't see."""
    other = np.arange(disparity.shape[1]) - disparity
    return other > np.minimum.accumulate(other[:, ::-1], axis=1)[:, ::-1] + 1


def _jittered(depth: np.ndarray, pixels: float, size: float, rng: np.random.Generator) -> np.ndarray:
    v, u = np.indices(depth.shape, np.float32)
    u, v = (axis + np.float32(pixels) * _blotches(depth, size, rng) for axis in (u, v))
    return cv2.remap(depth, u, v, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)


def _stereo(depth: np.ndarray, baseline: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Block matching: thin parts vanish, corners round off, edges smear, and flat things ripple."""
    disparity = baseline / _jittered(depth, rng.uniform(0.3, 1.3), 9, rng)
    block = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (int(rng.choice((1, 3, 5, 7, 9))),) * 2)
    disparity = cv2.medianBlur(cv2.morphologyEx(disparity, cv2.MORPH_OPEN, block), 5)
    smeared = cv2.GaussianBlur(disparity, (0, 0), rng.uniform(1, 3.5))
    disparity = np.where(np.abs(smeared - disparity) < rng.uniform(0.5, 3), smeared, disparity)
    disparity += np.float32(rng.uniform(0.03, 0.13)) * _blotches(depth, rng.uniform(6, 14), rng)
    return (baseline / np.maximum(disparity, 1)).round(3).astype(np.float32), disparity < 1


def _structured_light(depth: np.ndarray, baseline: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Ragged edges, steps of an eighth of a pixel, and no reading on steep surfaces."""
    depth = cv2.medianBlur(_jittered(depth, rng.uniform(0.6, 1.6), 4, rng), 5)
    depth = cv2.erode(depth, np.ones((int(rng.choice((1, 1, 3))),) * 2, np.uint8))
    steep = cv2.morphologyEx(depth, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > rng.uniform(0.012, 0.05) * depth
    disparity = cv2.bilateralFilter((baseline / depth).astype(np.float32), 7, 0.7, 2.5)
    disparity += np.float32(rng.uniform(0.02, 0.07)) * _blotches(depth, rng.uniform(3, 7), rng)
    depth = baseline / np.maximum(np.rint(disparity * 8) / 8, 1)
    return depth.round(3).astype(np.float32), steep & (_blotches(depth, 6, rng) > rng.uniform(-1.5, 1))


def _photograph(color: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Another saturation, contrast and white balance; glare; blur; noise; and a shift out of register with depth."""
    shift = np.column_stack([np.eye(2), rng.normal(0, rng.uniform(0, 2.2), 2)])
    levels = cv2.warpAffine(color, shift, color.shape[1::-1], borderMode=cv2.BORDER_REPLICATE).astype(np.float32) / 255
    levels = cv2.GaussianBlur(levels, (0, 0), rng.uniform(0.3, 1.7))
    saturation = np.exp(rng.normal(0, 0.25))
    mixing = np.exp(rng.normal(0, 0.09, (3, 1))) * (saturation * np.eye(3) + (1 - saturation) / 3)
    levels = np.maximum(cv2.transform(levels, mixing) + np.float32(rng.normal(0.02, 0.04)), 0) ** np.float32(
        np.exp(rng.normal(0, 0.2))
    )
    levels += np.float32(rng.uniform(0.003, 0.025)) * rng.standard_normal(levels.shape, np.float32)
    return np.clip(levels * 255, 0, 255).astype(np.uint8)
