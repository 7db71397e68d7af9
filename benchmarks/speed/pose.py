"""Pose estimation beside Open3D's and OpenCV's, on the same frames: simulated, then real."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...assets.bop import BopDataset, scene_folder, write_models, write_scene
from ...core.errors import GraspGymError
from ...core.frame import LabelledFrame
from ...envs.make import make_env
from ...envs.spaces import frame_of
from ...perception.geometric import GeometricEstimator
from ...perception.stages import Estimator
from ..bop_score import score_results
from .cases import Comparison, Timing
from .pose_peers import Open3dEstimator, OpenCvPpfEstimator

_PEERS = {"Open3D FPFH + RANSAC + ICP": Open3dEstimator, "OpenCV ppf_match_3d": OpenCvPpfEstimator}


def comparisons(quick: bool) -> Iterator[Comparison]:
    absent: dict[str, Exception] = {}
    with TemporaryDirectory() as folder:
        yield _compare("poses of layout 0, simulated", _simulated(Path(folder), 2 if quick else 10), absent)
    yield _compare("poses in ycb-real, a frame", BopDataset("ycb-real"), absent)
    if absent:
        raise GraspGymError(" ".join(f"{label} is not installed: {error}" for label, error in absent.items()))


def _compare(case: str, dataset: BopDataset, absent: dict[str, Exception]) -> Comparison:
    peers = []
    for label, make in _PEERS.items():
        try:
            peers.append(_timed(label, make(dataset.objects), dataset))
        except (ImportError, GraspGymError) as error:
            absent[label] = error
    return Comparison(case, _timed("graspgym", GeometricEstimator(dataset.objects), dataset), tuple(peers), target=2)


def _timed(label: str, estimator: Estimator, dataset: BopDataset) -> Timing:
    frames, results, seconds, prepared = {image: dataset.frame(image) for image in dataset.targets}, {}, 0.0, set()
    for image, wanted in dataset.targets.items():
        if not prepared.issuperset(wanted):
            estimator.estimate(frames[image], wanted)
            prepared.update(wanted)
        start = time.perf_counter()
        results[image] = estimator.estimate(frames[image], wanted)
        seconds += time.perf_counter() - start
    scores = score_results(dataset, results)
    return Timing(label, seconds / len(frames), f"ADD(-S) {scores['add']:.2f}, MSSD recall {scores['ar_mssd']:.2f}")


def _simulated(root: Path, count: int) -> BopDataset:
    """What the default suite's camera sees, with all five objects asked for."""
    env, frames = make_env("graspa"), []
    for episode in range(count):
        observation, _ = env.reset(seed=0, options={"episode": episode})
        truth = env.truth()
        assert truth is not None
        frames.append(LabelledFrame(frame_of(observation), truth.labels, truth.instances))
    env.close()
    write_models(root, env.setup.objects)
    write_scene(scene_folder(root, "test", 1), frames, env.setup.objects)
    return BopDataset(root)
