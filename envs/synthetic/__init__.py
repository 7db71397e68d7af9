"""Labelled frames from meshes alone."""

from .generator import FrameGenerator
from .settings import SceneSettings

__all__ = ["FrameGenerator", "SceneSettings"]
