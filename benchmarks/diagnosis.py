"""What a pick was for, how good its pose was, and the earliest stage that went wrong."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from ..agents.pipeline import CONFIDENT
from ..agents.stages import Trace
from ..assets.objects import Catalogue
from ..core.frame import Frame, PoseEstimate
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.backend import Cause
from ..envs.scene import Placement, Truth
from .pose_errors import PoseErrors
from .records import Record

WRONG_POSE = 0.01
"""Metres of MSSD from which a failure is put down to the pose."""
SAME_SHAPE = 0.002
"""Metres of ADD-S under which it is not: a plum that is turned about itself is the same to a gripper."""
_DETAIL_LENGTH = 8000


@dataclass(frozen=True)
class Fault:
    """An agent that raised, hung or died."""

    cause: Cause
    detail: str


@dataclass(frozen=True, eq=False)
class Pick:
    frame: Frame
    """The last one that the agent saw."""
    wanted: dict[str, int]
    truth: Truth | None
    trace: Trace | None
    grasp: Grasp | None
    info: Mapping[str, Any]
    fault: Fault | None
    seconds: dict[str, float]


class Diagnosis:
    def __init__(self, objects: Catalogue, errors: Callable[[str], PoseErrors] | None = None) -> None:
        self._objects = objects
        self._errors = errors or cache(lambda name: PoseErrors.of(objects[name]))

    def record(self, pick: Pick) -> Record:
        estimate = _estimate_acted_on(pick.trace, pick.wanted)
        name = self._object(pick, pick.wanted, estimate)
        pose_error = self._pose_error(estimate, pick.truth) if estimate and pick.truth else None
        success, info = bool(pick.info["success"]), pick.info
        record = {"object": name, "success": success, "cause": None if success else _cause(pick, pose_error)}
        return record | _present(
            detail=pick.fault and pick.fault.detail[-_DETAIL_LENGTH:],
            outcome=None if success or pick.fault else info["cause"],
            pose_error=pose_error,
            confidence=estimate and round(float(np.nan_to_num(estimate.score)), 4),
            grasp=pick.grasp and {"T_cell_grasp": _rows(pick.grasp.pose), "opening": round(pick.grasp.opening, 6)},
            hit=list(info["hit"]) or None,
            details=dict(info["details"]) or None,
        )

    def _object(self, pick: Pick, wanted: dict[str, int], estimate: PoseEstimate | None) -> str | None:
        """What was picked or aimed at; with no aim at all, the asked-for object that showed most."""
        if pick.info["object"] in wanted and (pick.info["success"] or len(wanted) == 1):
            return pick.info["object"]
        if estimate is not None:
            return estimate.name
        if not (targets := _targets(pick.truth)) or pick.truth is None:
            return next(iter(wanted), None)
        if pick.grasp is not None:
            return min(targets, key=lambda target: self._gap(target, pick.grasp)).name
        pixels = np.bincount(pick.truth.instances.ravel(), minlength=256)
        return pick.truth.objects[max(pick.truth.targets, key=lambda index: pixels[index + 1])].name

    def _gap(self, target: Placement, grasp: Any) -> float:
        point = target.T_cell_object.inverse().apply(grasp.pose.translation)
        return float(np.linalg.norm(self._objects[target.name].simplified().vertices - point, axis=1).min())

    def _pose_error(self, estimate: PoseEstimate, truth: Truth) -> Record | None:
        """Against the nearest true instance, in the camera's frame, so that calibration error is no part of it."""
        errors, T_cell_estimate = self._errors(estimate.name), truth.T_cell_camera @ estimate.T_camera_object
        instances = [placed for placed in truth.objects if placed.name == estimate.name]
        if not instances or not np.isfinite(T_cell_estimate.matrix).all():
            return None
        surfaces = [errors.mssd(T_cell_estimate, placed.T_cell_object) for placed in instances]
        nearest = instances[np.argmin(surfaces)]
        poses = T_cell_estimate, nearest.T_cell_object
        values = np.round([min(surfaces), errors.adds(*poses), *errors.offset(*poses)], 6).tolist()
        return dict(zip(("surface", "add_s", "translation", "rotation"), values, strict=True))


def _estimate_acted_on(trace: Trace | None, wanted: dict[str, int]) -> PoseEstimate | None:
    """The one that the grasp came from; with no grasp, the best of those that the agent believed."""
    if trace is None or trace.cause == "not detected":
        return None
    if trace.used is not None and trace.used.name in wanted:
        return trace.used
    believed = [found for found in trace.estimates if found.name in wanted and found.score >= CONFIDENT]
    return max(believed, key=lambda found: found.score, default=None)


def _cause(pick: Pick, pose_error: Record | None) -> Cause:
    if pick.fault is not None:
        return pick.fault.cause
    if pick.info["cause"] == "dry run":
        return "dry run"
    off = pose_error is not None and pose_error["surface"] >= WRONG_POSE and pose_error["add_s"] >= SAME_SHAPE
    if pick.trace is not None and pick.trace.used is not None and pick.trace.used.score < CONFIDENT and off:
        return "not detected"
    if off:
        return "wrong pose"
    if pick.grasp is None and pick.trace is not None and pick.trace.cause is not None:
        return pick.trace.cause
    return pick.info["cause"]


def _targets(truth: Truth | None) -> list[Placement]:
    return [] if truth is None else [truth.objects[index] for index in truth.targets]


def _rows(pose: Pose) -> list[list[float]]:
    return pose.matrix.round(6).tolist()


def _present(**fields: Any) -> Record:
    return {key: value for key, value in fields.items() if value is not None}
