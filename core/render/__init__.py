"""Colour, depth and instance ids from meshes, for any pinhole camera."""

from .scene import PLAIN_LIGHTING, Instance, Light, Lighting, Material, Renderer, Rendering
from .select import default_renderer

__all__ = ["PLAIN_LIGHTING", "Instance", "Light", "Lighting", "Material", "Renderer", "Rendering", "default_renderer"]
