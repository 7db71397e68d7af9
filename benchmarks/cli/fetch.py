"""`graspgym fetch`: fill the data folder."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def fetch(
    datasets: Annotated[
        list[str], typer.Argument(help="ycb, graspa, a BOP dataset (lm, lmo, ycbv, hb), or one YCB object (banana).")
    ],
    out: Annotated[Path | None, typer.Option(help="Default: the data folder, which GRASPGYM_DATA names.")] = None,
    mirror: Annotated[str | None, typer.Option(help="An address that serves the same archives by file name.")] = None,
) -> None:
    """Download datasets from their publishers. An interrupted download resumes; no file is overwritten."""
    from functools import cache

    from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

    from ...assets.fetch import fetch
    from ...assets.folders import data_folder

    folder = out or data_folder()
    with Progress("{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn()) as bars:
        bar = cache(bars.add_task)
        installed = fetch(
            datasets, folder, mirror, lambda name, done, total: bars.update(bar(name), completed=done, total=total)
        )
    print(f"Unpacked {len(installed)} archive(s) into {folder}." if installed else f"Already in {folder}.")
