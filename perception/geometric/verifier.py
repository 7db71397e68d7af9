"""Judging hypotheses: each against the frame, then all together, since no two objects share pixels or space."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import expit

from ...core.frame import PoseEstimate
from ...core.pose import Pose
from .evidence import depth_tolerance, gather_cues
from .scene import LOOSE, Pixels, Scene
from .support import lift
from .template import Template
from .views import OUTLINE_POINTS, SURFACE_POINTS
from .weights import cue_weights

_MAX_SHARED_PIXELS = 0.3
_MAX_SHARED_SPACE = 0.12
_PENETRATION = 0.006


def log_odds(
    pixels: Pixels, template: Template, poses: np.ndarray, surface: int = SURFACE_POINTS, outline: int = OUTLINE_POINTS
) -> np.ndarray:
    """Of each pose being right, from that many surface and outline points."""
    weights = cue_weights()
    return gather_cues(pixels, template.shape, poses, surface, outline) @ weights[:-1] + weights[-1]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    scene: Scene
    template: Template
    T_camera_shape: Pose
    log_odds: float

    @cached_property
    def footprint(self) -> np.ndarray:
        """The indices of the pixels that it explains."""
        scene, mesh, pose = self.scene, self.template.mesh, self.T_camera_shape
        window = self.template.window(pose.matrix[None], scene.intrinsics)
        depth = window.render(mesh, pose, scene.intrinsics)
        rows, columns = np.nonzero(depth)
        at = (rows + window.top) * scene.intrinsics.width + columns + window.left
        tolerance = 2 * depth_tolerance(scene.pixels.noise, pose.translation[2])
        return at[
            (np.abs(scene.pixels.points[at, 2] - depth[rows, columns]) < tolerance) & (scene.pixels.labels[at] >= LOOSE)
        ]

    def as_estimate(self) -> PoseEstimate:
        pose = self.T_camera_shape @ self.template.T_shape_object
        return PoseEstimate(self.template.name, pose, float(expit(self.log_odds)))

    def lifted(self, slack: float) -> "Hypothesis":
        """Raised until it is at most `slack` below its support."""
        poses = self.T_camera_shape.matrix[None].copy()
        lift(self.scene.pixels, self.template.shape.corners, poses, slack)
        return replace(self, T_camera_shape=Pose(poses[0]))

    def excludes(self, other: "Hypothesis") -> bool:
        if other not in self._verdicts:
            self._verdicts[other] = other._verdicts[self] = self._overlaps(other)
        return self._verdicts[other]

    @cached_property
    def _verdicts(self) -> "WeakKeyDictionary[Hypothesis, bool]":
        return WeakKeyDictionary()

    def _overlaps(self, other: "Hypothesis") -> bool:
        reach = (self.template.shape.diameter + other.template.shape.diameter) / 2
        if self.T_camera_shape.distance_to(other.T_camera_shape) > reach:
            return False
        shared = np.count_nonzero(np.isin(self.footprint, other.footprint, kind="table"))
        if shared >= _MAX_SHARED_PIXELS * max(min(len(self.footprint), len(other.footprint)), 1):
            return True
        return max(self._share_inside(other), other._share_inside(self)) > _MAX_SHARED_SPACE

    def _share_inside(self, other: "Hypothesis") -> float:
        points = (other.T_camera_shape.inverse() @ self.T_camera_shape).apply(self.template.shape.surface[:100, :3])
        low, high = other.template.mesh.bounds
        within = points[((points > low + _PENETRATION) & (points < high - _PENETRATION)).all(axis=1)]
        if len(within) <= _MAX_SHARED_SPACE * len(points):
            return 0.0
        nearest = other.template.shape.surface[other.template.tree.query(within)[1]]
        return np.count_nonzero(np.einsum("nd,nd->n", nearest[:, :3] - within, nearest[:, 3:6]) > _PENETRATION) / len(
            points
        )


def explain(hypotheses: Sequence[Hypothesis], counts: Mapping[str, int]) -> list[Hypothesis]:
    """The compatible hypotheses, `counts` of each object at most, that explain the scene best; likeliest first.

    Taking the likeliest first can give one object another's place, so each loser is also tried as the first choice.
    """
    ranked = sorted(hypotheses, key=lambda hypothesis: -hypothesis.log_odds)
    worth = np.logaddexp(0, [hypothesis.log_odds + 1 for hypothesis in ranked])

    def fill(order: Sequence[int]) -> list[int]:
        chosen, left = [], Counter(counts)
        for index in dict.fromkeys(order):
            name = ranked[index].template.name
            if left[name] > 0 and not any(ranked[index].excludes(ranked[other]) for other in chosen):
                chosen.append(index)
                left[name] -= 1
        return sorted(chosen)

    best = fill(range(len(ranked)))
    for index in range(len(ranked)):
        if index not in best and ranked[index].log_odds > -1:
            best = max(best, fill([index, *best, *range(len(ranked))]), key=lambda chosen: worth[chosen].sum())
    return [ranked[index] for index in best]
