"""Training one network, or all of them, into a weights folder."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from torch import Tensor

from ...assets.objects import ObjectModel
from ...assets.weights import Card, Weights, read_card, search_weights, weights_in
from ...core.errors import InputError, unknown_name
from ...perception.ccm.densefusion import DenseFusion
from ...perception.ccm.photographs import photograph_crops, photograph_files
from ...perception.ccm.segmenter import Segmenter
from ...perception.ccm.translator import Translator
from ...perception.learning.history import History
from ...perception.learning.loop import Budget, Training, checkpoint_path
from ...perception.learning.model import Config, Model
from ...perception.learning.storage import load_frozen, load_model, stored_config
from ...perception.pyrapose.network import PyraPose
from ...perception.refinement.network import Refiner
from .sources import Source, signatures

NETWORKS: dict[str, type[Model]] = {each.kind: each for each in (Segmenter, Translator, DenseFusion, PyraPose, Refiner)}
_SHARES = {"segmenter": 2.0, "translator": 1.0, "densefusion": 2.0, "pyrapose": 5.0}


@dataclass(frozen=True)
class Job:
    source: Source
    out: Path
    budget: Budget
    config: str = "fast"
    changes: Mapping[str, Any] = field(default_factory=dict)
    """Settings of the configuration to replace, such as `{"backbone.rank": 8}`."""
    photographs: Path | None = None
    """Unlabelled frames from the user's camera, for the translator."""
    start_from: Path | None = None
    """A weights folder whose network of the same kind is trained further, on the same objects or on others."""

    @property
    def objects(self) -> dict[str, ObjectModel]:
        return {name: models[0] for name, models in self.source.objects.items()}


def train(kind: str, job: Job) -> History:
    if kind not in NETWORKS:
        raise unknown_name("network", kind, [*NETWORKS, "all"])
    model, earlier = _starting_model(NETWORKS[kind], job)
    source = job.source.for_network(plain=kind in ("densefusion", "translator"))
    data = source.describe()
    if isinstance(model, Translator):
        model.learn_from(*_photograph_crops(job))
        data["unlabelled_crops"] = len(model.photographs)
    card = Card(objects=signatures(source.objects), config=asdict(model.config), data=data, budget=earlier)
    model.measure(list(job.objects.values()))
    return Training(model, card, source, job.budget, job.out).run()


def train_all(job: Job) -> dict[str, History]:
    """What the estimators need, in turn, sharing the budget. Without photographs there is no translator."""
    if job.photographs is not None:
        photograph_files(job.photographs)
    shares = {kind: share for kind, share in _SHARES.items() if kind != "translator" or job.photographs}
    minutes = job.budget.minutes / sum(shares.values())
    return {
        kind: train(kind, replace(job, budget=replace(job.budget, minutes=minutes * share)))
        for kind, share in shares.items()
    }


def read_changes(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs from the command line. A value is JSON, or else a bare word."""
    changes = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"A setting is written KEY=VALUE; got {assignment!r}.")
        changes[key] = text
        with suppress(ValueError):
            changes[key] = json.loads(text)
    return changes


def configured(base: Config, kind: str, changes: Mapping[str, Any]) -> Config:
    settings = asdict(base)
    for path, value in changes.items():
        *parents, last = path.split(".")
        table = settings
        for key in (*parents, last):
            if not isinstance(table, dict) or key not in table:
                raise unknown_name(f"{kind} setting", path, table if isinstance(table, dict) else settings)
            holder, table = table, table[key]
            if key == last:
                holder[key] = value
    try:
        return TypeAdapter(type(base)).validate_json(json.dumps(settings))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The setting {'.'.join(map(str, first['loc']))} is wrong: {first['msg']}.") from error


def _photograph_crops(job: Job) -> tuple[Tensor, Tensor]:
    """Found by the segmenter in the job's own folder, or else by a shipped one."""
    if job.photographs is None:
        raise InputError("The translator learns from your camera's photographs: pass their folder as --real.")
    folder = job.out if (job.out / "segmenter.json").exists() else None
    return photograph_crops(job.photographs, load_frozen(Segmenter, job.objects, folder))


def _starting_model(network: type[Model], job: Job) -> tuple[Model, list[dict[str, Any]]]:
    """By default, a training that goes on from a checkpoint or from weights keeps their settings."""
    if job.config not in network.configs:
        raise unknown_name("configuration", job.config, network.configs)
    start = job.start_from and weights_in(job.start_from, network.kind)
    card = start and start.card
    if checkpoint_path(job.out, network.kind).exists() and (path := job.out / f"{network.kind}.json").exists():
        card = read_card(path)
    base = stored_config(network, card.config) if card and job.config == "fast" else network.configs[job.config]
    model = network(configured(base, network.kind, job.changes), list(job.objects))
    if start is None:
        return model, []
    _take_over(model, load_model(network, start), start, job)
    return model, start.card.budget


def _take_over(model: Model, trained: Model, start: Weights, job: Job) -> None:
    """Every layer, for the same objects in the same order. For others, those that hold nothing of any one object."""
    own, theirs = model.state_dict(), trained.state_dict()
    same = search_weights(model.kind, job.objects, start.path.parent)
    if same is None or same.names != model.names:
        one_more = type(model)(model.config, [*model.names, ""]).state_dict()
        theirs |= {name: tensor for name, tensor in own.items() if tensor.shape != one_more[name].shape}
    try:
        model.load_state_dict(theirs)
    except RuntimeError as error:
        raise InputError(f"The {model.kind} in {job.start_from} has other layers than these settings give.") from error
