"""GRASPA's scores S0 to S6 and their composite."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from ...assets.graspa.board import Regions
from ...assets.graspa.files import Attempt, ObjectGrasps
from ...core.errors import InputError
from ...core.pose import Pose

Poses = Mapping[str, Pose]


@dataclass(frozen=True)
class Thresholds:
    """GRASPA leaves these to the user, who reports them with the score. The defaults are its authors'."""

    reach_metres: float = 0.02
    reach_radians: float = 0.5
    calibration_metres: float = 0.045
    calibration_radians: float = 0.8
    least_reachability: float = 0.5
    least_calibration: float = 0.5

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not value >= 0:
                raise InputError(f"The threshold {name} must be zero or more; got {value}.")


@dataclass(frozen=True)
class RegionScores:
    reachability: float
    calibration: float


def region_shares(
    visits: Sequence[tuple[Poses, Poses]], regions: Regions, metres: float, radians: float
) -> dict[int, float]:
    """For each region, the share of its target poses that were met. `visits` pairs targets with reached poses."""
    passes: dict[int, list[bool]] = {region: [] for region in range(1, 7)}
    for targets, reached in visits:
        for name, target in targets.items():
            pose = reached.get(name)
            met = pose is not None and target.distance_to(pose) <= metres and target.angle_to(pose) <= radians
            for region in regions.holding(target.translation):
                passes[region].append(met)
    return {region: fmean(results) for region, results in passes.items()}


def score_object(grasps: ObjectGrasps, objects_in_layout: int, clutter: bool) -> dict[str, Any]:
    """S2 to S6 and the composite, each a mean over the attempts. S6 exists in clutter only."""

    def avoidance(attempt: Attempt) -> float:
        return max(0.0, 1 - attempt.hits / objects_in_layout) if clutter else 0.0

    def mean(score: Callable[[Attempt], float]) -> float:
        return fmean(map(score, grasps.attempts)) if grasps.attempts else 0.0

    return {
        "attempts": len(grasps.attempts),
        "graspability": int(grasps.graspable),
        "quality": mean(lambda attempt: attempt.quality),
        "success": mean(lambda attempt: attempt.success),
        "stability": mean(lambda attempt: attempt.stability),
        "obstacle_avoidance": mean(avoidance) if clutter else None,
        "composite": mean(lambda attempt: (attempt.quality + attempt.stability + avoidance(attempt)) * attempt.success),
    }


def region_fault(scores: RegionScores, thresholds: Thresholds) -> str | None:
    """Why the objects in a region are left out of the layout's score, if they are."""
    if scores.reachability < thresholds.least_reachability:
        return "out of reach"
    if scores.calibration < thresholds.least_calibration:
        return "poorly calibrated"
    return None
