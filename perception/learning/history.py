"""How far a training has come, and the learning rate that follows from it."""

import math
from dataclasses import dataclass, field
from pathlib import Path

from ...core.files import atomic_path
from .model import Recipe

_WARM_UP_STEPS = 60


@dataclass
class History:
    steps: int = 0
    samples: int = 0
    frames: int = 0
    seconds: float = 0.0
    data_seconds: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)
    """Mean losses between log points, each with the `samples` seen by then."""

    def progress(self, recipe: Recipe, minutes: float) -> float:
        by_epochs = self.samples / (recipe.epochs * recipe.epoch_frames) if recipe.epochs else 0.0
        return max(self.seconds / (60 * minutes), by_epochs)

    def rate_factor(self, recipe: Recipe, progress: float) -> float:
        match recipe.schedule:
            case "plateau":
                return 0.1 ** self._plateaus(recipe.epoch_frames)
            case "hold-then-linear":
                return min(1.0, 2 * (1 - progress))
            case "linear":
                return min((self.steps + 1) / _WARM_UP_STEPS, 1.01 - progress)
            case "cosine":
                return min(1.0, (self.steps + 1) / _WARM_UP_STEPS) * (0.505 + 0.495 * math.cos(math.pi * progress))

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 4), layout="constrained")
        axes = figure.subplots()
        for name in sorted({name for point in self.curve for name in point} - {"samples"}):
            points = [(point["samples"], point[name]) for point in self.curve if name in point]
            axes.plot(*zip(*points, strict=True), label=name)
        axes.set(xlabel="samples", ylabel="loss")
        axes.set_yscale("symlog", linthresh=0.01)
        axes.legend()
        with atomic_path(path) as partial:
            figure.savefig(partial)

    def _plateaus(self, epoch_frames: int) -> int:
        """How often the loss has gone two whole epochs without falling."""
        epochs: dict[int, list[float]] = {}
        for point in self.curve:
            epochs.setdefault(int(point["samples"] // epoch_frames), []).append(sum(point.values()) - point["samples"])
        best, stale, count = math.inf, 0, 0
        for losses in list(epochs.values())[:-1]:
            mean = sum(losses) / len(losses)
            best, stale = (mean, 0) if mean < best else (best, stale + 1)
            if stale == 2:
                stale, count = 0, count + 1
        return count
