"""Choosing the process's renderer."""

import logging
import os
from functools import cache

from ..errors import unknown_name
from .scene import Renderer

RENDERERS = ("opengl", "pybullet")
OPENGL_HINT = "On Debian or Ubuntu: apt-get install libegl1 libgl1 libgl1-mesa-dri"


@cache
def default_renderer() -> Renderer:
    """OpenGL where it works, else PyBullet's renderer. `GRASPGYM_RENDERER=pybullet` asks for the latter."""
    choice = os.environ.get("GRASPGYM_RENDERER", "opengl")
    if choice not in RENDERERS:
        raise unknown_name("GRASPGYM_RENDERER", choice, RENDERERS)
    if choice == "opengl":
        from .opengl import OpenGLRenderer

        try:
            return OpenGLRenderer()
        except Exception as error:  # glcontext raises bare exceptions
            message = "No OpenGL (%s), so PyBullet's slower renderer is used. %s"
            logging.getLogger("graspgym").warning(message, error, OPENGL_HINT)
    from .tiny import TinyRenderer

    return TinyRenderer()
