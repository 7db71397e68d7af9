"""`graspgym generate` and `train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from .options import Objects, Painted, Ray, Seed, Workers

if TYPE_CHECKING:
    from ...assets.objects import Catalogue
    from ...envs.synthetic import SceneSettings

app = typer.Typer()

Out = Annotated[Path, Option(metavar="DIR", help="Where to write. The same command goes on where it stopped.")]
Placement = Annotated[
    list[str] | None,
    Option(metavar="HOW", help="resting, upright, dropped, air or alone; repeat it to mix or to weight them."),
]
Distance = Annotated[tuple[float, float], Option(metavar="NEAR FAR", help="The camera's distance, in metres.")]
Elevation = Annotated[tuple[float, float], Option(metavar="LOW HIGH", help="The camera's degrees above the table.")]
Minutes = Annotated[float, Option(metavar="N", help="The time budget.")]
Feeders = Annotated[int, Option(min=0, metavar="N", help="Processes that make frames; use many with a GPU.")]


@app.command()
def generate(
    frames: Annotated[int, Option(metavar="N")],
    out: Out,
    objects: Objects = None,
    painted: Painted = False,
    placement: Placement = None,
    style: Annotated[str, Option(help="random, or plain: one light, on black.")] = "random",
    size: Annotated[tuple[int, int], Option(metavar="WIDTH HEIGHT")] = (640, 480),
    distance: Distance = (0.45, 1.3),
    elevation: Elevation = (15, 90),
    split: Annotated[str, Option(help="A split that is not for training also gets a targets file.")] = "train_pbr",
    seed: Seed = 0,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Render labelled frames of your objects, as a BOP dataset."""
    from time import monotonic

    from ..learning.generate import generate

    start = monotonic()
    settings = scene_settings(placement, distance, elevation=elevation, style=style, width=size[0], height=size[1])
    made = generate(_objects(objects, painted), frames, out, settings, seed, split, workers, ray)
    print(f"Wrote {made} of {frames} frames to {out / split}, at {made / (monotonic() - start):.1f} a second.")


@app.command()
def train(
    network: Annotated[str, Argument(help="segmenter, pyrapose, refiner, translator, densefusion or all.")],
    out: Out,
    objects: Objects = None,
    data: Annotated[Path | None, Option(metavar="BOP_DATASET", help="Stored frames, in place of --objects.")] = None,
    split: Annotated[str | None, Option(help="The split of --data; by default its synthetic one.")] = None,
    real: Annotated[Path | None, Option(metavar="FOLDER", help="Unlabelled photographs, for the translator.")] = None,
    minutes: Minutes = 60,
    config: Annotated[str, Option(help="fast or paper.")] = "fast",
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting, such as aggregation=fpn.")
    ] = None,
    start_from: Annotated[
        Path | None, Option(metavar="DIR", help="Go on from these weights, or from tabletop or lmo.")
    ] = None,
    painted: Painted = False,
    placement: Placement = None,
    distance: Distance = (0.45, 1.3),
    elevation: Elevation = (15, 90),
    seed: Seed = 0,
    workers: Feeders = 0,
    pool: Annotated[float, Option(min=0.01, metavar="GB", help="Frames kept on the training device.")] = 3,
) -> None:
    """Train networks on synthetic frames, for `run --weights` and `estimate --weights`."""
    from ...core.errors import InputError
    from ...core.plugins import needing_torch
    from ..learning.sources import Generated, Stored

    with needing_torch("Training"):
        from ..learning import train as training

    if data is not None and objects:
        raise InputError("Give either --objects or --data: a dataset brings its own objects.")
    if data is not None:
        source = Stored.open(data, split)
    else:
        source = Generated.of(_objects(objects, painted), scene_settings(placement, distance, elevation=elevation))
    budget = training.Budget(minutes, workers, pool, seed=seed)
    job = training.Job(source, out, budget, config, training.read_changes(changes or []), real, start_from)
    histories = training.train_all(job) if network == "all" else {network: training.train(network, job)}
    for kind, history in histories.items():
        print(f"{kind}: {history.samples:,} samples in {history.seconds / 60:.1f} min → {out / kind}.safetensors")


def _objects(values: list[str] | None, painted: bool) -> "Catalogue":
    from ...assets.user_objects import load_objects
    from ...core.errors import InputError

    if not values:
        raise InputError("Name the objects with --objects: mesh files, folders of them, or built-in names.")
    return load_objects(values, painted)


def scene_settings(placement: list[str] | None, distance: tuple[float, float], **others: Any) -> "SceneSettings":
    from ...envs.synthetic import SceneSettings

    return SceneSettings(tuple(placement or SceneSettings.placements), distance=distance, **others)
