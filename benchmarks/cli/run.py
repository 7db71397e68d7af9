"""`graspgym run`, `compare`, `sweep`, `export`, `replay` and `cell`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from . import options as o

app = typer.Typer()


@app.command()
def run(
    suite: o.SuiteName,
    agent: o.AgentName = None,
    translator: o.TranslatorName = None,
    estimator: o.EstimatorName = None,
    planner: o.PlannerName = None,
    weights: o.Weights = None,
    robot: o.Robot = None,
    backend: Annotated[str, typer.Option(metavar="sim|real", help="`real` needs --config.")] = "sim",
    config: o.Config = None,
    set: o.Changes = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Perceive and plan, but move nothing.")] = False,
    layout: o.Layout = 0,
    isolation: o.Isolation = False,
    protocol: Annotated[str, typer.Option(metavar="pick|graspa", help="What a grasp must withstand.")] = "pick",
    objects: o.Objects = None,
    painted: o.Painted = False,
    look: o.Look = "realistic",
    pose_error: Annotated[
        tuple[float, float] | None, typer.Option(metavar="MM DEGREES", help="Add this error to the oracle's poses.")
    ] = None,
    trials: o.Trials = None,
    seed: o.Seed = 0,
    episode: o.Episode = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For one decision: 60 for your stages.")
    ] = None,
    workers: o.Workers = None,
    ray: o.Ray = None,
    out: o.Out = None,
    resume: o.Resume = False,
) -> None:
    """Score an agent on a suite of picks, and write the run's folder."""
    flags: dict[str, Any] = dict(locals())
    from contextlib import nullcontext

    from ..worker import head_start

    with head_start("graspgym.benchmarks.player") if workers != 0 and backend == "sim" and not ray else nullcontext():
        from ..runner import run_suite
        from ..terminal import print_run

        print_run(run_suite(**flags))


@app.command()
def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN_DIR RUN_DIR...", help="Each is set against the first.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every trial that changed.")] = False,
) -> None:
    """Did the change help? Compare runs on the trials that they share."""
    from ..comparison import comparisons_as_json, print_comparisons
    from ..records import Run

    if len(runs) < 2:
        raise typer.BadParameter("Name at least two runs.")
    first, *others = map(Run.open, runs)
    if as_json:
        print(comparisons_as_json(first, others))
    else:
        print_comparisons(first, others)


@app.command()
def sweep(
    suite: o.SuiteName = "graspa",
    setting: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="pose-error (both translation-error and rotation-error), depth-noise, calibration-error, "
            "calibration-angle, friction, or any number in the cell, such as gripper.force.",
        ),
    ] = "pose-error",
    values: Annotated[list[float] | None, typer.Option(metavar="V...", help="Errors are in mm and degrees.")] = None,
    agent: o.AgentName = None,
    translator: o.TranslatorName = None,
    estimator: o.EstimatorName = None,
    planner: o.PlannerName = None,
    weights: o.Weights = None,
    robot: o.Robot = None,
    config: o.Config = None,
    set: o.Changes = None,
    layout: o.Layout = 0,
    isolation: o.Isolation = False,
    objects: o.Objects = None,
    painted: o.Painted = False,
    look: o.Look = "realistic",
    trials: Annotated[int | None, typer.Option(metavar="N", help="Picks for each value.")] = None,
    seed: o.Seed = 0,
    workers: o.Workers = None,
    ray: o.Ray = None,
    out: o.Out = None,
    resume: o.Resume = False,
) -> None:
    """Plot success against one setting, and say how much error each object's pick survives."""
    flags: dict[str, Any] = dict(locals()) | {"values": values or ()}
    from ..sweeps import print_sweep, sweep

    print_sweep(sweep(**flags))


@app.command()
def export(
    suite: o.SuiteName,
    robot: o.Robot = None,
    config: o.Config = None,
    set: o.Changes = None,
    layout: o.Layout = 0,
    isolation: o.Isolation = False,
    objects: o.Objects = None,
    painted: o.Painted = False,
    look: o.Look = "realistic",
    trials: Annotated[int | None, typer.Option("--trials", "--frames", metavar="N", help="One frame each.")] = None,
    seed: o.Seed = 0,
    workers: o.Workers = None,
    out: o.Out = None,
) -> None:
    """Write a suite's frames as a BOP dataset with detections, for a method that runs elsewhere."""
    flags: dict[str, Any] = dict(locals())
    from ..exporting import export

    folder = export(**flags)
    print(f"Wrote {folder}. Score your method's poses with: graspgym replay {folder} RESULTS.csv")


@app.command()
def replay(
    dataset: Annotated[Path, typer.Argument(metavar="BOP_DATASET", help="Or a GraspNet folder.")],
    results: Annotated[Path, typer.Argument(metavar="RESULTS.csv", help="Or a folder of GraspNet predictions.")],
    split: Annotated[str | None, typer.Option(metavar="NAME", help="The dataset's test split by default.")] = None,
    planner: o.PlannerName = None,
    robot: o.Robot = None,
    config: o.Config = None,
    trials: o.Trials = None,
    seed: o.Seed = 0,
    episode: o.Episode = None,
    workers: o.Workers = None,
    out: o.Out = None,
    resume: o.Resume = False,
) -> None:
    """Pick each target from a method's estimate, in physics, beside the pick from its true pose."""
    flags: dict[str, Any] = dict(locals())
    from ..replaying import replay
    from ..terminal import print_run

    print_run(replay(**flags))


@app.command()
def cell() -> None:
    """Print a commented cell file, to edit and pass as --config."""
    from ...envs.cell import cell_template

    print(cell_template(), end="")
