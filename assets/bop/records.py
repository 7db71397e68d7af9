"""The records in a BOP dataset's JSON files, checked as they are read."""

from codecs import BOM_UTF8
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat, TypeAdapter, ValidationError

from ...core.errors import InputError
from ...core.pose import Pose
from ...core.symmetry import Axis, Symmetries

MM = 0.001
TARGETS_FILE = "test_targets_bop19.json"
MIN_VISIBLE = 0.1
"""Instances that show less than this share of themselves are not targets."""


class ImageId(NamedTuple):
    scene: int
    image: int


def scene_folder(root: Path, split: str, scene: int) -> Path:
    return root / split / f"{scene:06d}"


def pose_from_bop(rotation: Any, translation_mm: Any) -> Pose:
    return Pose.from_parts(np.reshape(rotation, (3, 3)), np.multiply(translation_mm, MM))


def _nonzero(vector: list[float]) -> list[float]:
    if not any(vector):
        raise ValueError("an axis can't be zero")
    return vector


Vector = Annotated[list[float], Field(min_length=3, max_length=3)]
Matrix3 = Annotated[list[float], Field(min_length=9, max_length=9)]
Matrix4 = Annotated[list[float], Field(min_length=16, max_length=16)]


class _Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class Camera(_Record):
    cam_K: Matrix3
    depth_scale: PositiveFloat | None = None


class Truth(_Record):
    obj_id: int
    cam_R_m2c: Matrix3
    cam_t_m2c: Vector


class TruthInfo(_Record):
    visib_fract: float


class Target(_Record):
    scene_id: int
    im_id: int
    obj_id: int
    inst_count: Annotated[int, Field(ge=0)]


class ContinuousSymmetry(_Record):
    axis: Annotated[Vector, AfterValidator(_nonzero)]
    offset: Vector


class ModelInfo(_Record):
    diameter: PositiveFloat
    name: str | None = None
    """Not part of BOP: graspgym's writer keeps the catalogue's names here."""
    symmetries_discrete: list[Matrix4] = []
    symmetries_continuous: list[ContinuousSymmetry] = []

    @property
    def symmetries(self) -> Symmetries:
        matrices = np.reshape(self.symmetries_discrete, (-1, 4, 4))
        return Symmetries(
            tuple(pose_from_bop(matrix[:3, :3], matrix[:3, 3]) for matrix in matrices),
            tuple(Axis(np.array(one.axis), np.multiply(one.offset, MM)) for one in self.symmetries_continuous),
        )


def read_records(path: Path, shape: Any) -> Any:
    """The JSON file's content as `shape`, such as `dict[int, Camera]`."""
    try:
        return _adapter(shape).validate_json(path.read_bytes().removeprefix(BOM_UTF8))
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except ValidationError as error:
        first = error.errors()[0]
        place = f" at {'/'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise InputError(f"{path} is not in the BOP format{place}: {first['msg']}.") from error


_adapter = cache(TypeAdapter)
