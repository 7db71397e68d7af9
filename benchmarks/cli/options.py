"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Objects = Annotated[
    list[str] | None,
    Option(metavar="MESH_OR_FOLDER...", help="Mesh files, folders of them, or built-in objects' names."),
]
Painted = Annotated[bool, Option("--painted", help="Use painted built-in objects even where there are scans.")]
Seed = Annotated[int, Option(min=0, metavar="S", help="The same seed gives the same scenes.")]
Workers = Annotated[
    int | None, Option(min=0, metavar="N", help="Worker processes: one a core by default; 0 for this process.")
]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Ray cluster.")]
Weights = Annotated[Path | None, Option(metavar="DIR", help="A folder written by `graspgym train`.")]
Config = Annotated[Path | None, Option(metavar="CELL.toml", help="The cell: camera, table, obstacles and gripper.")]
SuiteName = Annotated[str, Argument(metavar="SUITE", help="graspa, trio, graspnet, packed or pile.")]
AgentName = Annotated[
    str | None,
    Option(
        metavar="A",
        help="geometric (default), pyrapose, pyrapose-icp, ccm, fused, oracle, centroid, antipodal, module:factory.",
    ),
]
TranslatorName = Annotated[
    str | None, Option(metavar="T", help="Replaces the agent's translator: a name or module:factory.")
]
EstimatorName = Annotated[
    str | None, Option(metavar="E", help="Replaces the agent's estimator: a name or module:factory.")
]
PlannerName = Annotated[str | None, Option(metavar="P", help="Replaces the agent's planner: a name or module:factory.")]
Robot = Annotated[str | None, Option(metavar="ur5|ur5e|hsr", help="The cell file's robot by default, or the UR5.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE...", help="Change the cell, as in gripper.force=20.")
]
Layout = Annotated[int, Option(metavar="N", help="GRASPA's layout: 0, 1 or 2.")]
Isolation = Annotated[bool, Option("--isolation", help="Put each GRASPA object on the table alone.")]
Look = Annotated[str, Option(metavar="realistic|clean|shifted", help="How imperfect the simulated world is.")]
Trials = Annotated[int | None, Option(metavar="N", help="Picks in all; a table that is begun is finished.")]
Episode = Annotated[int | None, Option(metavar="N", help="Play this episode alone, or start from it with --trials.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="A new folder under runs/ by default.")]
Resume = Annotated[bool, Option("--resume", help="Go on with a run that was stopped.")]
