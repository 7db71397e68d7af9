"""The commands for real and emulated robots."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .options import (
    AgentName,
    Config,
    EstimatorName,
    Objects,
    PlannerName,
    Robot,
    Seed,
    TranslatorName,
    Weights,
)

app = typer.Typer()


@app.command()
def emulate(
    out: Annotated[Path, Option(metavar="CELL.toml", help="The cell file to write for clients.")] = Path(
        "emulated.toml"
    ),
    robot: Robot = None,
    config: Config = None,
    address: Annotated[str, Option(help="A loopback address: each emulator needs its own.")] = "127.0.0.1",
    ros: Annotated[int, Option(min=1, max=2, help="The HSR's ROS version.")] = 2,
    speed: Annotated[float, Option(help="Times real time, at most.")] = 1.0,
    seed: Seed = 0,
    calibrated: Annotated[bool, Option("--calibrated", help="Write the true calibration into the file.")] = False,
    attended: Annotated[bool, Option("--attended", help="Prompt you as a real cell would.")] = False,
    fault: Annotated[
        list[str] | None,
        Option(metavar="NAME[@SECONDS]", help="Strikes at once, or after so much of the arm's motion."),
    ] = None,
) -> None:
    """Emulate a robot, its gripper and its camera on loopback, until Ctrl-C."""
    from ...envs.make import make_cell
    from ...hardware.emulators.plant import read_fault
    from ...hardware.emulators.server import Emulator, require_replaceable

    cell = make_cell(config, robot)
    emulator = Emulator(cell, address, ros, speed, seed, calibrated, tuple(map(read_fault, fault or ())))
    require_replaceable(out)

    def announce() -> None:
        emulator.write_cell(out, unattended=not attended)
        print(f"Emulating the {cell.robot.model} at {address}. In another terminal:")
        if not calibrated:
            print(f"  graspgym calibrate --config {out}")
        print(f"  graspgym run graspa --backend real --config {out}", flush=True)

    emulator.run(announce)


@app.command()
def calibrate(
    config: Annotated[Path, Option(metavar="CELL.toml", help="The cell file, which receives the result.")],
    views: Annotated[int, Option(metavar="N", help="How many views of the board to take.")] = 20,
) -> None:
    """Find the camera and the table. You move the robot by hand; `graspgym sheets` prints the board."""
    from ...hardware.calibration.session import calibrate

    print(calibrate(config, views).report())
    print(f"Saved in {config}; {config}.bak is the file as it was.")


@app.command()
def doctor(config: Config = None, weights: Weights = None) -> None:
    """Check OpenGL, data, weights and a cell's devices. Nothing moves."""
    from ..doctor import examine

    faults = 0
    for finding in examine(config, weights):
        print(f"{finding.state:6}{finding.subject:16}{finding.text}", flush=True)
        faults += finding.state == "FAULT"
    if faults:
        raise typer.Exit(1)


@app.command()
def capture(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, which becomes a BOP dataset.")],
    config: Config = None,
    objects: Objects = None,
    estimator: EstimatorName = None,
    weights: Weights = None,
    frames: Annotated[int | None, Option(min=1, metavar="N", help="Until Ctrl-C by default.")] = None,
    every: Annotated[float, Option(min=0, max=3600, metavar="SECONDS", help="The time between frames.")] = 1.0,
    recording: Annotated[Path | None, Option(metavar="FILE", help="Read a RealSense's .bag or .db3 file.")] = None,
) -> None:
    """Save a camera's frames, and outline the poses of --objects in them. It needs no robot and no calibration."""
    from ...assets.user_objects import load_objects
    from ...envs.make import make_cell
    from ...perception.stages import make_estimator
    from ..capture import LIVE_PAGE, capture_frames

    cell = make_cell(config)
    catalogue = load_objects(objects) if objects else {}
    name = estimator or ("fused" if weights else "geometric")
    finder = make_estimator(name, catalogue, weights) if catalogue else None
    for index, (folder, estimates) in enumerate(capture_frames(cell, out, catalogue, finder, frames, every, recording)):
        if index == 0:
            print(f"Watch {(out / LIVE_PAGE).resolve().as_uri()}")
        print(folder, *(f"{estimate.name} {estimate.score:.2f}" for estimate in estimates), sep="  ", flush=True)


@app.command()
def pick(
    objects: Objects,
    place: Annotated[
        tuple[float, float, float],
        Option(metavar="X Y Z", help="Where objects are set down, in the cell frame; Z is the surface's height."),
    ],
    turn: Annotated[float, Option(metavar="DEGREES", help="Turn each about the vertical on the way.")] = 0.0,
    backend: Annotated[str, Option(metavar="sim|real")] = "sim",
    config: Config = None,
    robot: Robot = None,
    agent: AgentName = None,
    translator: TranslatorName = None,
    estimator: EstimatorName = None,
    planner: PlannerName = None,
    weights: Weights = None,
    seed: Seed = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Perceive and plan only.")] = False,
) -> None:
    """Move the named objects to a place until none is left."""
    from functools import partial

    from ...agents import make_agent
    from ...assets.user_objects import load_objects
    from ..picking import Place, pick_all

    stages = {"translator": translator, "estimator": estimator, "planner": planner, "weights": weights}
    make = partial(make_agent, agent or ("fused" if weights else "geometric"), **stages)
    options = {"backend": backend, "config": config, "robot": robot, "dry_run": dry_run}
    for line in pick_all(load_objects(objects or ()), Place(place, turn), make, seed, **options):
        print(line, flush=True)


@app.command()
def sheets(out: Annotated[Path, Option(metavar="DIR")] = Path("sheets")) -> None:
    """Write the calibration board (A4) and GRASPA's three layouts (A2) as PDFs at true size."""
    from ...hardware.sheets import write_sheets

    print(*write_sheets(out), sep="\n")
