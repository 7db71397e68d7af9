"""`graspgym speed`."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def speed(
    groups: Annotated[list[str] | None, typer.Argument(metavar="[GROUP]...", help="All of them by default.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Leave out the large cases.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Also write the timings here.")] = None,
) -> None:
    """Time graspgym beside its peers, in one run, and print the ratios."""
    from ..speed.table import run_speed_benchmark

    run_speed_benchmark(groups or [], quick, out)
