"""The Gymnasium environments. Importing this registers them; `__init__.pyi` lists the public names."""

import gymnasium
import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

for _name in ("Graspa", "Trio", "GraspNet", "Packed", "Pile"):
    gymnasium.register(f"graspgym/{_name}-v0", "graspgym.envs.make:make_env", kwargs={"task": _name.lower()})
