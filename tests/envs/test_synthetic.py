import numpy as np
import pytest

from graspgym.assets import builtin_objects
from graspgym.core import InputError
from graspgym.core.render.raster import rasterize_depth
from graspgym.envs.synthetic import FrameGenerator, SceneSettings
from graspgym.envs.synthetic.settings import PLACEMENTS

OBJECTS = builtin_objects(["shampoo", "lotion"])


def generator(seed=0, **settings):
    small = SceneSettings(width=160, height=120, distance=(0.5, 0.7), max_distractors=6, depth_noise=False, **settings)
    return FrameGenerator({name: [model] for name, model in OBJECTS.items()}, small, seed)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_labels_agree_with_depth_and_masks(placement):
    labelled = generator(placements=(placement,))(3)
    frame = labelled.frame
    assert labelled.instances.any()
    for index, label in enumerate(labelled.labels, 1):
        mesh, mask = OBJECTS[label.name].mesh, labelled.instances == index
        drawn = rasterize_depth(mesh, label.T_camera_object, frame.intrinsics)
        assert (np.abs(drawn - frame.depth)[mask] > 1e-3).sum() <= 2
        assert label.visible_fraction <= mask.sum() / max((drawn > 0).sum(), 1) + 0.05
        lowest = (frame.T_cell_camera @ label.T_camera_object).apply(mesh.vertices)[:, 2].min()
        assert abs(lowest) < 1e-6 if placement in ("resting", "upright") else lowest > -0.003


def test_a_frame_depends_on_its_seed_and_index_alone():
    used = generator()
    used(0), used(250)
    assert np.array_equal(used(7).frame.color, generator()(7).frame.color)
    assert not np.array_equal(used(7).frame.color, generator(seed=1)(7).frame.color)


def test_the_plain_domain_is_black_around_the_objects():
    labelled = generator(style="plain")(0)
    assert not labelled.frame.color[labelled.instances == 0].any()
    assert labelled.frame.color[labelled.instances > 0].mean() > 80


def test_an_unknown_placement_lists_the_valid_ones():
    with pytest.raises(InputError, match="resting, upright"):
        SceneSettings(("thrown",))
