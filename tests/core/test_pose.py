import numpy as np
import pytest

from graspgym.core import Frame, InputError, Intrinsics, Pose, Symmetries
from graspgym.core.symmetry import Axis


def random_pose(rng):
    return Pose.from_translation(rng.normal(size=3)) @ Pose.random_rotation(rng)


def test_group_laws_and_conversions(rng):
    for _ in range(30):
        a, b, point = random_pose(rng), random_pose(rng), rng.normal(size=3)
        assert np.allclose((a @ a.inverse()).matrix, np.eye(4))
        assert np.allclose((a @ b).apply(point), a.apply(b.apply(point)))
        assert np.allclose(Pose.from_rotvec(a.as_rotvec(), a.translation).matrix, a.matrix)
        assert np.allclose(Pose.from_quaternion_xyzw(a.as_quaternion_xyzw(), a.translation).matrix, a.matrix)
        assert Pose.from_rounded(a.matrix.round(3)).angle_to(a) < 2e-3
        assert a.angle_to(b) == pytest.approx(np.linalg.norm((a.inverse() @ b).as_rotvec()))


def test_a_quarter_turn_about_z_takes_x_to_y():
    for pose in (
        Pose.from_rotvec((0, 0, np.pi / 2)),
        Pose.from_rpy((0, 0, np.pi / 2)),
        Pose.from_quaternion_xyzw((0, 0, 1, 1)),
    ):
        assert np.allclose(pose.apply((1, 0, 0)), (0, 1, 0))


@pytest.mark.parametrize("target", [(0, 0, 2), (0, 0, -1), (3, -4, 0)])
def test_aligning_handles_parallel_and_opposite_directions(target):
    assert np.allclose(Pose.aligning((0, 0, 1), target).rotate((0, 0, 1)), target / np.linalg.norm(target))


def test_look_at_puts_up_at_the_top_of_the_image():
    camera, T_camera_world = Intrinsics(500, 500, 320, 240, 640, 480), Pose.look_at((1, 0, 0), (0, 0, 0)).inverse()
    assert np.allclose(camera.project(T_camera_world.apply([(0, 0, 0), (0, 0, 0.1)])), [(320, 240), (320, 190)])


def test_back_projection_undoes_projection(rng):
    camera = Intrinsics(50, 60, 11.2, 17.9, 40, 30)
    pixels = camera.project(camera.back_project(rng.uniform(0.3, 2, (30, 40)).astype(np.float32)))
    assert np.allclose(pixels, np.stack(np.meshgrid(range(40), range(30)), -1), atol=1e-3)


def test_a_continuous_symmetry_keeps_its_axis_in_place():
    axis = Axis(np.array([0.0, 0, 1]), np.array([1.0, 2, 0]))
    matrices = Symmetries((Pose.from_rotvec((0, 0, 0)),), (axis,)).matrices(10)
    assert matrices.shape == (20, 4, 4)
    assert np.allclose(matrices @ (1, 2, 5, 1), (1, 2, 5, 1))


@pytest.mark.parametrize(
    ("color", "depth", "cause"),
    [
        (np.zeros((4, 4, 3)), None, "uint8"),
        (np.zeros((4, 4, 3), np.uint8), np.ones((4, 5)), "registered"),
        (np.zeros((4, 4, 3), np.uint8), np.ones((4, 4), np.uint16), "metres"),
        (np.zeros((4, 4, 3), np.uint8), np.full((4, 4), 700.0), "units"),
    ],
)
def test_unusable_arrays_name_the_cause(color, depth, cause):
    with pytest.raises(InputError, match=cause):
        Frame.from_arrays(color, depth, np.eye(3))
