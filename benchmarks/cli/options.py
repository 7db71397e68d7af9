"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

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
