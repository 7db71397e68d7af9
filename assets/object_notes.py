"""The TOML file beside a mesh, for what the mesh can't say. Its points are in the mesh file's own frame and units."""

from __future__ import annotations

from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, StrictFloat, StrictInt, model_validator

from ..core.errors import InputError
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..core.symmetry import Axis, Symmetries
from .toml_files import Table

MAX_SYMMETRIES = 120
MAX_GRASPS = 5000


def _unit_length(vector: tuple[float, float, float]) -> tuple[float, ...]:
    if not any(vector):
        raise ValueError("a direction can't be zero")
    return tuple(np.divide(vector, np.linalg.norm(vector)).tolist())


Point = tuple[StrictFloat, StrictFloat, StrictFloat]
Direction = Annotated[Point, AfterValidator(_unit_length)]


class SymmetryNote(Table):
    axis: Direction
    point: Point | None = None
    """On the axis; the middle of the bounding box by default."""
    order: Annotated[StrictInt, Field(ge=2, le=MAX_SYMMETRIES)] | None = None
    """How many equal positions a whole turn passes; None for a solid of revolution."""


class GraspNote(Table):
    position: Point
    approach: Direction
    closing: Direction
    opening: Annotated[StrictFloat, Field(gt=0)]

    @model_validator(mode="after")
    def _square(self) -> GraspNote:
        if abs(np.dot(self.approach, self.closing)) > 0.05:
            raise ValueError("approach and closing must be at right angles")
        return self

    def as_grasp(self, metres_per_unit: float) -> Grasp:
        columns = [np.cross(self.closing, self.approach), self.closing, self.approach]
        position = np.multiply(self.position, metres_per_unit)
        return Grasp(Pose.from_rounded(np.column_stack([*columns, position])), self.opening * metres_per_unit)


class ObjectNotes(Table):
    units: Annotated[Literal["m", "cm", "mm", "in"], BeforeValidator(lambda text: str(text).lower())] | None = None
    mass: Annotated[StrictFloat, Field(ge=0.001, le=10)] | None = None
    friction: Annotated[StrictFloat, Field(ge=0, le=5)] | None = None
    symmetry: Annotated[list[SymmetryNote], Field(max_length=8)] | None = None
    grasps: Annotated[tuple[GraspNote, ...], Field(max_length=MAX_GRASPS)] = ()

    def symmetries(self, metres_per_unit: float, center: np.ndarray) -> Symmetries | None:
        if self.symmetry is None:
            return None
        turns, continuous = [], []
        for note in self.symmetry:
            axis = Axis(np.array(note.axis), center if note.point is None else np.multiply(note.point, metres_per_unit))
            if note.order is None:
                continuous.append(axis)
            else:
                turns.append(axis.turn(2 * np.pi / note.order))
        return Symmetries(_combinations(turns), tuple(continuous))


def _combinations(turns: list[Pose]) -> tuple[Pose, ...]:
    """Every distinct product of `turns` but the identity."""
    group, newest = [Pose.identity()], [Pose.identity()]
    while newest:
        known = len(group)
        for candidate in [turn @ member for turn, member in product(turns, newest)]:
            if all(candidate.angle_to(member) > 0.02 for member in group):
                group.append(candidate)
        if len(group) > MAX_SYMMETRIES:
            raise InputError(f"symmetry: these turns combine into over {MAX_SYMMETRIES} symmetries. Check their axes.")
        newest = group[known:]
    return tuple(group[1:])
