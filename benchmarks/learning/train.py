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
from ...assets.weights import Card, find_weights
from ...core.errors import InputError, unknown_name
from ...perception.ccm.densefusion import DenseFusion
from ...perception.ccm.photographs import photograph_crops, photograph_files
from ...perception.ccm.segmenter import Segmenter
from ...perception.ccm.translator import Translator
from ...perception.learning.history import History
from ...perception.learning.loop import Budget, Training
from ...perception.learning.model import Config, Model
from ...perception.learning.storage import load_frozen, load_model
from ...perception.pyrapose.network import PyraPose
from ...perception.refinement.network import Refiner
from .sources import Source, signatures

NETWORKS: dict[str, type[Model]] = {each.kind: each for each in (Segmenter, Translator, DenseFusion, PyraPose, Refiner)}
_SHARES = {"segmenter": 2.0, "translator": 1.0, "densefusion": 2.0, "pyrapose": 3.0, "refiner": 2.0}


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
    """A weights folder whose network of the same kind is trained further."""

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
    """Every network in turn, sharing the budget. Without photographs there is no translator."""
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


def configured(network: type[Model], name: str, changes: Mapping[str, Any]) -> Config:
    if name not in network.configs:
        raise unknown_name("configuration", name, network.configs)
    settings = asdict(network.configs[name])
    for path, value in changes.items():
        *parents, last = path.split(".")
        table = settings
        for key in (*parents, last):
            if not isinstance(table, dict) or key not in table:
                raise unknown_name(f"{network.kind} setting", path, table if isinstance(table, dict) else settings)
            holder, table = table, table[key]
            if key == last:
                holder[key] = value
    try:
        return TypeAdapter(type(network.configs[name])).validate_json(json.dumps(settings))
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
    model = network(configured(network, job.config, job.changes), list(job.objects))
    if job.start_from is None:
        return model, []
    weights = find_weights(network.kind, job.objects, job.start_from)
    if weights.names != model.names:
        raise InputError(
            f"To go on from {job.start_from}, give its objects in its order: {', '.join(weights.card.objects)}."
        )
    try:
        model.load_state_dict(load_model(network, weights).state_dict())
    except RuntimeError as error:
        raise InputError(f"{weights.path} has other layers than this configuration. See its card.") from error
    return model, weights.card.budget
