"""The papers' ablations, each at equal training budgets. A study gives a table: one row of figures for each setting."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from torch import Tensor

from ...assets.bop import BopDataset
from ...assets.images import write_image
from ...assets.weights import find_weights
from ...core.files import atomic_folder
from ...core.frame import Frame, Label
from ...envs.make import make_env
from ...envs.spaces import frame_of
from ...perception.ccm.crops import Crops
from ...perception.ccm.photographs import find_crops, photograph_crops
from ...perception.ccm.quality import fid, outline_shift, paired_ssim
from ...perception.ccm.segmenter import Segmenter
from ...perception.ccm.translator import Method, Translator
from ...perception.learning.pool import FramePool, frame_chunks
from ...perception.learning.pyramid import Aggregation
from ...perception.learning.shapes import Shapes
from ...perception.learning.storage import load_frozen
from ...perception.learning.views import as_picture
from ...perception.stages import Estimator, make_estimator
from .. import run_suite
from ..bop_score import score_results
from ..pose_errors import PoseErrors
from .train import Job, train

Table = dict[str, dict[str, float]]
_PHOTOGRAPHS, _TEST_SCENES, _SIMULATED_CROPS = 80, 40, 400


def aggregation_study(job: Job, dataset: BopDataset) -> Table:
    """PyraPose's Table 5."""
    table = {}
    for aggregation in get_args(Aggregation):
        folder = job.out / aggregation
        history = train("pyrapose", replace(job, out=folder, changes={**job.changes, "aggregation": aggregation}))
        estimator = make_estimator("pyrapose", job.objects, folder)
        results = {image: estimator.estimate(dataset.frame(image), wanted) for image, wanted in dataset.targets.items()}
        scores = score_results(dataset, results)
        table[aggregation] = {"samples": history.samples, "ADD(-S)": scores["add"], "AR MSPD": scores["ar_mspd"]}
    return table


def translator_study(job: Job, weights: Path | None, trials: int) -> Table:
    """What each translator is worth on `trio` under the shifted look, in front of one segmenter and DenseFusion."""
    photographs, seed = job.out / "photographs", job.budget.seed
    if not photographs.exists():
        with atomic_folder(photographs) as partial:
            for index, (frame, _) in enumerate(_trio_scenes("shifted", seed + 1, _PHOTOGRAPHS)):
                write_image(partial / f"{index:06d}.png", frame.color)
    scenes = {look: list(_trio_scenes(look, seed, _TEST_SCENES)) for look in ("clean", "shifted")}
    simulated, table = _simulated_crops(job), {}
    for name, look in [
        ("no shift", "clean"),
        ("no translator", "shifted"),
        *((m, "shifted") for m in get_args(Method)),
    ]:
        folder, translates = job.out / name.replace(" ", "-"), name in get_args(Method)
        _copy_weights(("segmenter", "densefusion"), job, weights, folder)
        if translates:
            train("translator", replace(job, out=folder, photographs=photographs, changes={"method": name}))
        crops = find_crops((frame for frame, _ in scenes[look]), load_frozen(Segmenter, job.objects, folder))
        images, masks = (torch.cat(parts) for parts in zip(*((each.images, each.masks) for each in crops), strict=True))
        shown = load_frozen(Translator, job.objects, folder)(images, masks) if translates else images * masks
        write_image(folder / "crops.png", as_picture(images[:10], shown[:10], simulated[:10]))
        estimator = "ccm" if translates else "densefusion"
        run = run_suite(
            "trio",
            agent="ccm",
            estimator=estimator,
            weights=folder,
            look=look,
            trials=trials,
            seed=seed,
            out=folder / "run",
            resume=(folder / "run").exists(),
        )
        table[name] = {
            "FID": fid(shown, simulated),
            "SSIM": paired_ssim(images * masks, shown),
            "ADD(-S)": _recall(make_estimator(estimator, job.objects, folder), scenes[look], job),
            "grasp success": run.summary["success_rate"],
        }
    return table


def photograph_study(job: Job, weights: Path | None, dataset: BopDataset) -> Table:
    """Train a translator on every other photograph of `dataset`, with no labels, and measure it on the rest."""
    seen, held_out = job.out / "seen", job.out / "held-out"
    for index, image in enumerate(dataset.images):
        write_image((seen, held_out)[index % 2] / f"{index:06d}.png", dataset.frame(image).color)
    _copy_weights(("segmenter",), job, weights, job.out)
    train("translator", replace(job, photographs=seen))
    images, masks = photograph_crops(held_out, load_frozen(Segmenter, job.objects, job.out))
    translator, simulated = load_frozen(Translator, job.objects, job.out), _simulated_crops(job)
    translated = torch.cat([translator(*pair) for pair in zip(images.split(32), masks.split(32), strict=True)])
    write_image(job.out / "crops.png", as_picture(*(row[:: len(row) // 12 + 1][:11] for row in (images, translated))))
    others = _simulated_crops(replace(job, budget=replace(job.budget, seed=job.budget.seed + 1)))[: len(images)]
    rows = {"photographs": images, "masked": images * masks, "translated": translated}
    table = {name: {"FID": fid(crops, simulated), "SSIM": paired_ssim(images, crops)} for name, crops in rows.items()}
    table["translated"]["edges moved (px)"] = outline_shift(images * masks, translated)
    return table | {"other simulated crops": {"FID": fid(others, simulated)}}


def _copy_weights(kinds: Sequence[str], job: Job, weights: Path | None, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for kind in kinds:
        path = find_weights(kind, job.objects, weights).path
        for file in (path, path.with_suffix(".json")):
            shutil.copy(file, folder)


def _trio_scenes(look: str, seed: int, count: int) -> Iterator[tuple[Frame, Sequence[Label]]]:
    with make_env("trio", look=look) as env:
        for episode in range(count):
            frame = frame_of(env.reset(seed=seed, options={"episode": episode})[0])
            truth = env.truth()
            assert truth is not None
            yield frame, truth.labels


def _recall(estimator: Estimator, scenes: Sequence[tuple[Frame, Sequence[Label]]], job: Job) -> float:
    errors, hits = {name: PoseErrors.of(model) for name, model in job.objects.items()}, []
    for frame, labels in scenes:
        found = {each.name: each.T_camera_object for each in estimator.estimate(frame, dict.fromkeys(errors, 1))}
        for label in labels:
            error = errors[label.name]
            hits.append(
                label.name in found and error.add_s(found[label.name], label.T_camera_object) < 0.1 * error.diameter
            )
    return float(np.mean(hits))


def _simulated_crops(job: Job) -> Tensor:
    """The plain domain, cut as the translator's training cuts it."""
    names, stream = list(job.objects), job.budget.seed
    pool = FramePool(frame_chunks(job.source.for_network(plain=True), names, 0.0, stream, 0), 1, torch.device("cpu"))
    while pool.frames_seen < _SIMULATED_CROPS // 2:
        pool.take_in()
    shapes = Shapes(len(names))
    shapes.measure(list(job.objects.values()))
    torch.manual_seed(stream)
    batches = (pool.sample(20) for _ in range(_SIMULATED_CROPS // 20))
    crops = [Crops.of_slots(batch, batch.choose_slots(0.7), shapes, turn=0) for batch in batches]
    return torch.cat([each.images * each.masks for each in crops])
