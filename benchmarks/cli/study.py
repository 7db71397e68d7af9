"""`graspgym study`: the papers' ablations."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from .learn import Distance, Feeders, Out, Placement, scene_settings
from .options import Seed, Weights

if TYPE_CHECKING:
    from ...assets.objects import Catalogue
    from ...envs.synthetic import SceneSettings
    from ..learning.studies import Table
    from ..learning.train import Job

app = typer.Typer()
study = typer.Typer(help="Run one of the papers' ablations, at equal training budgets.", no_args_is_help=True)
app.add_typer(study, name="study")

Dataset = Annotated[Path, Argument(metavar="BOP_DATASET")]
Minutes = Annotated[float, Option(metavar="N", help="The time budget of each training.")]


@study.command()
def aggregation(
    dataset: Dataset,
    out: Out,
    minutes: Minutes = 10,
    placement: Placement = None,
    distance: Distance = (0.45, 1.3),
    seed: Seed = 0,
    workers: Feeders = 0,
) -> None:
    """PyraPose with no aggregation, FPN and PFPN: trained on synthetic frames, scored on the dataset's test frames."""
    from ...assets.bop import BopDataset

    frames = BopDataset(dataset)
    job = _job(frames.objects, scene_settings(placement, distance), out, minutes, workers, seed)
    from ..learning.studies import aggregation_study

    _report(aggregation_study(job, frames), out)


@study.command()
def translator(
    out: Out,
    minutes: Minutes = 10,
    trials: Annotated[int, Option(min=1, metavar="N", help="Picks for each row.")] = 300,
    weights: Weights = None,
    seed: Seed = 0,
    workers: Feeders = 0,
) -> None:
    """No translator, Pixel-DA, CycleGAN and CCM, on the trio under the shifted look."""
    from ...envs.cell import Cell
    from ...envs.make import make_task
    from ...envs.synthetic import SceneSettings

    job = _job(make_task("trio", Cell()).objects, SceneSettings(), out, minutes, workers, seed)
    from ..learning.studies import translator_study

    _report(translator_study(job, weights, trials), out)


@study.command()
def photographs(
    dataset: Dataset,
    out: Out,
    weights: Annotated[Path, Option(metavar="DIR", help="Holds a segmenter for the dataset's objects.")],
    minutes: Minutes = 10,
    placement: Placement = None,
    distance: Distance = (0.45, 1.3),
    seed: Seed = 0,
    workers: Feeders = 0,
) -> None:
    """FID before and after CCM, trained on half of the dataset's photographs and tested on the rest."""
    from ...assets.bop import BopDataset

    frames = BopDataset(dataset)
    job = _job(frames.objects, scene_settings(placement, distance), out, minutes, workers, seed)
    from ..learning.studies import photograph_study

    _report(photograph_study(job, weights, frames), out)


def _job(objects: "Catalogue", settings: "SceneSettings", out: Path, minutes: float, workers: int, seed: int) -> "Job":
    from ...core.plugins import needing_torch
    from ..learning.sources import Generated

    with needing_torch("A study"):
        from ..learning.train import Budget, Job

    return Job(Generated.of(objects, settings), out, Budget(minutes, workers, seed=seed))


def _report(table: "Table", out: Path) -> None:
    from ...core.files import write_atomically

    columns = list(dict.fromkeys(key for row in table.values() for key in row))
    rows = [[name, *(f"{row[key]:,.5g}" if key in row else "" for key in columns)] for name, row in table.items()]
    text = "".join(f"| {' | '.join(row)} |\n" for row in [["", *columns], ["---"] * (len(columns) + 1), *rows])
    write_atomically(out / "table.md", text)
    print(text, end="")
