"""`graspgym graspa`: score a lab's GRASPA results."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def graspa(
    folder: Annotated[Path, typer.Argument(help="Holds reaching_test/, camera_calibration/ and grasps_data/.")],
    layout: Annotated[int | None, typer.Option(min=0, max=2, help="Default: each layout in the folder.")] = None,
    clutter: Annotated[
        bool | None, typer.Option("--clutter/--isolation", help="Default: what the files say, else isolation.")
    ] = None,
    regions: Annotated[str, typer.Option(help="2022, or 2019 for the regions of the published results.")] = "2022",
    layouts: Annotated[Path | None, typer.Option(help="A folder of layout_N.xml files. Default: today's.")] = None,
    left_hand: Annotated[bool, typer.Option("--left-hand", help="The left hand's pose sets were visited.")] = False,
    reach: Annotated[tuple[float, float], typer.Option(help="Metres and radians within which S0 passes.")] = (
        0.02,
        0.5,
    ),
    calibration: Annotated[tuple[float, float], typer.Option(help="The same for S1.")] = (0.045, 0.8),
    least: Annotated[tuple[float, float], typer.Option(help="The S0 and S1 that an object needs.")] = (0.5, 0.5),
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
) -> None:
    """Score a folder of GRASPA's XML files: S0 to S6 for each object, and each layout's composite."""
    import json

    from rich.console import Console

    from ..graspa.folder import Rules, score_folder
    from ..graspa.scores import Thresholds
    from ..graspa.table import print_scores

    rules = Rules(regions, Thresholds(*reach, *calibration, *least), clutter, left_hand, layouts)
    scores = score_folder(folder, layout, rules)
    if as_json:
        print(json.dumps(scores, indent=2))
    else:
        print_scores(scores, Console())
