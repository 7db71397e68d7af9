"""The `graspgym` command. Each module here that has an `app` adds its commands, and imports its work only when run."""

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from pkgutil import iter_modules

import typer

from ...core.errors import GraspGymError

_LIST_OPTIONS = ("--objects", "--set", "--values")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        _application()(list(_spread_lists(sys.argv[1:] if arguments is None else arguments)), prog_name="graspgym")
    except (GraspGymError, OSError) as error:
        print(f"Error: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        raise SystemExit(1) from error


def _application() -> typer.Typer:
    # Plain help, since importing rich would double the time that `--help` takes.
    app = typer.Typer(
        help="Will my perception pick these things up, and if not, why?",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for found in sorted(iter_modules(__path__), key=lambda module: module.name != "run"):
        if commands := getattr(import_module(f"{__name__}.{found.name}"), "app", None):
            app.add_typer(commands)
    return app


def _spread_lists(arguments: Sequence[str]) -> Iterator[str]:
    """Turn `--objects a b` into `--objects a --objects b`, as Typer's options take one value each."""
    option, values = None, 0
    for argument in arguments:
        if argument.startswith("--"):
            option, values = (argument if argument in _LIST_OPTIONS else None), 0
        elif option is not None:
            if values:
                yield option
            values += 1
        yield argument
