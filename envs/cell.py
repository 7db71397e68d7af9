"""The work cell, as CELL.toml describes it. The simulator and the real backend read the same file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ..assets.robots import ROBOTS
from ..assets.toml_files import Table, read_toml, validated
from ..core.camera import Intrinsics
from ..core.errors import unknown_name
from ..core.pose import Pose

FORMAT_VERSION = 1
CAUTIOUS = {
    "limits": {"joint_speed": 0.5, "joint_acceleration": 1.0, "tool_speed": 0.1, "tool_acceleration": 0.5},
    "gripper": {"force": 40.0},
}

Number = Annotated[float, Field(strict=True)]
Coordinate = Annotated[Number, Field(ge=-10, le=10)]
Length = Annotated[Number, Field(gt=0, le=10)]
Point = tuple[Coordinate, Coordinate, Coordinate]
Row = tuple[Coordinate, Coordinate, Coordinate, Coordinate]


class RobotSettings(Table):
    model: str = "ur5"
    position: Point | None = None
    yaw_degrees: Number | None = None
    tilt_degrees: tuple[Number, Number] = (0.0, 0.0)
    home: tuple[Number, ...] | None = None

    @field_validator("model")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in ROBOTS:
            raise unknown_name("robot", name, ROBOTS)
        return name


class CameraSettings(Table):
    mount: Literal["fixed", "wrist", "head"] | None = None
    width: int = Field(default=640, ge=16, le=4096, strict=True)
    height: int = Field(default=480, ge=16, le=4096, strict=True)
    fx: Number | None = Field(default=None, gt=0)
    fy: Number | None = Field(default=None, gt=0)
    cx: Number | None = None
    cy: Number | None = None
    pose: tuple[Row, Row, Row, Row] | None = None
    position: Point | None = None
    look_at: Point | None = None
    depth_noise: Number = Field(default=1.0, ge=0, le=100)
    color_noise: Number = Field(default=1.0, ge=0, le=100)
    calibration_error: Number = Field(default=0.002, ge=0, le=0.2)
    calibration_error_degrees: Number = Field(default=0.3, ge=0, le=30)

    @model_validator(mode="after")
    def _one_rigid_pose(self) -> Self:
        if self.pose is not None and (self.position or self.look_at):
            raise ValueError("give either pose, or position and look_at")
        if self.pose is not None and not np.allclose(Pose.from_rounded(self.pose).matrix, self.pose, atol=0.01):
            raise ValueError("pose is not a rigid transform")
        if self.position is not None and self.position == (self.look_at or (0, 0, 0)):
            raise ValueError("position and look_at are the same point")
        return self


class TableSettings(Table):
    size: tuple[Length, Length] = (0.9, 0.6)
    height: Length = 0.45
    area: tuple[Length, Length] = (0.66, 0.48)
    friction: Number = Field(default=0.8, gt=0, le=3)


class Obstacle(Table):
    name: str = "obstacle"
    size: tuple[Length, Length, Length]
    position: Point
    yaw_degrees: Number = 0.0

    @property
    def T_cell_box(self) -> Pose:
        return Pose.from_rotvec((0, 0, np.radians(self.yaw_degrees)), self.position)


class GripperSettings(Table):
    force: Number = Field(default=80.0, gt=0, le=235)
    speed: Number = Field(default=0.1, ge=0.005, le=0.15)
    friction: Number = Field(default=1.0, ge=0, le=3)
    max_opening: Number | None = Field(default=None, ge=0.01, le=0.3)
    finger_length: Number | None = Field(default=None, ge=0.02, le=0.3)
    finger_width: Number | None = Field(default=None, ge=0.003, le=0.1)
    finger_thickness: Number | None = Field(default=None, ge=0.003, le=0.1)
    yaw_degrees: Number | None = None


class Limits(Table):
    joint_speed: Number = Field(default=2.5, ge=0.01, le=3.14)
    joint_acceleration: Number = Field(default=8.0, ge=0.01, le=40)
    tool_speed: Number = Field(default=0.4, ge=0.005, le=1)
    tool_acceleration: Number = Field(default=2.5, ge=0.01, le=15)
    workspace_min: Point = (-1.0, -1.0, -0.1)
    workspace_max: Point = (1.0, 1.0, 1.1)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not np.less(self.workspace_min, self.workspace_max).all():
            raise ValueError("workspace_min must be below workspace_max on every axis")
        return self


class Cell(Table):
    """Metres, radians, newtons and seconds, but for keys that end in `_degrees`. `cell.toml` explains each key."""

    robot: RobotSettings = RobotSettings()
    camera: CameraSettings = CameraSettings()
    table: TableSettings = TableSettings()
    obstacles: tuple[Obstacle, ...] = Field(default=(), max_length=200)
    gripper: GripperSettings = GripperSettings()
    limits: Limits = Limits()
    real: dict[str, Any] = Field(default_factory=dict)
    """Left to the real backend to check."""

    def changed(self, changes: Mapping[str, Any]) -> Cell:
        """A checked copy, with keys such as `"camera.depth_noise"` set."""
        values = self.model_dump(exclude_unset=True)
        for path, value in changes.items():
            *tables, key = path.split(".")
            table = values
            for name in tables:
                table = table.setdefault(name, {})
            table[key] = value
        return validated(Cell, values, "The cell")

    def with_intrinsics(self, intrinsics: Intrinsics) -> Cell:
        return self.changed({f"camera.{key}": value for key, value in vars(intrinsics).items()})

    def cautious(self) -> Cell:
        """With low speeds and a low force wherever the file gave none, for a real robot."""
        given = self.model_dump(exclude_unset=True)
        return self.changed({table: values | given.get(table, {}) for table, values in CAUTIOUS.items()})


def load_cell(path: Path | str) -> Cell:
    return read_toml(Path(path), Cell, FORMAT_VERSION)


def cell_template() -> str:
    """A cell file with every key explained."""
    return Path(__file__).with_name("cell.toml").read_text(encoding="utf-8")
