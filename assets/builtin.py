"""The objects that graspgym knows by name."""

from collections.abc import Iterable
from functools import cache

from ..core.errors import unknown_name
from .modelled import lotion, shampoo
from .objects import ObjectModel, catalogue
from .ycb import YCB, load_ycb

_MODELLED = {"shampoo": cache(shampoo), "lotion": cache(lotion)}
_FULL_YCB_NAMES = {name.partition("_")[2]: name for name in YCB if "-" not in name} | {name: name for name in YCB}

BUILTIN_NAMES = (*YCB, *_MODELLED)


def builtin_object(name: str, painted: bool = False) -> ObjectModel:
    """A YCB object (`011_banana` or `banana`), `shampoo` or `lotion`. `painted` passes over textured scans."""
    if name in _MODELLED:
        return _MODELLED[name]()
    if name not in _FULL_YCB_NAMES:
        raise unknown_name("object", name, BUILTIN_NAMES)
    return load_ycb(_FULL_YCB_NAMES[name], painted)


def builtin_objects(names: Iterable[str], painted: bool = False) -> dict[str, ObjectModel]:
    return catalogue(builtin_object(name, painted) for name in names)
