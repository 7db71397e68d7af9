"""Running an estimator over a BOP dataset, into a results file."""

import time
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path

from ..assets.bop import BopDataset, ImageId, ImageResult, write_results
from ..assets.bop.results import read_timed_results
from ..assets.images import write_image
from ..core.errors import InputError
from ..perception.arrays import default_estimator
from ..perception.stages import make_estimator, make_translator
from .overlay import draw_estimates
from .pool import default_workers, run_jobs
from .progress import track
from .worker import Lost

_SECONDS_BETWEEN_SAVES = 10


@dataclass(frozen=True)
class Method:
    estimator: str | None = None
    translator: str | None = None
    weights: Path | None = None


@dataclass(frozen=True)
class Outcome:
    results: dict[ImageId, ImageResult]
    problems: list[str]
    """For each image that could not be done, why."""
    earlier: Path | None
    """Where a file that was already at `out` now is."""


def estimate_dataset(
    dataset: BopDataset,
    out: Path,
    method: Method,
    overlays: Path | None = None,
    workers: int | None = None,
    resume: bool = False,
) -> Outcome:
    """Finished images reach `out` whatever stops the run, and a bad image doesn't stop it."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give a file's name, such as {out / 'results.csv'}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if not dataset.objects:
        raise InputError(f"{dataset.objects.folder} lists no models.")
    results = read_timed_results(out, dataset) if resume and out.exists() else {}
    images = [image for image in dataset.targets if image not in results]
    earlier = _spare_name(out) if out.exists() and not resume else None
    workers = min(default_workers(), len(images)) if workers is None else workers
    problems, next_save = [], 0.0

    def save() -> None:
        if earlier is not None and not earlier.exists():
            out.rename(earlier)
        write_results(out, dataset, results)

    try:
        done = run_jobs(partial(_ImageWorker, dataset, method, overlays), images, workers)
        for result, image in zip(track(done, "Estimating", len(images)), images, strict=True):
            if isinstance(result, ImageResult):
                results[image] = result
            else:
                reason = result.reason if isinstance(result, Lost) else result
                problems.append(f"Scene {image.scene}, image {image.image}: {reason}")
            if results and time.monotonic() > next_save:
                save()
                next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
    finally:
        if results or not images:
            save()
    return Outcome(results, problems, earlier if earlier is not None and earlier.exists() else None)


def _spare_name(path: Path) -> Path:
    return next(spare for number in count(1) if not (spare := path.with_name(f"{path.name}.{number}.bak")).exists())


class _ImageWorker:
    def __init__(self, dataset: BopDataset, method: Method, overlays: Path | None) -> None:
        self._dataset, self._overlays = dataset, overlays
        name = method.estimator or default_estimator(dataset.has_depth, method.weights)
        self._estimator = make_estimator(name, dataset.objects, method.weights)
        self._translator = None
        if method.translator is not None:
            self._translator = make_translator(method.translator, dataset.objects, method.weights)

    def __call__(self, image: ImageId) -> ImageResult | str:
        """The image's estimates, or why it can't be read."""
        dataset = self._dataset
        try:
            frame = dataset.frame(image)
        except InputError as error:
            return str(error)
        start = time.perf_counter()
        shown = frame if self._translator is None else self._translator.translate(frame)
        estimates = [one for one in self._estimator.estimate(shown, dataset.targets[image]) if one.name in dataset.ids]
        seconds = time.perf_counter() - start
        if self._overlays is not None:
            labels = dataset.target_labels(image) if dataset.has_truth else ()
            picture = draw_estimates(frame, dataset.objects, estimates, labels)
            write_image(self._overlays / f"{image.scene:06d}_{image.image:06d}.png", picture)
        return ImageResult(estimates, seconds)
