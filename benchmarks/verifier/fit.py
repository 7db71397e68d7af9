"""Fits the geometric verifier's weights on simulated frames: `python -m graspgym.benchmarks.verifier.fit`.

Only a change to the verifier's cues calls for this. It takes about five minutes of one core.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from ...assets.builtin import BUILTIN_NAMES, builtin_object
from ...assets.objects import ObjectModel
from ...core.frame import LabelledFrame
from ...core.pose import Pose
from ...perception.geometric.evidence import CUES, gather_cues
from ...perception.geometric.icp import CLOSE, FINE, refine_poses
from ...perception.geometric.proposals import Cloud, voted_poses
from ...perception.geometric.scene import Scene, prepare_scene
from ...perception.geometric.search import EFFORTS, find_object
from ...perception.geometric.template import Template, load_template
from ...perception.geometric.views import OUTLINE_POINTS, SURFACE_POINTS
from ...perception.geometric.weights import replace_cue_weights
from ..pose_errors import PoseErrors
from ..progress import track
from .frames import hard_frames

_ROUNDS, _GROUPS, _OBJECTS, _FRAMES = 2, 8, 6, 12
_COST_OF_WRONG = 2.0
"""Trusting a wrong pose costs this many times as much as doubting a right one."""
_DECAY = 0.1
_MOST = {"hidden": 1.5, "ghost": 4.0}
"""Surface that is not measured must not count for more than surface that fits."""
_RIGHT, _WRONG = 0.12, 0.25
"""MSSD in diameters. Poses between the two teach nothing."""

Group = tuple[Sequence[ObjectModel], Sequence[LabelledFrame]]


@dataclass(frozen=True)
class Search:
    """The cues of the poses that one search for one object came upon."""

    right: np.ndarray
    wrong: np.ndarray
    turned: np.ndarray
    """In the object's very place, but turned. Such a pose should lose to the right one, yet it is worth a grasp."""


def simulated_groups(seeds: Iterable[int]) -> Iterator[Group]:
    for seed in seeds:
        rng = np.random.default_rng(seed)
        names = np.random.default_rng(seed // 8).permutation(BUILTIN_NAMES)[seed % 8 :: 8][:_OBJECTS]
        models = [builtin_object(str(name), painted=rng.random() < 0.25) for name in names]
        yield models, hard_frames(models, _FRAMES, seed)


def searches(groups: Iterable[Group]) -> Iterator[Search]:
    """Each frame is searched for its own objects, and for two of the group before, which are absent."""
    rng, earlier = np.random.default_rng(0), []
    for models, frames in groups:
        own = [(load_template(model.name, model), PoseErrors.of(model)) for model in models]
        for labelled in frames:
            sought = own + [earlier[index] for index in rng.permutation(len(earlier))[:2]]
            scene = prepare_scene(labelled.frame, [template.shape.diameter for template, _ in own])
            cloud = Cloud.of(scene.pixels, rng)
            for template, errors in sought:
                plain = replace(template, shape=template.shape._replace(colored=False))
                yield _search(scene, cloud, plain if rng.random() < 0.12 else template, errors, labelled, rng)
        earlier = own


def _search(
    scene: Scene, cloud: Cloud, template: Template, errors: PoseErrors, frame: LabelledFrame, rng: np.random.Generator
) -> Search:
    labels = [label for label in frame.labels if label.name == template.name]
    truths = [label.T_camera_object for label in labels]
    found = [one.T_camera_shape.matrix for one in find_object(scene, scene.pixels, cloud, template, 2, EFFORTS[1], rng)]
    # Poses straight from the vote keep the weights right about plain mistakes, which a search never ends on.
    starts = list(voted_poses(cloud, template, cloud.appeal(template, 0.5), 2, 4, rng)[::2])
    for label in (label for label in labels if label.visible_fraction > 0.25):
        truth = (label.T_camera_object @ template.T_shape_object.inverse()).matrix
        starts += [truth, *(truth @ rng.permutation(template.lookalikes)[:5])]
    starts = refine_poses(scene.pixels, template.shape, np.reshape(starts, (-1, 4, 4)), CLOSE)
    poses = np.concatenate([np.reshape(found, (-1, 4, 4)), refine_poses(scene.pixels, template.shape, starts, FINE)])
    cues = gather_cues(scene.pixels, template.shape, poses, SURFACE_POINTS, OUTLINE_POINTS)
    gaps = np.array([_gaps(template, errors, Pose(pose), truths) for pose in poses]).reshape(-1, 3)
    exact, symmetric, nearest = gaps.T
    # A symmetric copy is right in shape and wrong in print, so it counts only if the search itself chose it.
    right = (exact < _RIGHT) | ((symmetric < _RIGHT) & (np.arange(len(poses)) < len(found)))
    in_place = nearest < 0.07 + 0.004 / errors.diameter
    return Search(cues[right], cues[(symmetric > _WRONG) & ~in_place], cues[(symmetric > _WRONG) & in_place])


def _gaps(template: Template, errors: PoseErrors, T_camera_shape: Pose, truths: list[Pose]) -> np.ndarray:
    """In diameters from the nearest truth: the largest move of a point, MSSD, and how far the surface sticks out."""
    pose, points = T_camera_shape @ template.T_shape_object, template.shape.surface[:60, :3]
    if not truths or (truth := min(truths, key=pose.distance_to)).distance_to(pose) > 2 * errors.diameter:
        return np.full(3, np.inf)
    # A bias in depth is not the pose's fault.
    ray = T_camera_shape.translation / np.linalg.norm(T_camera_shape.translation)
    bias = np.clip((T_camera_shape.translation - truth.apply(errors.mesh.center)) @ ray, 0, 0.02)
    truth = Pose.from_translation(bias * ray) @ truth
    moved = (template.T_shape_object @ truth.inverse() @ T_camera_shape).apply(points)
    outside = np.quantile(template.tree.query(moved)[0], 0.9)
    return np.array([np.linalg.norm(moved - points, axis=1).max(), errors.mssd(pose, truth), outside]) / errors.diameter


def fit_weights(found: Sequence[Search]) -> np.ndarray:
    """Logistic regression on right against wrong, and on each search's right pose outranking its others."""
    right = np.concatenate([one.right for one in found])
    wrong = np.concatenate([one.wrong for one in found])
    leads = np.concatenate([one.right[0] - np.vstack([one.wrong, one.turned]) for one in found if len(one.right)])
    # Each row should get positive log odds. The last column is the constant's.
    parts = [(right, 1, 1), (-wrong, -1, _COST_OF_WRONG), (2 * leads, 0, 0.5)]
    rows = np.concatenate([np.column_stack([cues, np.full(len(cues), constant)]) for cues, constant, _ in parts])
    costs = np.concatenate([np.full(len(cues), cost) for cues, _, cost in parts])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = rows @ weights
        slope = 2 * _DECAY * weights - (costs * expit(-odds)) @ rows
        return float(costs @ np.logaddexp(0, -odds) + _DECAY * weights @ weights), slope

    # Every cue keeps its sign and some weight, so that it still counts on frames unlike any simulated one.
    bounds = [(least if least > 0 else None, least if least < 0 else None) for least in [*CUES.values(), 0]]
    for name, most in _MOST.items():
        bounds[list(CUES).index(name)] = (CUES[name], most)
    return minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x


if __name__ == "__main__":
    examples: list[Search] = []
    # Each round searches with the weights of the last, and so meets the mistakes that those allow.
    for first in range(0, _ROUNDS * _GROUPS, _GROUPS):
        examples += searches(track(simulated_groups(range(first, first + _GROUPS)), "Simulating", _GROUPS))
        replace_cue_weights(fit_weights(examples))
