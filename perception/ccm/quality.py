"""How good a translation is: FID to the simulation domain, and its likeness to the crop it came from."""

from functools import cache

import cv2
import numpy as np
import torch
from skimage.metrics import structural_similarity
from torch import Tensor

from ..learning.resnet import BackboneConfig, ResNet

FID_NETWORK = "timm/resnet18.a1_in1k"
"""Its 512 pooled features stand in for Inception's 2,048, so values are not comparable with the paper's."""


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Between Gaussians fitted to two sets of feature rows."""
    a, b = ((rows - rows.mean(0)) / np.sqrt(len(rows) - 1) for rows in (first.astype(float), second.astype(float)))
    # tr √(Σa Σb) is the sum of the singular values of a bᵀ, which holds with fewer rows than features too.
    shared = np.linalg.norm(np.linalg.qr(a).R @ np.linalg.qr(b).R.T, "nuc")
    return float(((first.mean(0) - second.mean(0)) ** 2).sum() + (a**2).sum() + (b**2).sum() - 2 * shared)


def fid(first: Tensor, second: Tensor) -> float:
    return frechet_distance(_features(first), _features(second))


def paired_ssim(before: Tensor, after: Tensor) -> float:
    pairs = zip(before.numpy(), after.numpy(), strict=True)
    return float(np.mean([structural_similarity(a, b, data_range=1, channel_axis=0) for a, b in pairs]))


def outline_shift(before: Tensor, after: Tensor) -> float:
    """How far edges moved, in pixels: the median over a crop's edges of their optical flow, averaged over crops."""
    flow, shifts = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM), []
    for first, second in zip(*((255 * crops.mean(1)).byte().numpy() for crops in (before, after)), strict=True):
        if (edges := cv2.Canny(first, 40, 100) > 0).any():
            moves = flow.calc(first, second, np.zeros((*first.shape, 2), np.float32))
            shifts.append(np.median(np.linalg.norm(moves[edges], axis=1)))
    return float(np.mean(shifts))


@cache
def _network() -> ResNet:
    return ResNet(BackboneConfig(FID_NETWORK)).eval()


@torch.inference_mode()
def _features(images: Tensor) -> np.ndarray:
    return torch.cat([_network()(batch)[-1].mean((2, 3)) for batch in images.split(32)]).numpy()
