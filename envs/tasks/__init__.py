"""The built-in tasks: which objects stand where, and which are asked for."""

from typing import Any

from ...assets.builtin import builtin_objects
from ...assets.objects import Catalogue
from ...assets.pools import GRASPNET_YCB, HOUSEHOLD, TRIO, trio_objects
from ...core.errors import InputError, unknown_name
from ..cell import Cell
from ..scene import Task
from ..setup import Setup
from .clutter import GeneratedGraspNet, Packed, Pile, Trio
from .graspa import GraspaLayout, OwnLayout

__all__ = ["TASKS", "make_task"]

_CLUTTER = {
    "trio": (Trio, TRIO),
    "graspnet": (GeneratedGraspNet, GRASPNET_YCB),
    "packed": (Packed, HOUSEHOLD),
    "pile": (Pile, HOUSEHOLD),
}
TASKS = ("graspa", *_CLUTTER)


def make_task(
    name: str,
    cell: Cell,
    objects: Catalogue | None = None,
    painted: bool = False,
    layout: int | None = None,
    isolation: bool = False,
    **published: Any,
) -> Task:
    """`objects` replaces the task's own. `layout` and `isolation` are GRASPA's; `published` is for GraspNet's."""
    if name not in TASKS:
        raise unknown_name("suite", name, TASKS)
    if name != "graspa" and (layout or isolation):
        raise InputError(f"Only graspa has layouts and isolation; {name} has neither.")
    if published and (name != "graspnet" or objects is not None):
        raise InputError(f"Only graspnet, with its own objects, takes {', '.join(published)}.")
    if objects is not None and not objects:
        raise InputError("The catalogue of objects is empty.")
    opening, area = Setup(cell, {}).robot.gripper.max_opening, cell.table.area
    if name == "graspa":
        if objects is None:
            return GraspaLayout(layout or 0, painted, isolation, opening, area)
        return OwnLayout(objects, isolation, opening, area)
    if name == "graspnet" and objects is None:
        from ..graspnet import graspnet_task

        if (task := graspnet_task(cell, **published)) is not None:
            return task
    if name == "trio" and objects is None:
        objects = trio_objects(painted)
    kind, pool = _CLUTTER[name]
    return kind(objects or builtin_objects(pool, painted), opening, area)
