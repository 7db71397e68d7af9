"""The estimator that needs no training."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...assets.objects import Catalogue
from ...core.errors import unknown_name
from ...core.frame import Frame, PoseEstimate
from ...core.pose import Pose
from .evidence import depth_tolerance
from .outside import refine_from_afar
from .proposals import Cloud
from .scene import BACKGROUND, Pixels, Scene, prepare_scene
from .search import EFFORTS, find_object, find_rival, polish
from .template import Template, load_template
from .verifier import Hypothesis, explain, log_odds

_BEYOND_DOUBT = 4.5
_MAX_SIMILAR, _MAX_RIVALS = 12, 3
_PROPOSED = 0.7
"""Log odds for a pose that another estimator is sure of."""
_UNASKED = 1.0
"""Log odds against an object that nobody asked for being there."""


class GeometricEstimator:
    def __init__(self, objects: Catalogue) -> None:
        self._objects = objects
        self._templates: dict[str, Template] = {}

    def estimate(
        self, frame: Frame, wanted: Mapping[str, int], proposals: Sequence[PoseEstimate] = ()
    ) -> list[PoseEstimate]:
        """Up to `wanted[name]` poses of each object, likeliest first. Those that score under 0.5 are guesses.

        `proposals` from elsewhere are refined, and compete with the estimator's own under the same verifier.
        """
        diameters = [self._template(name).shape.diameter for name, count in wanted.items() if count > 0]
        return self.search(prepare_scene(frame, diameters), wanted, proposals) if diameters else []

    def search(
        self, scene: Scene, wanted: Mapping[str, int], proposals: Sequence[PoseEstimate] = ()
    ) -> list[PoseEstimate]:
        """`estimate` on a prepared scene."""
        rng = np.random.default_rng(0)
        asked = [proposal for proposal in proposals if wanted.get(proposal.name) and _is_finite(proposal)]
        hypotheses = [hypothesis for proposal in asked for hypothesis in self._adopt(scene, proposal)]
        sure: list[Hypothesis] = []
        chosen, challenged = [], set()
        for effort in EFFORTS:
            if not (missing := Counter(wanted) - Counter(hypothesis.template.name for hypothesis in sure)):
                break
            pixels = _without(scene.pixels, sure)
            cloud = Cloud.of(pixels, rng)
            for name, count in missing.items():
                hypotheses += find_object(scene, pixels, cloud, self._template(name), count, effort, rng)
            chosen = explain(hypotheses, wanted)
            while doubtful := [one for one in chosen if one not in challenged and 0 < one.log_odds < _BEYOND_DOUBT]:
                for hypothesis in doubtful:
                    hypotheses[hypotheses.index(hypothesis)] = tested = self._challenge(hypothesis, wanted, rng)
                    challenged.add(tested)
                chosen = explain(hypotheses, wanted)
            sure = [hypothesis for hypothesis in chosen if hypothesis.log_odds > effort.enough]
        slack = 2 * depth_tolerance(scene.pixels.noise, 0.7)
        return [hypothesis.lifted(slack).as_estimate() for hypothesis in chosen]

    def refine(self, scene: Scene, estimate: PoseEstimate, mask: np.ndarray | None = None) -> PoseEstimate:
        """ICP from a pose that may be far off along its line of sight, on the pixels of `mask` if given."""
        if not _is_finite(estimate):
            return estimate
        template = self._template(estimate.name)
        pixels = scene.pixels if mask is None else scene.limited_to(mask)
        best = Hypothesis(scene, template, Pose(refine_from_afar(pixels, template, estimate.T_camera_object)), 0)
        return replace(best.lifted(0.001).as_estimate(), score=estimate.score)

    def _challenge(self, hypothesis: Hypothesis, wanted: Mapping[str, int], rng: np.random.Generator) -> Hypothesis:
        """The hypothesis with lower odds if another object of the catalogue could be what it has found."""
        size = np.linalg.norm(hypothesis.template.mesh.extents)
        others = [name for name in self._objects if not wanted.get(name)]
        ratios = {name: np.linalg.norm(self._objects[name].mesh.extents) / size for name in others}
        similar = sorted(
            (name for name in others if 0.75 < ratios[name] < 2.3), key=lambda name: abs(ratios[name] - 1.1)
        )
        if not similar or not len(hypothesis.footprint):
            return hypothesis
        scene, cloud = hypothesis.scene, Cloud.of(hypothesis.scene.pixels, rng, hypothesis.footprint)
        templates = sorted(
            map(self._template, similar[:_MAX_SIMILAR]), key=lambda template: -cloud.appeal(template, 1).sum()
        )
        rivals = [rival for template in templates[:_MAX_RIVALS] for rival in find_rival(scene, cloud, template, rng)]
        strongest = max((rival.log_odds for rival in rivals if rival.excludes(hypothesis)), default=-np.inf)
        return replace(hypothesis, log_odds=hypothesis.log_odds - np.logaddexp(0, strongest - _UNASKED))

    def _adopt(self, scene: Scene, proposal: PoseEstimate) -> tuple[Hypothesis, Hypothesis]:
        """The proposal, refined, with a little credit for its own score; and the best of its lookalikes."""
        template = self._template(proposal.name)
        pose = refine_from_afar(scene.pixels, template, proposal.T_camera_object)
        odds = log_odds(scene.pixels, template, pose[None])[0] + _PROPOSED * np.clip(proposal.score, 0, 1)
        return Hypothesis(scene, template, Pose(pose), odds), polish(scene, scene.pixels, template, pose)

    def _template(self, name: str) -> Template:
        if name not in self._templates:
            if name not in self._objects:
                raise unknown_name("object", name, self._objects)
            self._templates[name] = load_template(name, self._objects[name])
        return self._templates[name]


def _is_finite(estimate: PoseEstimate) -> bool:
    """The kernels don't check their indices, so no NaN may reach them."""
    return bool(np.isfinite(estimate.T_camera_object.matrix).all())


def _without(pixels: Pixels, explained: Sequence[Hypothesis]) -> Pixels:
    labels = pixels.labels.copy()
    for hypothesis in explained:
        labels[hypothesis.footprint] = BACKGROUND
    return pixels._replace(labels=labels)
