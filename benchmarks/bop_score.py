"""Scoring pose estimates on a BOP dataset: ADD(-S) as the papers report it, and the BOP challenge's recalls."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ..assets.bop import BopDataset, ImageId
from ..assets.bop.visibility import OCCLUSION_TOLERANCE
from ..core.camera import Intrinsics
from ..core.errors import InputError
from ..core.frame import Label, PoseEstimate
from ..core.pose import Pose
from .pose_errors import PoseErrors

FORMAT_VERSION = 1
ADD_THRESHOLD = 0.1
"""In diameters."""
_STEPS = np.arange(1, 11) * 0.05
_THRESHOLDS = {"add": np.array([ADD_THRESHOLD]), "ar_vsd": _STEPS, "ar_mssd": _STEPS, "ar_mspd": np.arange(1, 11) * 5.0}
_ITODD_OCCLUSION_TOLERANCE = 0.005


def dataset_errors(dataset: BopDataset, name: str) -> PoseErrors:
    model = dataset.eval_objects[name]
    assert model.symmetries is not None
    return PoseErrors(model.mesh, model.symmetries, dataset.diameters[name])


def score_results(dataset: BopDataset, results: Mapping[ImageId, Sequence[PoseEstimate]]) -> dict[str, Any]:
    """Recalls from 0 to 1. `add` is the mean over objects and the rest are pooled; None stands for "needs depth"."""
    if not dataset.has_truth:
        raise InputError(f"{dataset.root / dataset.split} has no scene_gt.json, so there is nothing to score against.")
    if not dataset.targets:
        raise InputError(f"{dataset.root / dataset.split} has no targets.")
    errors: dict[str, PoseErrors] = {}
    totals: dict[str, dict[str, float]] = defaultdict(lambda: dict.fromkeys(["targets", *_THRESHOLDS], 0))
    delta = _ITODD_OCCLUSION_TOLERANCE if dataset.root.name.startswith("itodd") else OCCLUSION_TOLERANCE
    has_depth = dataset.has_depth
    for image, wanted in dataset.targets.items():
        labels, found = dataset.target_labels(image), results.get(image, ())
        intrinsics, depth = dataset.intrinsics(image), dataset.depth(image) if has_depth and found else None
        if depth is not None:
            _check_depth_against_truth(dataset, image, depth, labels)
        for name, count in wanted.items():
            truths = [label.T_camera_object for label in labels if label.name == name]
            best = [one.T_camera_object for one in _best(found, name, count)]
            totals[name]["targets"] += len(truths)
            if best and truths:
                errors[name] = errors.get(name) or dataset_errors(dataset, name)
                for metric, error in _metrics(errors[name], intrinsics, depth, delta).items():
                    table = np.array([[np.atleast_1d(error(pose, truth)) for truth in truths] for pose in best])
                    totals[name][metric] += _mean_matches(table, _THRESHOLDS[metric])
    per_object = {name: _recalls(totals[name], has_depth) for name in dataset.ids if totals[name]["targets"]}
    if not per_object:
        raise InputError(f"None of the targets of {dataset.root} has a true pose in {dataset.split}.")
    pooled = _recalls({key: sum(one[key] for one in totals.values()) for key in ["targets", *_THRESHOLDS]}, has_depth)
    pooled["add"] = float(np.mean([one["add"] for one in per_object.values()]))
    per_object = {name: {"obj_id": dataset.ids[name]} | one for name, one in per_object.items()}
    return {"format_version": FORMAT_VERSION, **pooled, "per_object": per_object}


def pair_estimates(
    errors: PoseErrors, estimates: Sequence[PoseEstimate], labels: Sequence[Label]
) -> list[PoseEstimate | None]:
    """For each label of one object, its estimate: going down the scores, each takes the nearest free label."""
    paired: list[PoseEstimate | None] = [None] * len(labels)
    for estimate in _best(estimates, labels[0].name, len(labels)) if labels else ():
        free = [index for index, taken in enumerate(paired) if taken is None]
        paired[min(free, key=lambda i: errors.mssd(estimate.T_camera_object, labels[i].T_camera_object))] = estimate
    return paired


def _best(estimates: Sequence[PoseEstimate], name: str, count: int) -> list[PoseEstimate]:
    return sorted((one for one in estimates if one.name == name), key=lambda one: -one.score)[:count]


def _metrics(
    errors: PoseErrors, intrinsics: Intrinsics, depth: np.ndarray | None, delta: float
) -> dict[str, Callable[[Pose, Pose], Any]]:
    def in_diameters(error: Callable[[Pose, Pose], float]) -> Callable[[Pose, Pose], float]:
        return lambda a, b: error(a, b) / errors.diameter if a.distance_to(b) < errors.diameter else np.inf

    metrics: dict[str, Callable[[Pose, Pose], Any]] = {
        "add": in_diameters(errors.add_s),
        "ar_mssd": in_diameters(errors.mssd),
        "ar_mspd": lambda a, b: errors.mspd(a, b, intrinsics),
    }
    if depth is not None:
        metrics["ar_vsd"] = lambda a, b: errors.vsd(a, b, depth, intrinsics, _STEPS, delta)
    return metrics


def _mean_matches(table: np.ndarray, thresholds: np.ndarray) -> float:
    """Instances matched, averaged over thresholds and variants. `table` is (estimate by score, instance, variant)."""
    errors = np.repeat(table, len(thresholds), axis=2)
    limits = np.tile(thresholds, table.shape[2])
    taken, cases = np.zeros(errors.shape[1:], bool), np.arange(len(limits))
    for row in errors:
        free = np.where(taken, np.inf, row)
        nearest = free.argmin(axis=0)
        taken[nearest, cases] |= free[nearest, cases] < limits
    return float(taken.sum() / len(limits))


def _recalls(totals: Mapping[str, float], has_depth: bool) -> dict[str, Any]:
    recalls: dict[str, Any] = {metric: totals[metric] / totals["targets"] for metric in _THRESHOLDS}
    recalls["ar"] = (recalls["ar_vsd"] + recalls["ar_mssd"] + recalls["ar_mspd"]) / 3
    return {"targets": int(totals["targets"])} | recalls | ({} if has_depth else {"ar_vsd": None, "ar": None})


def _check_depth_against_truth(dataset: BopDataset, image: ImageId, depth: np.ndarray, labels: Sequence[Label]) -> None:
    intrinsics, ratios = dataset.intrinsics(image), [np.empty(0)]
    for label in labels:
        vertices = dataset.eval_mesh(label.name).vertices
        points = label.T_camera_object.apply(vertices[:: max(1, len(vertices) // 50)])
        points = points[points[:, 2] > 0]
        u, v = np.rint(intrinsics.project(points)).T
        inside = (u >= 0) & (u < intrinsics.width) & (v >= 0) & (v < intrinsics.height)
        ratios.append(depth[v[inside].astype(int), u[inside].astype(int)] / points[inside, 2])
    measured = np.concatenate(ratios)
    if measured.any() and not 0.2 < (ratio := np.median(measured[measured > 0])) < 5:
        raise InputError(
            f"In scene {image.scene}, image {image.image} of {dataset.root}, depth is {ratio:.3g} times the distance "
            "of the true poses. Check the units: pixel × depth_scale, translations and meshes must all be in mm."
        )
