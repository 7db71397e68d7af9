"""The errors that graspgym raises on purpose. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraspGymError(Exception):
    """Root of every error whose message is meant for the user."""


class InputError(GraspGymError, ValueError):
    """A file, argument or array can't be used; the message names it and the cause."""


def unknown_name(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name outside `valid`, with the nearest match and the whole list."""
    names = list(valid)
    near = get_close_matches(str(name), names, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Valid names: {', '.join(names)}.")


def missing_extra(feature: str, extra: str) -> GraspGymError:
    """The error for a feature whose optional libraries are not installed."""
    return GraspGymError(f"{feature} needs the {extra!r} extra. In your graspgym clone, run: pip install '.[{extra}]'")
