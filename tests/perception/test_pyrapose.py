from dataclasses import replace

import numpy as np
import pytest
import torch

from graspgym.assets import builtin_objects
from graspgym.core import GraspGymError, Intrinsics, Pose
from graspgym.perception.learning.anchors import anchor_boxes, decode_points, enclosing_boxes, encode_points, locate
from graspgym.perception.learning.pyramid import Pyramid
from graspgym.perception.learning.resnet import FoldedConv, pretrained_tensors
from graspgym.perception.learning.shapes import box_corners
from graspgym.perception.learning.views import interpolated, tiled, untiled
from graspgym.perception.pyrapose import network
from graspgym.perception.pyrapose.decoding import best_anchors, gather_votes, solve_pose

CAMERA = Intrinsics(600, 610, 315, 245, 640, 480)


def test_targets_encoded_from_true_poses_decode_to_those_poses(rng):
    model = builtin_objects(["shampoo"])["shampoo"]
    places = [(-0.2, -0.1, 0.7), (0.05, 0.1, 0.5), (0.4, -0.25, 1.3)]
    truths = [Pose.from_translation(place) @ Pose.random_rotation(rng) for place in places]

    def projected(points):
        return torch.tensor(np.stack([CAMERA.project(pose.apply(points)) for pose in truths])).float()

    anchors = anchor_boxes(480, 640, torch.device("cpu"))
    logits, offsets = torch.full((1, len(anchors), 1), -9.0), torch.zeros(len(anchors), 8, 2)
    boxes, classes = enclosing_boxes(projected(model.mesh.vertices))[None], torch.zeros(1, 3, dtype=torch.long)
    _, _, anchor, slot = locate(logits, anchors, boxes, classes, classes == 0)
    logits[0, anchor], offsets[anchor] = 9.0, encode_points(projected(box_corners(model))[slot], anchors[anchor])

    best, _, scores = best_anchors(logits[0], 0.5)
    instances = gather_votes(decode_points(offsets[best], anchors[best]), scores, anchors[best], 9)
    found = [solve_pose(votes, box_corners(model), CAMERA) for votes in instances]
    assert len(found) == 3
    for pose, true in zip(sorted(found, key=lambda pose: pose.translation[0]), truths, strict=True):
        assert pose.distance_to(true) < 1e-4
        assert pose.angle_to(true) < 1e-3


def test_the_paper_configuration_is_the_papers():
    try:
        pretrained_tensors(network.PAPER.backbone.name)
    except GraspGymError as error:
        pytest.skip(str(error))
    model = network.PyraPose(network.PAPER, [str(index) for index in range(13)])
    convolutions = [module for module in model.modules() if isinstance(module, FoldedConv)]
    backbone = sum(conv.base.numel() + conv.base_bias.numel() for conv in convolutions)
    others = sum(tensor.numel() for name, tensor in model.named_parameters() if not name.startswith("backbone"))
    assert 23.4e6 < backbone < 23.6e6
    assert 40e6 < backbone + others < 43e6
    assert [len(conv.correction) for conv in convolutions] == [0] * 14 + [1] * 39
    assert (model.config.correspondence_weight, network.LOCATION_WEIGHT, network.MASK_WEIGHT) == (0.125, 1, 0.1)
    assert (model.config.recipe.learning_rate, model.config.recipe.batch_size) == (1e-5, 8)
    with torch.no_grad():
        maps, every = model(torch.rand(1, 3, 64, 96)), torch.arange(9 * 126)
        assert model.corners(maps, 0 * every, every, 0 * every).shape == (9 * 126, 8, 2)
    assert (maps.logits.shape, maps.masks.shape) == ((1, 9 * 126, 13), (1, 13, 8, 12))
    assert model.surface is None


def test_the_folded_backbone_is_the_pretrained_one():
    """ImageNet's classifier on its features must know a cat."""
    from skimage.data import chelsea

    from graspgym.perception.learning.resnet import BackboneConfig, ResNet

    try:
        tensors = pretrained_tensors(BackboneConfig().name)
    except GraspGymError as error:
        pytest.skip(str(error))
    features = ResNet(replace(BackboneConfig(), rank=4))(torch.tensor(chelsea()).permute(2, 0, 1)[None] / 255)[-1]
    assert 281 <= (tensors["fc.weight"] @ features.mean((0, 2, 3)) + tensors["fc.bias"]).argmax() <= 285


@pytest.mark.parametrize(
    ("aggregation", "reaches"),
    [
        ("none", [[1, 0, 0], [0, 1, 0], [0, 0, 1]]),
        ("fpn", [[1, 1, 1], [0, 1, 1], [0, 0, 1]]),
        ("pfpn", [[1, 1, 0], [1, 1, 1], [0, 1, 1]]),
    ],
)
def test_which_backbone_levels_reach_each_pyramid_level(aggregation, reaches):
    torch.manual_seed(0)
    features = [torch.rand(1, 4, side, side, requires_grad=True) for side in (12, 6, 3)]
    levels = Pyramid([4, 4, 4], 8, aggregation, normalised=False)(features)
    gradients = [torch.autograd.grad(level.sum(), features, retain_graph=True, allow_unused=True) for level in levels]
    assert [[gradient is not None for gradient in row] for row in gradients] == reaches


def test_features_at_pixels_are_those_of_grid_sample():
    torch.manual_seed(0)
    maps, pixels, which = torch.rand(3, 5, 6, 9), torch.rand(4, 20, 2) * 90 - 10, torch.tensor([2, 0, 2, 1])
    grid = (2 * pixels + 1) / torch.tensor([72, 48]) - 1
    expected = torch.nn.functional.grid_sample(maps[which], grid[:, None], padding_mode="border", align_corners=False)
    torch.testing.assert_close(interpolated(maps, 8, which, pixels), expected[:, :, 0].mT)


@pytest.mark.parametrize("count", [1, 6, 8])
def test_a_mosaic_comes_apart_into_its_windows_at_any_stride(count):
    images = torch.rand(count, 3, 8, 8)
    pooled = torch.nn.functional.avg_pool2d
    torch.testing.assert_close(untiled(pooled(tiled(images), 4), count), pooled(images, 4))
