"""PyraPose's Table 1, and a harsher camera for short trainings, which have fewer renderings to learn from."""

from collections.abc import Callable

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F


def random_blur(color: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Table 1's blurs. They are slow on tensors, so a frame gets them once, as it enters the pool."""
    if rng.random() < 0.2:
        color = cv2.GaussianBlur(color, (0, 0), rng.uniform(0.01, 2))
    if rng.random() < 0.2:
        size, kind = int(rng.choice((3, 3, 5, 7))), rng.integers(3)
        if kind == 0:
            color = cv2.blur(color, (size, size))
        elif kind == 1:
            color = cv2.medianBlur(color, size)
        else:
            streak = np.zeros((size, size), np.float32)
            x, y = (0, int(rng.integers(size)))[:: rng.choice((1, -1))]
            cv2.line(streak, (x, y), (size - 1 - x, size - 1 - y), 1.0)
            color = cv2.filter2D(color, -1, streak / streak.sum())
    if rng.random() < 0.2:
        color = cv2.bilateralFilter(color, int(rng.integers(1, 8)), rng.uniform(10, 100), rng.uniform(10, 100))
    return color


def random_colors(images: Tensor) -> Tensor:
    """Table 1's other rows, in random order, on RGB from 0 to 1."""

    def draw(low: float, high: float, neutral: float, per_channel: bool = True) -> Tensor:
        values = _uniform(images, low, high, 3)
        values = torch.where(_uniform(images, 0, 1) < (0.5 if per_channel else 0), values, values[:, :1])
        return torch.where(_uniform(images, 0, 1) < 0.5, values, neutral)

    def sigmoid_contrast(x: Tensor) -> Tensor:
        gain = draw(0, 10, 0).clamp(min=0.01)
        # Stretched back to the full range, so that a gain of 0 changes nothing.
        return 0.5 + 0.5 * torch.tanh(gain * (x - 0.5) / 2) / torch.tanh(gain / 4)

    def log_contrast(x: Tensor) -> Tensor:
        gain = draw(0.75, 1, 0)
        return torch.where(gain > 0, gain * torch.log2(1 + x), x)

    steps: list[Callable[[Tensor], Tensor]] = [
        lambda x: _turn_hue(x, draw(-15, 15, 0, False) * 2 * torch.pi / 255, 1 + draw(-15, 15, 0, False) / 128),
        lambda x: torch.lerp(x, x.mean(1, keepdim=True), draw(0, 0.2, 0, False)),
        lambda x: x + draw(-0.04, 0.04, 0),
        lambda x: x * draw(0.75, 1.25, 1),
        lambda x: x ** draw(0.75, 1.25, 1),
        sigmoid_contrast,
        log_contrast,
        lambda x: 0.5 + draw(0.7, 1.3, 1) * (x - 0.5),
    ]
    for step in torch.randperm(len(steps)).tolist():
        images = steps[step](images).clamp_(0, 1)
    return images


def random_camera(images: Tensor) -> Tensor:
    """Uneven light, exposure, saturation, colour that bleeds past edges, sharpening and grain."""
    count, _, height, width = images.shape
    glow = F.interpolate(torch.randn(count, 1, 5, 5, device=images.device), (height, width), mode="bilinear")
    images = images * torch.exp(glow * _uniform(images, 0, 0.25) + _uniform(images, -0.35, 0.35))
    images = _turn_hue(images, _uniform(images, 0, 0), _uniform(images, 0.65, 1.35))
    images = images + torch.randn_like(images) * _uniform(images, 0, 0.18) ** 2
    padded = F.pad(images, (1, 1, 1, 1), "replicate")
    rows = padded[..., :-2, :] + padded[..., 1:-1, :] + padded[..., 2:, :]
    detail = images - (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9
    luma = detail.mean(1, keepdim=True)
    return (images + _uniform(images, -0.5, 1.2) * luma - _uniform(images, 0, 1) * (detail - luma)).clamp_(0, 1)


def _uniform(images: Tensor, low: float, high: float, channels: int = 1) -> Tensor:
    return torch.empty(len(images), channels, 1, 1, device=images.device).uniform_(low, high)


def _turn_hue(images: Tensor, angle: Tensor, saturation: Tensor) -> Tensor:
    """Turn and stretch colours about the grey axis."""
    grey = images.mean(1, keepdim=True)
    quarter_turned = (images.roll(1, 1) - images.roll(-1, 1)) / 3**0.5
    return grey + saturation * angle.cos() * (images - grey) + saturation * angle.sin() * quarter_turned
