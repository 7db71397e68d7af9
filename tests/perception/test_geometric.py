from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from graspgym.assets.bop import BopDataset
from graspgym.assets.builtin import builtin_objects
from graspgym.assets.objects import ObjectModel
from graspgym.assets.resting import resting_poses
from graspgym.benchmarks.bop_score import score_results
from graspgym.benchmarks.pose_errors import PoseErrors
from graspgym.benchmarks.verifier.fit import fit_weights, searches
from graspgym.benchmarks.verifier.frames import CROWDED, hard_frames
from graspgym.core import Frame, InputError, Intrinsics, Pose, PoseEstimate
from graspgym.core.render import Instance, default_renderer
from graspgym.core.shapes import box, joined
from graspgym.envs.sensors import noisy_color, noisy_depth
from graspgym.perception import GeometricEstimator, PoseFinder, estimate_poses
from graspgym.perception.geometric import prepare_scene
from graspgym.perception.geometric.template import load_template
from graspgym.perception.geometric.verifier import Hypothesis, explain, log_odds

CAMERA = Intrinsics(600, 615, 330, 228, 640, 480)
T_TABLE_CAMERA = Pose.look_at((0.05, -0.45, 0.6), (0, 0, 0))
TABLE = Instance(box((1.2, 1.0, 0.02), (150, 140, 120)), Pose.from_translation((0, 0, -0.01)))
BANANA, MUSTARD, BRICK, SCISSORS = "011_banana", "006_mustard_bottle", "061_foam_brick", "037_scissors"


@pytest.fixture(scope="module")
def objects():
    halves = [
        box((0.05, 0.06, 0.04), color).transformed(Pose.from_translation((x, 0, 0)))
        for x, color in [(0.275, (210, 30, 30)), (0.325, (30, 60, 210))]
    ]
    return builtin_objects([BANANA, MUSTARD, BRICK, SCISSORS], painted=True) | {
        "duo": ObjectModel("duo", joined(*halves))
    }


@pytest.fixture(scope="module")
def estimator(objects):
    return GeometricEstimator(objects)


def photograph(objects, names, seed):
    """The objects on random stable faces around a ring, through a D435; and their true poses."""
    rng, placed = np.random.default_rng(seed), []
    for index, name in enumerate(names):
        rests, angle = resting_poses(objects[name]), 2 * np.pi * index / len(names)
        rest = rests[rng.choice(len(rests), p=[one.probability for one in rests])]
        spot = Pose.from_rotvec((0, 0, rng.uniform(0, 7)), (0.2 * np.cos(angle), 0.16 * np.sin(angle), 0))
        placed.append((name, spot @ rest.T_table_object))
    instances = [Instance(objects[name].mesh, pose) for name, pose in placed]
    picture = default_renderer().render([*instances, TABLE], CAMERA, T_TABLE_CAMERA)
    frame = Frame(noisy_color(picture.color, rng), noisy_depth(picture.depth, CAMERA, rng), CAMERA)
    return frame, [PoseEstimate(name, T_TABLE_CAMERA.inverse() @ pose) for name, pose in placed]


def error(objects, estimates, truth):
    """ADD(-S) of the nearest estimate, in diameters."""
    errors = PoseErrors.of(objects[truth.name])
    same = [one.T_camera_object for one in estimates if one.name == truth.name]
    return min(errors.add_s(pose, truth.T_camera_object) for pose in same) / errors.diameter


def moved(estimate, shift_on_table):
    shift = Pose.from_translation(T_TABLE_CAMERA.inverse().rotate(shift_on_table))
    return replace(estimate, T_camera_object=shift @ estimate.T_camera_object)


@pytest.mark.parametrize("seed", range(3))
def test_repeated_and_flat_objects_are_found_on_any_face(objects, estimator, seed):
    names = [BANANA, BRICK, MUSTARD, BRICK, SCISSORS]
    frame, truths = photograph(objects, names, seed)
    estimates = estimator.estimate(frame, Counter(names))
    assert sorted(one.name for one in estimates) == sorted(names)
    assert max(error(objects, estimates, truth) for truth in truths) < 0.07
    assert min(one.score for one in estimates) > 0.5


def test_the_same_frame_gives_the_same_pose(objects, estimator):
    frame, _ = photograph(objects, [BANANA, MUSTARD], 3)
    [first], [again] = (one.estimate(frame, {BANANA: 1}) for one in (estimator, GeometricEstimator(objects)))
    assert np.array_equal(first.T_camera_object.matrix, again.T_camera_object.matrix)


def test_an_absent_object_or_instance_gets_no_confident_pose(objects, estimator):
    frame, _ = photograph(objects, [MUSTARD, "duo", SCISSORS], 4)
    for wanted in ({BANANA: 1}, {BRICK: 1}, {MUSTARD: 3}):
        confident = [one.name for one in estimator.estimate(frame, wanted) if one.score >= 0.5]
        assert confident == [MUSTARD] * (MUSTARD in wanted)


def test_colour_decides_between_poses_that_depth_cannot_tell_apart(objects, estimator):
    frame, [truth] = photograph(objects, ["duo"], 5)
    turned = PoseEstimate("duo", truth.T_camera_object @ Pose.from_rotvec((0, 0, np.pi), (0.6, 0, 0)))
    [found] = estimator.estimate(frame, {"duo": 1}, proposals=[turned])
    red_end = (0.25, 0, 0)
    assert found.T_camera_object.apply(red_end) == pytest.approx(truth.T_camera_object.apply(red_end), abs=0.004)


def test_poses_that_float_sink_or_overlap_are_rejected(objects):
    frame, [truth, _] = photograph(objects, [MUSTARD, BRICK], 6)
    scene = prepare_scene(frame)
    template = load_template(MUSTARD, objects[MUSTARD])

    def verified(*estimates):
        poses = [each.T_camera_object @ template.T_shape_object.inverse() for each in estimates]
        found = [Hypothesis(scene, template, p, log_odds(scene.pixels, template, p.matrix[None])[0]) for p in poses]
        return [each.as_estimate() for each in explain(found, {MUSTARD: len(estimates)})]

    for height in (0.04, -0.025):
        assert verified(moved(truth, (0, 0, height)))[0].score < 0.2
    [kept] = verified(moved(truth, (0.01, 0, 0)), truth)
    assert kept.score > 0.5
    assert kept.T_camera_object.distance_to(truth.T_camera_object) < 1e-9


def test_icp_mends_a_wrong_distance_and_keeps_out_of_the_table(objects, estimator):
    frame, [truth, _] = photograph(objects, [BANANA, BRICK], 7)
    pose = truth.T_camera_object
    far = replace(truth, T_camera_object=Pose.from_parts(pose.rotation, pose.translation * 1.12))
    assert error(objects, [estimator.refine(prepare_scene(frame), far)], truth) < 0.02
    # With an empty mask there is nothing to fit, and only the table acts.
    blind = estimator.refine(prepare_scene(frame), moved(truth, (0, 0, -0.02)), np.zeros((480, 640), bool))
    assert (T_TABLE_CAMERA @ blind.T_camera_object).apply(objects[BANANA].mesh.vertices)[:, 2].min() > -0.003


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (120, 160)])
def test_frames_that_show_nothing_give_nothing_confident(estimator, rng, shape):
    color, camera = rng.integers(0, 255, (*shape, 3), np.uint8), [[200, 0, 80], [0, 200, 60], [0, 0, 1]]
    for depth in (np.zeros(shape), np.full(shape, 0.7), rng.uniform(0.01, 3, shape)):
        estimates = estimator.estimate(Frame.from_arrays(color, depth, camera), {BRICK: 1, BANANA: 0})
        assert all(one.score < 0.5 and np.isfinite(one.T_camera_object.matrix).all() for one in estimates)


def test_a_proposal_at_an_absurd_distance_is_passed_over(objects, estimator):
    frame, [truth, _] = photograph(objects, [BANANA, BRICK], 8)
    rays = CAMERA.rays(np.mgrid[20:640:100, 20:480:100].reshape(2, -1).T)
    proposals = [PoseEstimate(BANANA, Pose.from_translation(4e29 * ray), 1.0) for ray in rays]
    assert error(objects, estimator.estimate(frame, {BANANA: 1}, proposals), truth) < 0.03


def test_plain_arrays_and_an_uncoloured_trimesh(objects):
    frame, [truth, _] = photograph(objects, [BANANA, BRICK], 8)
    depth = np.where(frame.depth > 0, frame.depth, np.nan).astype(float)
    estimates = estimate_poses(frame.color, depth, CAMERA.matrix.tolist(), {BANANA: objects[BANANA].mesh.as_trimesh()})
    assert error(objects, estimates, truth) < 0.03


def test_bad_arrays_and_meshes_are_named(objects):
    find, color, depth = PoseFinder(objects), np.zeros((48, 64, 3), np.uint8), np.ones((48, 64))
    with pytest.raises(InputError, match="metres"):
        find(color, depth * 700, CAMERA.matrix)
    with pytest.raises(InputError, match="Unknown object 'mug'"):
        find(color, depth, CAMERA.matrix, {"mug": 1})
    with pytest.raises(InputError, match="whole number"):
        find(color, depth, CAMERA.matrix, {BANANA: -1})
    with pytest.raises(InputError, match="units"):
        PoseFinder({"banana": objects[BANANA].mesh.scaled(1000)})


def test_weights_fitted_on_a_few_hard_frames_tell_right_from_wrong_on_others(objects):
    models = [objects[name] for name in (BANANA, MUSTARD, BRICK)]
    frames = hard_frames(models, 8, 0, replace(CROWDED, placements=("resting",), max_distractors=10))
    weights = fit_weights(list(searches([(models, frames[:4])])))
    held_out = [one for one in searches([(models, frames[4:])]) if len(one.right) and len(one.wrong)]
    wins = [(one.right @ weights[:-1]).max() > (one.wrong @ weights[:-1]).max() for one in held_out]
    assert len(wins) >= 8
    assert np.mean(wins) > 0.8


def test_real_frames(data):
    dataset = BopDataset(data("bop/ycb-real"))
    estimator = GeometricEstimator(dataset.objects)
    results = {image: estimator.estimate(dataset.frame(image), wanted) for image, wanted in dataset.targets.items()}
    scores = score_results(dataset, results)
    assert scores["add"] >= 0.9
    assert scores["ar_mssd"] >= 0.85
