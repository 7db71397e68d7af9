"""Any method's pose estimates, replayed as picks."""

from .results import replay

__all__ = ["replay"]
