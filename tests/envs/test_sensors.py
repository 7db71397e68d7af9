import numpy as np
import pytest

from graspgym.core.camera import Intrinsics
from graspgym.envs.sensors import noisy_color, noisy_depth

CAMERA = Intrinsics(610, 610, 319.5, 239.5, 640, 480)


def wall(distance):
    return np.full((480, 640), distance, np.float32)


@pytest.mark.parametrize(("distance", "rms"), [(0.5, 0.00094), (1.0, 0.0038)])
def test_noise_on_a_flat_wall_is_a_d435s(distance, rms, rng):
    depth = noisy_depth(wall(distance), CAMERA, rng)
    assert (depth > 0).mean() > 0.99
    assert depth[depth > 0].mean() == pytest.approx(distance, abs=3e-4)
    assert depth[depth > 0].std() == pytest.approx(rms, rel=0.12)


def test_nothing_is_read_too_near_or_where_nothing_is(rng):
    assert not noisy_depth(wall(0.15), CAMERA, rng).any()
    assert not noisy_depth(wall(0), CAMERA, rng).any()


def test_a_near_object_casts_a_stereo_shadow_to_its_left(rng):
    depth = wall(1.0)
    depth[:, 300:400] = 0.5
    missing = (noisy_depth(depth, CAMERA, rng) == 0).mean(axis=0)
    # The baseline times the focal length, times the difference of the inverse depths.
    assert missing[250:305].sum() == pytest.approx(0.05 * 610, abs=3)
    assert missing[405:450].sum() < 1


def test_colour_noise_scales_and_is_seeded():
    grey = np.full((48, 64, 3), 120, np.uint8)
    first, again, none = (noisy_color(grey, np.random.default_rng(1), scale) for scale in (1, 1, 0))
    np.testing.assert_array_equal(first, again)
    np.testing.assert_array_equal(none, grey)
    assert 1 < first[..., 0].std() < 4
