"""The PyBullet backend."""

from .simulation import Simulation, open_sim

__all__ = ["Simulation", "open_sim"]
