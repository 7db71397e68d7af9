from dataclasses import replace

import numpy as np
import pytest

from graspgym.assets import builtin_objects
from graspgym.assets.builtin import BUILTIN_NAMES
from graspgym.assets.cache import cached_arrays
from graspgym.core import InputError
from graspgym.core.shapes import box, cylinder, sheet, sphere


@pytest.mark.parametrize(
    ("mesh", "volume"),
    [(box((1, 2, 3)), 6), (cylinder(1, 2, segments=200), 2 * np.pi), (sphere(1, segments=200), 4 / 3 * np.pi)],
)
def test_shapes_are_solids_of_the_right_volume(mesh, volume):
    assert mesh.is_solid
    assert mesh.as_trimesh().volume == pytest.approx(volume, rel=2e-3)


def test_open_and_inside_out_meshes_are_not_solid():
    cube = box((1, 1, 1))
    assert not replace(cube, faces=cube.faces[1:]).is_solid
    assert not replace(cube, faces=cube.faces[:, ::-1]).is_solid


def test_simplifying_keeps_the_surface():
    simple = sphere(0.05, (10, 200, 30), segments=200).simplified(1000)
    assert len(simple.faces) <= 1000
    assert np.allclose(np.linalg.norm(simple.vertices, axis=1), 0.05, atol=5e-4)
    assert (simple.vertex_colors == (10, 200, 30)).all()


def test_samples_take_the_textures_colours(rng):
    top_red = np.array([[[255, 0, 0]], [[0, 0, 255]]], np.uint8)
    samples = sheet(1, 1, top_red).sample(200, rng)
    assert np.array_equal(samples.colors[:, 0] == 255, samples.points[:, 1] > 0)


def test_every_builtin_object_loads_without_a_data_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("GRASPGYM_DATA", str(tmp_path))
    objects = builtin_objects(BUILTIN_NAMES)
    assert all(0.03 < model.mesh.diameter < 0.35 and model.mass > 0 for model in objects.values())
    assert objects["010_potted_meat_can"].mass == 0.37
    red, green, blue = objects["011_banana"].mesh.vertex_colors.mean(axis=0)
    assert min(red, green) > 2 * blue
    with pytest.raises(InputError, match="Did you mean '011_banana'"):
        builtin_objects(["011_bananna"])


def test_a_damaged_cache_entry_is_rebuilt(monkeypatch, tmp_path):
    monkeypatch.setenv("GRASPGYM_CACHE", str(tmp_path))
    builds = []

    def build():
        builds.append(1)
        return {"a": np.arange(1000)}

    cached_arrays("test", 1, build), cached_arrays("test", 1, build)
    (entry,) = tmp_path.glob("test/*.npz")
    entry.write_bytes(entry.read_bytes()[:500])
    assert cached_arrays("test", 1, build)["a"][-1] == 999
    assert len(builds) == 2
