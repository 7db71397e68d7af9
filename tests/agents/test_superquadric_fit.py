import numpy as np
import pytest

from graspgym.agents.superquadric_fit import fit_parts, fit_superquadric
from graspgym.assets.builtin import builtin_object
from graspgym.core import InputError, Pose, shapes

SOLIDS = {
    "box": (shapes.box((0.04, 0.07, 0.12)), (0.02, 0.035, 0.06), (0.1, 0.1)),
    "cube": (shapes.box((0.06, 0.06, 0.06)), (0.03, 0.03, 0.03), (0.1, 0.1)),
    "cylinder": (shapes.cylinder(0.03, 0.14, segments=64), (0.03, 0.03, 0.07), (0.1, 1)),
    "disc": (shapes.cylinder(0.045, 0.03, segments=64), (0.015, 0.045, 0.045), (0.1, 1)),
    "ellipsoid": (shapes.sphere(1, segments=64).scaled(np.array([0.02, 0.03, 0.06])), (0.02, 0.03, 0.06), (1, 1)),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", SOLIDS)
def test_a_known_solid_is_recovered_from_noisy_points(name, seed):
    mesh, half_sizes, exponents = SOLIDS[name]
    rng = np.random.default_rng(seed)
    pose = Pose.from_translation(rng.normal(size=3)) @ Pose.random_rotation(rng)
    points = pose.apply(mesh.sample(600, rng).points) + rng.normal(0, 0.0003, (600, 3))
    (fit,) = fit_parts(points)
    assert np.sort(fit.half_sizes) == pytest.approx(half_sizes, abs=0.001)
    assert fit.exponents == pytest.approx(exponents, abs=0.1)
    assert fit.T_object_shape.distance_to(pose) < 0.001
    assert fit.error(pose.apply(mesh.sample(200, rng).points)) < 0.001


def test_a_banana_is_followed_by_several_parts(rng):
    points = builtin_object("banana", painted=True).mesh.sample(800, rng).points
    nearest = np.min([np.abs(part.distances(points)) for part in fit_parts(points)], axis=0)
    assert np.sqrt(np.mean(nearest**2)) < 0.0025 < fit_superquadric(points).error(points)


def test_too_few_points_are_refused():
    with pytest.raises(InputError, match="at least 30"):
        fit_superquadric(np.zeros((5, 3)))
