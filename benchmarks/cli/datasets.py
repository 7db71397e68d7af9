"""The commands that work on BOP datasets."""

from pathlib import Path
from typing import Annotated

import typer

from .options import Weights, Workers

app = typer.Typer()

Dataset = Annotated[str, typer.Argument(metavar="BOP_DATASET", help="Its folder, or its name in the data folder.")]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="Such as test or val_primesense; found if left out.")]

_HEADINGS = {"add": "ADD(-S)", "ar": "AR", "ar_vsd": "VSD", "ar_mssd": "MSSD", "ar_mspd": "MSPD"}
_PROBLEMS_SHOWN = 10


@app.command()
def estimate(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(metavar="RESULTS.csv", help="A file already there is kept as a .bak.")],
    estimator: Annotated[
        str | None,
        typer.Option(metavar="E", help="A name or module:factory. Default: geometric; fused with weights or no depth."),
    ] = None,
    translator: Annotated[str | None, typer.Option(metavar="T", help="A name or module:factory.")] = None,
    weights: Weights = None,
    split: Split = None,
    overlays: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw the poses on each image, here.")] = None,
    workers: Workers = None,
    resume: Annotated[bool, typer.Option("--resume", help="Do only the images that the results file lacks.")] = False,
) -> None:
    """Estimate the poses of a BOP dataset's targets."""
    from ...assets.bop import BopDataset
    from ...core.errors import InputError
    from ..estimate import Method, estimate_dataset

    method = Method(estimator, translator, weights)
    outcome = estimate_dataset(BopDataset(dataset, split), out, method, overlays, workers, resume)
    if outcome.earlier is not None:
        print(f"The earlier {out.name} is now {outcome.earlier}.")
    if outcome.results or not outcome.problems:
        poses = sum(len(result.estimates) for result in outcome.results.values())
        print(f"Wrote {poses} poses in {len(outcome.results)} images to {out}.")
    if outcome.problems:
        advice = f"Images left out: {len(outcome.problems)}. Once they are mended, add --resume to do only those."
        raise InputError("\n".join([*outcome.problems[:_PROBLEMS_SHOWN], advice]))


@app.command()
def score(
    dataset: Dataset,
    results: Annotated[Path, typer.Argument(metavar="RESULTS.csv", help="Poses in BOP's results format.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with recalls from 0 to 1.")] = False,
    split: Split = None,
) -> None:
    """Score poses against a BOP dataset's: ADD(-S), VSD, MSSD, MSPD and their average recall."""
    import json

    from rich.console import Console
    from rich.table import Column, Table

    from ...assets.bop import BopDataset, read_results
    from ..bop_score import score_results

    opened = BopDataset(dataset, split)
    estimates = read_results(results, opened)
    scores = score_results(opened, estimates)
    console = Console(markup=False, highlight=False)
    if estimates and (unmatched := len(opened.targets.keys() - estimates.keys())):
        typer.echo(f"{unmatched} of {len(opened.targets)} images have no estimate, and count as misses.", err=True)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    table = Table(
        "object", *(Column(heading, justify="right") for heading in ["targets", *_HEADINGS.values()]), box=None
    )
    for name, row in [*scores["per_object"].items(), ("all", scores)]:
        recalls = ("–" if row[key] is None else f"{row[key]:.3f}" for key in _HEADINGS)
        table.add_row(name, str(row["targets"]), *recalls, style="bold" if row is scores else None)
    console.print(table)
    console.print("ADD(-S) is the mean over objects; the others pool all targets.")
    if scores["ar"] is None:
        console.print("VSD and AR need depth, which this dataset lacks.")
