"""A run's `report.html`: one file that needs no network."""

from .page import write_report

__all__ = ["write_report"]
