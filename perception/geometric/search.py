"""Finding one object: many rough poses are narrowed to a few exact ones, spending more on each as fewer remain."""

from dataclasses import dataclass

import numpy as np

from ...core.pose import Pose
from .icp import CLOSE, FINE, ROUGH, Schedule, refine_poses
from .proposals import Cloud, resting_guesses, voted_poses
from .scene import Pixels, Scene
from .template import Template
from .verifier import Hypothesis, log_odds

_HOPELESS = 8.0
"""Log odds behind the leader."""


@dataclass(frozen=True)
class Effort:
    hits: int
    """Reference points that should fall on the object."""
    max_references: int
    resting_guesses: int
    trust_color: float
    shortlist: int


EFFORTS = (Effort(8, 120, 0, 0.95, 8), Effort(20, 300, 3000, 0.9, 12), Effort(40, 500, 6000, 0.6, 16))


def find_object(
    scene: Scene, pixels: Pixels, cloud: Cloud, template: Template, count: int, effort: Effort, rng: np.random.Generator
) -> list[Hypothesis]:
    """Hypotheses for `count` instances among `pixels`, which are the scene's less what is already explained."""
    appeal = cloud.appeal(template, effort.trust_color)
    if not appeal.any():
        return []
    poses = voted_poses(cloud, template, appeal, effort.hits, effort.max_references, rng)
    if scene.support is not None and effort.resting_guesses:
        guesses = resting_guesses(cloud, template, appeal, scene.support, effort.resting_guesses, rng)
        promise = log_odds(pixels, template, guesses, 20, 8)
        poses = np.concatenate([poses, guesses[np.argsort(-promise)[: effort.resting_guesses // 40]]])
    poses = _narrow(pixels, template, poses, ROUGH, effort.shortlist + 4 * (count - 1))
    poses = _narrow(pixels, template, poses, CLOSE, count + 2, spacing=0.4)
    return [polish(scene, pixels, template, pose) for pose in poses]


def polish(scene: Scene, pixels: Pixels, template: Template, pose: np.ndarray) -> Hypothesis:
    """The best of a nearly right pose and its lookalikes."""
    turned = pose @ template.lookalikes
    if len(turned) > 100:
        turned = turned[np.argsort(-log_odds(pixels, template, turned, 64, 1))[:30]]
    rivals = _narrow(pixels, template, _narrow(pixels, template, turned, ROUGH, 4), CLOSE, 2)
    poses = refine_poses(pixels, template.shape, np.concatenate([pose[None], rivals]), FINE)
    odds = log_odds(scene.pixels, template, poses)
    return Hypothesis(scene, template, Pose(poses[odds.argmax()]), float(odds.max()))


def _narrow(
    pixels: Pixels, template: Template, poses: np.ndarray, schedule: Schedule, keep: int, spacing: float = 0.1
) -> np.ndarray:
    """Refine the poses, and keep the best that differ by `spacing` diameters."""
    poses = refine_poses(pixels, template.shape, poses, schedule)
    odds = log_odds(pixels, template, poses, max(schedule.surface_points, 64), max(schedule.outline_points, 24))
    places = np.hstack([poses[:, :3, 3] / template.shape.diameter, poses[:, :3, :3].reshape(-1, 9) / 4])
    kept: list[int] = []
    while len(kept) < keep and odds.max(initial=-np.inf) > -np.inf:
        kept.append(best := int(odds.argmax()))
        if len(kept) == 1:
            odds[odds < min(odds[best] - _HOPELESS, -2)] = -np.inf
        odds[np.square(places - places[best]).sum(axis=1) < spacing**2] = -np.inf
    return poses[kept]
