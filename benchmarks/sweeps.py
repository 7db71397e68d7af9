"""Success against one setting: a run for each value, on the same scenes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import Any

from ..core.errors import InputError, unknown_name
from ..core.files import atomic_path
from .folders import claimed_folder
from .player import Player
from .records import SETTINGS, Record, write_versioned
from .runner import execute, split_flags
from .settings import Settings
from .suites import Suite, cell_for
from .terminal import print_table, span

MAX_VALUES = 50
SURVIVAL = 0.9
"""An object survives an error if it is picked this often, at that error and at every smaller one."""


@dataclass(frozen=True)
class Axis:
    label: str
    values: tuple[float, ...]
    apply: Callable[[Settings, float], Settings]
    is_error: bool = True
    """Whether more is worse, so that there is a most that a pick survives."""


def _in_cell(key: str, scale: float = 1) -> Callable[[Settings, float], Settings]:
    return lambda settings, value: replace(settings, set=(*settings.set, f"{key}={value * scale:g}"))


def _injected(millimetres: float, degrees: float) -> Callable[[Settings, float], Settings]:
    return lambda settings, value: replace(settings, agent="oracle", pose_error=(value * millimetres, value * degrees))


AXES = {
    "translation-error": Axis("position error (mm)", (0, 5, 10, 15, 20, 30, 40), _injected(1, 0)),
    "rotation-error": Axis("rotation error (degrees)", (0, 5, 10, 20, 30, 45, 60), _injected(0, 1)),
    "depth-noise": Axis("depth noise (× a D435's)", (0, 1, 2, 4, 8, 16), _in_cell("camera.depth_noise")),
    "calibration-error": Axis(
        "calibration error (mm)", (0, 2, 5, 10, 20, 40), _in_cell("camera.calibration_error", 1e-3)
    ),
    "calibration-angle": Axis(
        "calibration error (degrees)", (0, 0.3, 1, 2, 4), _in_cell("camera.calibration_error_degrees")
    ),
    "friction": Axis("friction (× the object's)", (0.02, 0.05, 0.1, 0.2, 0.5, 1), _in_cell("gripper.friction"), False),
}
_POSE_ERROR = "pose-error"


def sweep(suite: str, setting: str = _POSE_ERROR, values: Sequence[float] = (), **flags: Any) -> Record:
    """What `graspgym sweep` does, with its flags as keywords. Returns the content of `sweep.json`."""
    settings, options = split_flags(suite=suite, **flags)
    axes = _axes(setting, values, settings)
    points = {(name, value): axis.apply(settings, value) for name, axis in axes.items() for value in axis.values}
    for point in points.values():
        cell_for(point)  # A value out of range is refused before any time is spent.
    Suite.load(settings)
    with claimed_folder(options.out, f"{suite}-sweep", options.resume) as folder:
        write_versioned(folder / SETTINGS, {"command": f"graspgym sweep {suite} --setting {setting}", "settings": {}})
        curves: dict[str, list[Record]] = {name: [] for name in axes}
        for (name, value), point in points.items():
            run = execute(Suite.load(point), Player, replace(options, out=folder / f"{name}-{value:g}"))
            figures = {
                key: run.summary[key] for key in ("trials", "successes", "success_rate", "interval", "per_object")
            }
            curves[name].append({"value": value, "run": run.folder.name, **figures})
        sweeps = {name: _described(axes[name], curve) for name, curve in curves.items()}
        result = {
            "title": replace(next(iter(points.values())), pose_error=None).title,
            "plot": str(folder / "sweep.png"),
            "sweeps": sweeps,
        }
        write_versioned(folder / "sweep.json", result)
        _plot(result)
    return result


def print_sweep(result: Record) -> None:
    for curve in result["sweeps"].values():
        rows = [
            (f"{p['value']:g}", f"{p['success_rate']:.1%}", span(p["interval"]), p["trials"]) for p in curve["points"]
        ]
        print_table((curve["label"], "success", "95% interval", "trials"), rows)
    if limited := [curve for curve in result["sweeps"].values() if curve["survives"]]:
        print(f"The most that a pick survives ({SURVIVAL:.0%} success, there and below):")
        rows = [(name, *(_limit(curve, name) for curve in limited)) for name in limited[0]["survives"]]
        print_table(("object", *(curve["label"] for curve in limited)), rows)
    print(f"Plot: {result['plot']}")


def _axes(setting: str, values: Sequence[float], settings: Settings) -> dict[str, Axis]:
    if setting == _POSE_ERROR:
        axes = {name: AXES[name] for name in ("translation-error", "rotation-error")}
    elif setting in AXES:
        axes = {setting: AXES[setting]}
    elif "." in setting and values:
        axes = {setting: Axis(setting, (), _in_cell(setting), False)}
    else:
        raise unknown_name(
            "setting", setting, [_POSE_ERROR, *AXES, "a cell's key such as gripper.force, with --values"]
        )
    if setting in (_POSE_ERROR, "translation-error", "rotation-error") and settings.agent not in (None, "oracle"):
        raise InputError(f"{setting} is added to true poses, so it takes no --agent; --planner can be set.")
    if setting.startswith(("depth", "calibration")) and settings.look == "clean":
        raise InputError(f"--look clean turns {setting} off. Leave it out.")
    if len(values) > MAX_VALUES:
        raise InputError(f"A sweep can have {MAX_VALUES} values at most; got {len(values)}.")
    return {name: replace(axis, values=tuple(sorted(set(values))) or axis.values) for name, axis in axes.items()}


def _described(axis: Axis, points: list[Record]) -> Record:
    survives: dict[str, float | None] = {}
    for name in sorted({name for point in points for name in point["per_object"]}) if axis.is_error else ():
        survives[name] = None
        for point in points:
            if point["per_object"].get(name, {}).get("success_rate", 0) < SURVIVAL:
                break
            survives[name] = point["value"]
    return {"label": axis.label, "points": points, "survives": survives}


def _limit(curve: Record, name: str) -> str:
    limit = curve["survives"].get(name)
    return "none" if limit is None else f"{limit:g}" + (" or more" if limit == curve["points"][-1]["value"] else "")


def _plot(result: Record) -> None:
    from matplotlib.figure import Figure

    curves = list(result["sweeps"].values())
    names = sorted({name for curve in curves for point in curve["points"] for name in point["per_object"]})
    figure = Figure((2.5 + 4.5 * len(curves), 4), dpi=130, layout="constrained")
    for panel, curve in zip(figure.subplots(1, len(curves), sharey=True, squeeze=False)[0], curves, strict=True):
        points = curve["points"]
        values = [point["value"] for point in points]
        for name in names:
            rates = [100 * point["per_object"].get(name, {}).get("success_rate", float("nan")) for point in points]
            panel.plot(values, rates, linewidth=1, marker=".", alpha=0.8)
        panel.plot(values, [100 * point["success_rate"] for point in points], "k-o", linewidth=2)
        panel.fill_between(
            values, *([100 * p["interval"][end] for p in points] for end in (0, 1)), color="k", alpha=0.1, lw=0
        )
        panel.set(xlabel=curve["label"], ylim=(-3, 103))
        panel.grid(alpha=0.3)
    figure.axes[0].set_ylabel("success (%)")
    figure.suptitle(result["title"], parse_math=False)
    labels = [name[:30].replace("$", r"\$") for name in (*names, "all, with 95% interval")]
    figure.legend(figure.axes[0].lines, labels, loc="outside right center", fontsize=8, ncols=ceil(len(labels) / 22))
    with atomic_path(Path(result["plot"])) as partial:
        figure.savefig(partial)
