"""Finding a stage by its built-in name or as `module:factory`."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from .errors import InputError, missing_extra, unknown_name

_LEARNING_LIBRARIES = {"torch", "safetensors", "huggingface_hub"}


def find_factory(kind: str, name: str, builtins: Mapping[str, str]) -> Callable[..., Any]:
    """Import what `name` stands for. `builtins` maps names to `module:factory`, so nothing loads until it is used."""
    if name in builtins:
        try:
            return resolve_name(builtins[name])
        except ModuleNotFoundError as error:
            if error.name in _LEARNING_LIBRARIES:
                raise missing_extra(f"The {kind} {name!r}", "learn") from error
            raise
    if ":" not in name:
        raise unknown_name(kind, name, [*builtins, "module:factory"])
    # Console scripts, unlike `python -m`, leave the current folder off the path.
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"Can't load the {kind} {name!r} from {Path.cwd()}: {error}") from error
