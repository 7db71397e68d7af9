"""Losses and measures against values worked out by hand."""

import math

import numpy as np
import pytest
import torch

from graspgym.core import Pose
from graspgym.perception.ccm import translator
from graspgym.perception.ccm.densefusion import confidence_loss
from graspgym.perception.ccm.pose_voting import mean_distances
from graspgym.perception.ccm.quality import frechet_distance, outline_shift, paired_ssim
from graspgym.perception.learning.anchors import box_iou, focal_loss
from graspgym.perception.learning.augment import random_blur, random_camera, random_colors
from graspgym.perception.learning.history import History
from graspgym.perception.learning.model import Recipe
from graspgym.perception.learning.optimizer import Optimizer
from graspgym.perception.learning.shapes import UNIT_CORNERS
from graspgym.perception.learning.views import Windows
from graspgym.perception.pyrapose.losses import orthogonality_loss, size_loss


def test_focal_loss():
    losses = focal_loss(torch.tensor([0.0, 0.0, math.log(9)]), torch.tensor([1.0, 0.0, 1.0]))
    assert losses.tolist() == pytest.approx(
        [0.25 * 0.25 * math.log(2), 0.75 * 0.25 * math.log(2), -0.25 * 0.01 * math.log(0.9)], rel=1e-4
    )


def test_box_overlap():
    assert box_iou(torch.tensor([0.0, 0, 2, 2]), torch.tensor([1.0, 1, 3, 3])) == pytest.approx(1 / 7)


def test_orthogonality_loss_charges_a_stretch_more_than_a_shift():
    box = torch.tensor(UNIT_CORNERS[:, :2])
    # Each moves eight coordinates by 0.5; the stretch also makes four edges longer by 1.
    assert orthogonality_loss(box + torch.tensor([0.5, 0]), box, 0) == pytest.approx(0.8 * 4)
    assert orthogonality_loss(box * torch.tensor([2, 1]), box, 0) == pytest.approx(0.8 * 4 + 0.2 * 4)


def test_adversarial_loss():
    three_to_one = torch.tensor([math.log(3)])
    assert translator.adversarial_loss(three_to_one, genuine=True) == pytest.approx(-math.log(0.75))
    assert translator.adversarial_loss(three_to_one, genuine=False) == pytest.approx(-math.log(0.25))


def test_content_loss_forgives_a_colour_offset_and_the_background():
    image, mask = torch.rand(1, 3, 2, 2), torch.tensor([[[[1.0, 1], [0, 0]]]])
    offset = torch.tensor([0.1, -0.2, 0.3]).view(3, 1, 1)
    assert translator.content_loss(image, image + offset + 5 * (1 - mask), mask) == pytest.approx(0, abs=1e-7)
    # Changes of 0 and 2: a mean square of 2, less a squared mean of 1.
    assert translator.content_loss(image, image + torch.tensor([0.0, 2]), mask) == pytest.approx(1)


def test_confidence_loss():
    loss = confidence_loss(torch.tensor([0.02, 0.04]), torch.tensor([1.0, 0.5]))
    assert loss == pytest.approx((0.02 + 0.02 + 0.015 * math.log(2)) / 2)


def test_symmetric_losses_forgive_a_half_turn():
    points = torch.tensor([[[1.0, 0, 0], [-1, 0, 0]]])
    identity, turned = (torch.tensor(Pose.from_rotvec((0, 0, a)).matrix).float()[None, None] for a in (0, np.pi))
    assert mean_distances(turned, identity, points) == pytest.approx(2)
    assert mean_distances(turned, identity, points, torch.tensor([True])) == pytest.approx(0, abs=1e-6)
    assert mean_distances(turned, torch.cat([identity, turned], 1), points) == pytest.approx(0, abs=1e-6)


def test_frechet_distance_of_shifted_and_scaled_samples(rng):
    rows = rng.normal(size=(50, 80))
    rows -= rows.mean(axis=0)
    assert frechet_distance(rows, rows + 2) == pytest.approx(4 * 80)
    assert frechet_distance(rows, 3 * rows) == pytest.approx(4 * np.trace(np.cov(rows.T)))


def test_ssim_is_one_only_for_equal_pairs():
    images = torch.rand(2, 3, 16, 16)
    assert paired_ssim(images, images) == pytest.approx(1)
    assert paired_ssim(images, images.flip(0)) < 0.3


def test_augmentations_change_colours_but_move_nothing(rng):
    torch.manual_seed(0)
    spot = np.zeros((33, 33, 3), np.uint8)
    spot[10:19, 14:23] = 200
    blurred = torch.tensor(np.stack([random_blur(spot, rng) for _ in range(60)])).permute(0, 3, 1, 2) / 255
    images = random_camera(random_colors(blurred))
    assert images[:, :, 14, 18].std() > 0.05
    for image in images.mean(1).numpy():
        assert np.allclose(np.argwhere(image > (image[14, 18] + np.median(image)) / 2).mean(axis=0), (14, 18), atol=1)


def test_windows_cut_paste_and_map_pixels_consistently():
    windows = Windows(torch.tensor([[20.0, 14]]), torch.tensor([12.0]), torch.tensor([0.7]), 24)
    ramps = torch.stack(torch.meshgrid(torch.arange(40.0), torch.arange(30.0), indexing="xy"))[None]
    assert torch.allclose(windows.cut(ramps).movedim(1, -1), windows.pixels(), atol=1e-4)
    assert windows.from_frame(windows.pixels())[0, 3, 5].tolist() == pytest.approx([5, 3], abs=1e-4)
    assert windows.paste(windows.cut(ramps), 30, 40)[0, :, 15, 22].tolist() == pytest.approx([22, 15], abs=1e-3)


def test_the_rate_falls_after_two_epochs_without_progress():
    recipe = Recipe(schedule="plateau", epoch_frames=10)
    curve = [{"samples": 10 * epoch + 5, "loss": loss} for epoch, loss in enumerate([3, 2, 2.1, 2.2, 1])]
    assert History(curve=curve[:4]).rate_factor(recipe, 0.5) == 1
    assert History(curve=curve).rate_factor(recipe, 0.5) == pytest.approx(0.1)


def test_the_size_loss_is_the_logarithm_of_the_error_in_distance():
    extents, axes = torch.tensor([[0.1, 0.2, 0.05]]), torch.linalg.qr(torch.randn(2, 3, 2)).Q
    first, turned = 500 * torch.tensor(UNIT_CORNERS).float() * extents @ axes
    assert size_loss(turned[None] + 40, first[None], extents) == pytest.approx(0, abs=1e-4)
    assert size_loss(first[None] / 1.25, first[None], extents) == pytest.approx(math.log(1.25), abs=0.003)


@pytest.mark.parametrize("shape", [(48, 200), (120, 64)])
def test_muon_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    ours = torch.nn.Linear(*shape)
    start = ours.weight.detach().clone()
    theirs = start.clone()
    optimizer = Optimizer(ours, Recipe(learning_rate=0.01, muon=True))
    reference = torch.optim.Muon([theirs], 0.01, 0.05, 0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.weight.grad = 0.01 * torch.randn_like(theirs)
        theirs.grad = ours.weight.grad.clone()
        optimizer.step(1.0)
        reference.step()
    assert (ours.weight - theirs).norm() < 0.05 * (theirs - start).norm()


def test_outline_shift_sees_a_move_and_not_a_change_of_colour():
    crops = torch.zeros(1, 3, 128, 128)
    crops[..., 30:90, 40:100] = 0.8
    assert outline_shift(crops, 0.8 * crops) < 0.2
    assert outline_shift(crops, crops.roll((3, 4), (2, 3))) == pytest.approx(5, abs=0.5)
