"""Reading the TOML files that users write, with a message that names the file, the key and the cause."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from ..core.errors import InputError

MAX_TOML_BYTES = 2_000_000

Model = TypeVar("Model", bound=BaseModel)


class Table(BaseModel):
    """A TOML table that refuses unknown keys, and suggests the nearest known one."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                hint = "".join(
                    f" Did you mean {near!r}?" for near in get_close_matches(key.lower(), cls.model_fields, 1)
                )
                raise ValueError(f"Unknown key {key!r}.{hint} Valid keys: {', '.join(cls.model_fields)}")
        return values


def read_toml(path: Path, model: type[Model], format_version: int = 1) -> Model:
    """The file as a `model`. It may state a `format_version`, up to the one given."""
    try:
        if path.stat().st_size > MAX_TOML_BYTES:
            raise InputError(f"the file is past the limit of {MAX_TOML_BYTES:,} bytes")
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if (stated := values.pop("format_version", 1)) not in range(1, format_version + 1):
            raise InputError(f"format_version is {stated!r}, and this graspgym reads up to {format_version}")
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}.") from error
    return validated(model, values, str(path))


def validated(model: type[Model], values: Mapping[str, Any], source: str) -> Model:
    """Check values that are already parsed. A message starts with `source`."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InputError(f"{source}: {'; '.join(_described(problem) for problem in error.errors()[:5])}.") from error


def _described(problem: Mapping[str, Any]) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"]).lstrip(".")
    cause = problem["msg"].removeprefix("Value error, ")
    if problem["type"] not in ("value_error", "missing"):
        cause += f", not {problem['input']!r:.60}"
    return f"{key}: {cause}" if key else cause
