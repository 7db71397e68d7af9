"""Finding one object: many rough poses are narrowed to a few exact ones, spending more on each as fewer remain."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ...core.pose import Pose
from .icp import CLOSE, FINE, ROUGH, Schedule, refine_poses
from .proposals import Cloud, resting_guesses, voted_poses
from .scene import Pixels, Scene
from .template import Template
from .verifier import Hypothesis, log_odds

_BEHIND = 7.0
"""A pose whose log odds are this far behind the leader's is dropped, unless they are above `_PLAUSIBLE`."""
_PLAUSIBLE = -3.5
_MANY_LOOKALIKES = 40


@dataclass(frozen=True)
class Effort:
    hits: int
    """Reference points that should fall on the object."""
    max_references: int
    resting_guesses: int
    trust_color: float
    shortlist: int
    enough: float
    """The log odds of a pose for which no further search is made."""


EFFORTS = (
    Effort(hits=8, max_references=120, resting_guesses=0, trust_color=0.95, shortlist=8, enough=1.5),
    Effort(hits=16, max_references=300, resting_guesses=1500, trust_color=0.9, shortlist=12, enough=0.5),
    Effort(hits=32, max_references=700, resting_guesses=4000, trust_color=0.7, shortlist=16, enough=-np.inf),
)


def find_object(
    scene: Scene, pixels: Pixels, cloud: Cloud, template: Template, count: int, effort: Effort, rng: np.random.Generator
) -> list[Hypothesis]:
    """Hypotheses for `count` instances among `pixels`, which are the scene's less what is already explained."""
    appeal = cloud.appeal(template, effort.trust_color)
    if not appeal.any():
        return []
    poses = voted_poses(cloud, template, appeal, effort.hits, effort.max_references * (1 + count // 3), rng)
    if scene.support is not None and effort.resting_guesses:
        guesses = resting_guesses(cloud, template, appeal, scene.support, effort.resting_guesses, rng)
        promise = log_odds(pixels, template, guesses, 20, 8)
        poses = np.concatenate([poses, guesses[np.argsort(-promise)[: effort.resting_guesses // 25]]])
    poses, _ = _narrow(pixels, template, poses, ROUGH, effort.shortlist + 4 * (count - 1))
    poses, odds = _narrow(pixels, template, poses, CLOSE, count + 2, spacing=0.4)
    worthwhile = (np.arange(len(poses)) < count) | (odds > odds[:count].min(initial=np.inf) - 3)
    return [polish(scene, pixels, template, pose) for pose in poses[worthwhile]]


def find_rival(scene: Scene, cloud: Cloud, template: Template, rng: np.random.Generator) -> list[Hypothesis]:
    """A quick look at whether the object accounts for a small `cloud`."""
    poses = voted_poses(cloud, template, np.ones(len(cloud.patches)), 12, 12, rng)
    poses, odds = _narrow(scene.pixels, template, _narrow(scene.pixels, template, poses, ROUGH, 3)[0], CLOSE, 1)
    return [polish(scene, scene.pixels, template, pose) for pose in poses[odds > _PLAUSIBLE]]


def polish(scene: Scene, pixels: Pixels, template: Template, pose: np.ndarray) -> Hypothesis:
    """The best of a nearly right pose and its lookalikes."""
    turned = pose @ template.lookalikes
    if len(turned) > _MANY_LOOKALIKES:
        turned = turned[np.argsort(-log_odds(pixels, template, turned, 48, 4))[: _MANY_LOOKALIKES // 2]]
    turned, _ = _narrow(pixels, template, turned, ROUGH, 7)
    finalists, _ = _narrow(pixels, template, np.concatenate([pose[None], turned]), CLOSE, 3)
    poses = refine_poses(pixels, template.shape, finalists, FINE)
    odds = log_odds(scene.pixels, template, poses)
    return Hypothesis(scene, template, Pose(poses[odds.argmax()]), float(odds.max()))


def _narrow(
    pixels: Pixels, template: Template, poses: np.ndarray, schedule: Schedule, keep: int, spacing: float = 0.1
) -> tuple[np.ndarray, np.ndarray]:
    """Refine the poses, and keep the best that differ by `spacing` diameters. Also gives their log odds."""
    if not len(poses):
        return poses, np.empty(0)
    poses = refine_poses(pixels, template.shape, poses, schedule)
    odds = log_odds(pixels, template, poses, max(schedule.surface_points, 56), max(schedule.outline_points, 24))
    order = np.argsort(-odds)[: 8 * keep]
    order = order[odds[order] > min(odds[order[0]] - _BEHIND, _PLAUSIBLE)]
    places = np.hstack([poses[order, :3, 3] / template.shape.diameter, poses[order, :3, :3].reshape(-1, 9) / 4])
    alike, free, kept = cdist(places, places) < spacing, np.ones(len(order), bool), []
    while len(kept) < keep and free.any():
        kept.append(free.argmax())
        free &= ~alike[kept[-1]]
    return poses[order[kept]], odds[order[kept]]
