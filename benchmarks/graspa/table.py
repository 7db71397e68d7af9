"""GRASPA's scores as text."""

from typing import Any

from rich.console import Console

from ..terminal import print_table

_SCORES = ("reachability", "calibration", "graspability", "quality", "success", "stability", "obstacle_avoidance")


def print_scores(scores: dict[str, Any], console: Console) -> None:
    for number, layout in scores["layouts"].items():
        rows = [_row(name, figures) for name, figures in layout["objects"].items()]
        print_table(("object", "tries", *(f"S{index}" for index in range(len(_SCORES))), "final"), rows)
        score = "no object counts" if layout["score"] is None else f"{layout['score']:.4f} of {layout['best_possible']}"
        console.print(f"GRASPA layout {number} in {layout['mode']}: [bold]{score}[/]", highlight=False)
    meanings = ", ".join(f"S{index} {key}" for index, key in enumerate(_SCORES))
    limits = ", ".join(f"{name} {value:g}" for name, value in scores["thresholds"].items())
    legend = f"{meanings}.\nRegions of {scores['regions_edition']}; {limits}."
    console.print(legend.replace("_", " "), style="dim", highlight=False)


def _row(name: str, figures: dict[str, Any]) -> list[str]:
    cells = ["-" if figures.get(key) is None else f"{figures[key]:.2f}" for key in _SCORES]
    final = figures["left_out"] or f"{figures['composite']:.4f}"
    return [name.removeprefix("Ycb"), str(figures.get("attempts", "-")), *cells, final]
