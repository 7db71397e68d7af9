"""The one training loop. It runs for a time budget, and goes on from its checkpoint if there is one."""

import json
import math
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from time import monotonic

import torch
from PIL import Image
from rich.console import Console
from rich.progress import Progress
from torch import Tensor

from ...assets.weights import Card
from ...core.errors import GraspGymError, InputError
from ...core.files import atomic_path
from .history import History
from .model import Model
from .optimizer import Optimizer
from .pool import FramePool, FrameSource, frame_chunks
from .storage import read_checkpoint, save_checkpoint, save_weights, stored_config
from .team import Team

_DATA_SHARE = 0.2
_FIRST_FRAMES, _MOST_FIRST_FRAMES = 16, 400
_LOG_POINTS = 200


@dataclass(frozen=True)
class Budget:
    minutes: float
    workers: int = 0
    """Processes that make frames; 0 makes them between steps."""
    pool_gigabytes: float = 3.0
    checkpoint_seconds: float = 60.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.minutes < math.inf:
            raise InputError(f"The training budget must be a positive number of minutes; got {self.minutes}.")


def checkpoint_path(folder: Path, kind: str) -> Path:
    return folder / "training" / f"{kind}.checkpoint.safetensors"


class Training:
    """Writes the weights and their card to `folder`, and the checkpoint, curves and samples to `folder/training`."""

    def __init__(self, model: Model, card: Card, source: FrameSource, budget: Budget, folder: Path) -> None:
        self._team = team = Team()
        self._model, self._card, self._budget, self._folder = model.to(team.device), card, budget, folder
        self._recipe = recipe = model.config.recipe
        self._batch_size = recipe.gpu_batch_size if team.device.type == "cuda" else recipe.batch_size
        self._optimizer = Optimizer(model, recipe)
        self._checkpoint = checkpoint_path(folder, model.kind)
        self._identity = json.loads(card.model_dump_json(include={"objects", "config"}))
        self.history = self._resume() if self._checkpoint.exists() else History()
        team.follow(model)
        # Each process, and each resumption, draws frames that no other has seen.
        stream = hash((budget.seed, team.rank, self.history.steps, len(card.budget))) % 2**40
        torch.manual_seed(stream)
        chunks = frame_chunks(source, model.names, recipe.blur, stream, budget.workers)
        self._pool = FramePool(chunks, budget.pool_gigabytes, team.device)
        self._losses: dict[str, list[Tensor]] = defaultdict(list)

    def run(self) -> History:
        history, kind = self.history, self._model.kind
        # A training that resumes has more to lose by learning a few frames by heart.
        while self._pool.frames_seen < min(_FIRST_FRAMES + history.steps // 4, _MOST_FIRST_FRAMES):
            history.frames += self._pool.take_in()
        origin, saved, logged = monotonic() - history.seconds, history.seconds, -1
        console = Console(stderr=True, quiet=not self._team.leads)
        with Progress(console=console) as bar:
            task = bar.add_task(f"Training {kind}", total=1)
            while (progress := history.progress(self._recipe, self._budget.minutes)) < 1:
                self._step(progress)
                self._refresh_pool()
                history.seconds = self._team.agree(monotonic() - origin)
                if (point := int(progress * _LOG_POINTS)) > logged:
                    summary = f"Training {kind}: {self._log()}"
                    bar.update(task, completed=progress, description=summary)
                    if not console.is_terminal and point // 10 > logged // 10:
                        left = history.seconds * (1 - progress) / progress if progress else 60 * self._budget.minutes
                        console.print(f"{summary}; {history.samples:,} samples, {left:.0f} s left", soft_wrap=True)
                    logged = point
                if history.seconds - saved > self._budget.checkpoint_seconds:
                    self._save()
                    saved = history.seconds
            bar.update(task, completed=1)
        self._save()
        return history

    def _step(self, progress: float) -> None:
        terms = self._model.train().losses(self._pool.sample(self._batch_size), progress)
        torch.stack(list(terms.values())).sum().backward()
        self._team.average_gradients(self._optimizer.parameters)
        self._optimizer.step(self.history.rate_factor(self._recipe, progress))
        for name, term in terms.items():
            self._losses[name].append(term.detach())
        self.history.steps += 1
        self.history.samples += self._batch_size * self._team.size

    def _refresh_pool(self) -> None:
        while self.history.data_seconds < _DATA_SHARE * self.history.seconds:
            start = monotonic()
            self.history.frames += self._pool.take_in()
            self.history.data_seconds += monotonic() - start

    def _log(self) -> str:
        """Record the mean losses since the last call, and stop if one is not finite."""
        means = {name: torch.stack(terms).mean().item() for name, terms in self._losses.items()}
        self._losses.clear()
        if not all(map(math.isfinite, means.values())):
            raise self._diverged()
        if means:
            self.history.curve.append({"samples": self.history.samples, **means})
        return ", ".join(f"{name} {mean:.3f}" for name, mean in means.items())

    def _diverged(self) -> GraspGymError:
        kept = f"The last good checkpoint is {self._checkpoint}." if self._checkpoint.exists() else "Nothing was saved."
        return GraspGymError(f"The {self._model.kind} loss turned NaN by step {self.history.steps}. {kept}")

    def _save(self) -> None:
        self._log()
        if not torch.stack([tensor.isfinite().all() for tensor in self._model.state_dict().values()]).all():
            raise self._diverged()
        if not self._team.leads:
            return
        model, history, device = self._model, self.history, self._team.device
        state = {"for": self._identity, "history": asdict(history)}
        save_checkpoint(self._checkpoint, model, self._optimizer.moments(), state)
        spent = {
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU",
            "processes": self._team.size,
            "minutes": round(history.seconds / 60, 2),
            "steps": history.steps,
            "samples": history.samples,
            "frames": history.frames,
            "data_share": round(history.data_seconds / history.seconds, 3),
        }
        save_weights(model, self._card.model_copy(update={"budget": [*self._card.budget, spent]}), self._folder)
        history.plot(self._checkpoint.with_name(f"{model.kind}-curves.png"))
        with torch.no_grad(), atomic_path(self._checkpoint.with_name(f"{model.kind}-samples.jpg")) as partial:
            Image.fromarray(model.eval().picture(self._pool.sample(6))).save(partial, quality=90)

    def _resume(self) -> History:
        parameters, moments, state = read_checkpoint(self._checkpoint)
        made_for = state.get("for", {})
        config = stored_config(type(self._model), made_for.get("config", {}))
        if made_for.get("objects") != self._identity["objects"] or config != self._model.config:
            raise InputError(f"{self._checkpoint} is for other objects or settings. Train into another folder.")
        self._model.load_state_dict(parameters)
        self._optimizer.restore(moments)
        return History(**state["history"])
