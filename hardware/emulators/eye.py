"""The emulated cameras' pictures, drawn once for each state of the world. For the world's thread."""

from functools import cached_property

import cv2
import numpy as np

from ...core.camera import Intrinsics
from ...core.cloud import depth_normals
from ...core.render import Rendering
from ...envs.sensors import noisy_color, noisy_depth
from ...envs.sim.simulation import Simulation
from .plant import Plant

_GLARE = np.cos(np.radians(10))
"""A shiny surface that faces the depth camera this squarely throws the projector's light back, and blinds it."""


class Eye:
    def __init__(self, simulation: Simulation, plant: Plant, rng: np.random.Generator) -> None:
        self.simulation, self._plant, self._rng = simulation, plant, rng
        self.intrinsics, self._settings = simulation.world.setup.intrinsics, simulation.world.setup.cell.camera
        self._drawn: dict[str, tuple[int, tuple[np.ndarray, np.ndarray]]] = {}

    def registered(self) -> tuple[np.ndarray, np.ndarray]:
        """Colour, and depth in metres from the same viewpoint."""
        if self._is_stale("registered"):
            picture = self.simulation.camera.picture(self.intrinsics)
            self._keep("registered", self._color(picture.color), self._depth(picture, self.intrinsics))
        return self._drawn["registered"][1]

    def raw(self) -> tuple[np.ndarray, np.ndarray]:
        """A D435's streams: colour through its lens, and depth in its own units from its own viewpoint."""
        from .software_camera import DEPTH_INTRINSICS, DEPTH_UNITS, T_COLOR_DEPTH

        if self._is_stale("raw"):
            camera = self.simulation.camera
            color = camera.picture(self.intrinsics).color
            color = cv2.remap(color, self._lens, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            depth = self._depth(camera.picture(DEPTH_INTRINSICS, camera.pose() @ T_COLOR_DEPTH), DEPTH_INTRINSICS)
            self._keep("raw", self._color(color), np.rint(depth / DEPTH_UNITS * (depth < 10)).astype(np.uint16))
        return self._drawn["raw"][1]

    def _is_stale(self, kind: str) -> bool:
        return kind not in self._drawn or self._drawn[kind][0] != self._plant.epoch

    def _keep(self, kind: str, color: np.ndarray, depth: np.ndarray) -> None:
        self._drawn[kind] = self._plant.epoch, (color, depth)

    def _color(self, color: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(noisy_color(color, self._rng, self._settings.color_noise))

    def _depth(self, picture: Rendering, intrinsics: Intrinsics) -> np.ndarray:
        depth = noisy_depth(picture.depth, intrinsics, self._rng, self._settings.depth_noise)
        rays = intrinsics.back_project(np.ones_like(depth))
        facing = -np.einsum("hwd,hwd->hw", depth_normals(picture.depth, intrinsics), rays)
        shiny = np.isin(picture.ids, self._shiny_ids())
        return np.where(shiny & (facing > _GLARE * np.linalg.norm(rays, axis=2)), 0, depth)

    def _shiny_ids(self) -> list[int]:
        """Cans are bare metal."""
        names = [self.simulation.stage.name(index) for index in self.simulation.world.ids]
        return [place + 1 for place, name in enumerate(names) if "can" in name.split("_")]

    @cached_property
    def _lens(self) -> np.ndarray:
        """For each pixel of the colour sensor, the pinhole pixel that it shows."""
        from ..drivers.realsense import pixel_map, rs
        from .software_camera import DISTORTION, lens_of

        lens = lens_of(self.intrinsics, DISTORTION)
        return pixel_map(
            self.intrinsics, lambda at: self.intrinsics.project(rs.rs2_deproject_pixel_to_point(lens, at, 1))
        )
