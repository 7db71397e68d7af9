"""The cell file's `[real]` table."""

from __future__ import annotations

from contextlib import suppress
from ipaddress import IPv4Address
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..assets.toml_files import Table, validated
from ..core.errors import InputError
from ..envs.cell import Cell, Number

Count = Annotated[int, Field(ge=0, le=255, strict=True)]
Small = Annotated[Number, Field(ge=-0.5, le=0.5)]


class Calibration(Table):
    """What `graspgym calibrate` found, beyond the camera's pose and the robot's place, which have their own keys."""

    robot: str
    mount: Literal["fixed", "wrist", "head"]
    joint_offsets: tuple[Annotated[Number, Field(ge=-0.03, le=0.03)], ...] = ()
    date: str = ""
    views: int = 0
    residual_pixels: Number | None = None


class RealSettings(Table):
    """docs/real-robots.md explains each key."""

    address: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]{0,252}$")
    realsense: str | None = None
    ros: Literal[1, 2] | None = None
    port: int = Field(9090, ge=1, le=65535, strict=True)
    namespace: str | None = Field(None, pattern=r"^(/\w+)*$")
    tool_mass: Number | None = Field(None, gt=0, le=5)
    tool_centre: tuple[Small, Small, Small] = (0.0, 0.0, 0.058)
    gripper_counts: tuple[Count, Count] = (3, 230)
    watchdog: Number | None = Field(None, ge=0.05, le=5)
    contact_force: Number | None = Field(None, ge=5, le=250)
    link_timeout: Number = Field(1.0, ge=0.1, le=10)
    camera_timeout: Number = Field(5.0, ge=0.1, le=60)
    emulator_key: str | None = None
    unattended: bool = Field(False, strict=True)
    calibration: Calibration | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.gripper_counts[0] >= self.gripper_counts[1]:
            raise ValueError("gripper_counts is the position when open, then the greater one when closed")
        if self.unattended and not self.emulator_key:
            raise ValueError("only an emulator may run unattended")
        if self.emulator_key:
            require_loopback(self.address or "")
        return self

    @staticmethod
    def of(cell: Cell) -> RealSettings:
        return validated(RealSettings, cell.real, "The cell file's [real] table")

    def required_address(self) -> str:
        if self.address is None:
            raise InputError(
                "A real robot needs a cell file (--config CELL.toml) whose [real] table gives its address; "
                "there is no default. `graspgym emulate` writes one for an emulated robot."
            )
        return self.address


def require_loopback(address: str) -> str:
    with suppress(ValueError):
        if IPv4Address(address).is_loopback:
            return address
    raise InputError(f"An emulator's address must be on loopback, from 127.0.0.1 up; got {address!r}.")
