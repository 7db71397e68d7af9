"""GRASPA's scores on a terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_SCORES = ("reachability", "calibration", "graspability", "quality", "success", "stability", "obstacle_avoidance")


def print_scores(scores: dict[str, Any], console: Console) -> None:
    for number, layout in scores["layouts"].items():
        table = Table(
            "object", *(f"S{i}" for i in range(len(_SCORES))), "final", box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0)
        )
        for name, row in layout["objects"].items():
            final = row["left_out"] or f"{row['composite']:.4f}"
            table.add_row(Text(name), *("-" if row.get(key) is None else f"{row[key]:.2f}" for key in _SCORES), final)
        console.print(table)
        score = "no object counts" if layout["score"] is None else f"{layout['score']:.4f} of {layout['best_possible']}"
        console.print(f"GRASPA layout {number} in {layout['mode']}: [bold]{score}[/]", highlight=False)
    limits = ", ".join(f"{name} {value:g}" for name, value in scores["thresholds"].items())
    console.print(", ".join(f"S{i} {key}" for i, key in enumerate(_SCORES)).replace("_", " ") + ".", style="dim")
    console.print(f"Regions of {scores['regions_edition']}; {limits.replace('_', ' ')}.", style="dim", highlight=False)
