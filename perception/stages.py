"""The stages of perception, and how each is chosen by name."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..core.plugins import find_factory

if TYPE_CHECKING:
    from ..assets.objects import Catalogue
    from ..core.frame import Frame, PoseEstimate

ESTIMATORS = {
    "geometric": "graspgym.perception.geometric:GeometricEstimator",
    "pyrapose": "graspgym.perception.pyrapose.estimator:PyraPoseEstimator",
    "pyrapose-icp": "graspgym.perception.pyrapose.estimator:PyraPoseIcpEstimator",
    "densefusion": "graspgym.perception.ccm.estimator:DenseFusionEstimator",
    "ccm": "graspgym.perception.ccm.estimator:CcmEstimator",
    "fused": "graspgym.perception.fused:FusedEstimator",
}
TRANSLATORS = {"ccm": "graspgym.perception.ccm.estimator:FrameTranslator"}


class Estimator(Protocol):
    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        """Poses for the objects in `wanted`, which says how many of each to look for."""
        ...


class Translator(Protocol):
    def translate(self, frame: Frame) -> Frame:
        """The frame as the simulator would have drawn it, with nothing moved."""
        ...


def make_estimator(name: str, objects: Catalogue, weights: Path | None = None) -> Estimator:
    """A built-in estimator, or a user's `module:factory`, which is called with the catalogue alone."""
    factory = find_factory("estimator", name, ESTIMATORS)
    return factory(objects, weights) if name in ESTIMATORS and name != "geometric" else factory(objects)


def make_translator(name: str, objects: Catalogue, weights: Path | None = None) -> Translator:
    """A built-in translator, or a user's `module:factory`, which is called with the catalogue alone."""
    factory = find_factory("translator", name, TRANSLATORS)
    return factory(objects, weights) if name in TRANSLATORS else factory(objects)
