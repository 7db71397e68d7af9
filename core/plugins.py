"""Finding a stage by its built-in name or as `module:factory`."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from .errors import InputError, missing_extra, unknown_name

_LEARNING_LIBRARIES = {"torch", "safetensors", "huggingface_hub"}


@contextmanager
def needing_torch(feature: str) -> Iterator[None]:
    """Turn a failed import of the learning libraries into the command that installs them."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name in _LEARNING_LIBRARIES:
            raise missing_extra(feature, "learn") from error
        raise


def find_factory(kind: str, name: str, builtins: Mapping[str, str]) -> Callable[..., Any]:
    """Import what `name` stands for. `builtins` maps names to `module:factory`, so nothing loads until it is used."""
    if name in builtins:
        with needing_torch(f"The {kind} {name!r}"):
            return resolve_name(builtins[name])
    if ":" not in name:
        raise unknown_name(kind, name, [*builtins, "module:factory"])
    # Console scripts, unlike `python -m`, leave the current folder off the path.
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"Can't load the {kind} {name!r} from {Path.cwd()}: {error}") from error
