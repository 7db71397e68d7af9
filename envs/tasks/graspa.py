"""One object is asked for among the others: in a GRASPA layout, or in a layout of the user's own objects."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...assets.builtin import builtin_objects
from ...assets.gripper_fit import fits_gripper
from ...assets.layouts import BOARD_CENTER, graspa_layout
from ...assets.objects import Catalogue
from ...assets.resting import resting_poses
from ...core.errors import InputError
from ...core.pose import Pose
from ..scene import Placement, Scene
from ..setup import CAMERA_ELEVATION
from .arranging import arrange, fitting_poses, footprint, likely_pose, split_by_fit, too_wide

_SHIFT = 0.05
_ATTEMPTS = 300
_NEIGHBOURS = 4


class GraspaLayout:
    """The whole layout is shifted and turned at random, inside the table's area. Objects are asked for in turn."""

    name, version, clears, camera_distance = "graspa", 0, False, 0.85
    notes: tuple[str, ...] = ()
    fixed_board = False
    """GRASPA's own protocol scores by region, so there the board stays centred."""

    def __init__(self, layout: int, painted: bool, isolation: bool, opening: float, area: Sequence[float]) -> None:
        self.layout, self.isolation, self._half_area = layout, isolation, np.divide(area, 2)
        self._poses = graspa_layout(layout)
        # From 60°, the tall cans of the crowded layouts hide small objects entirely.
        self.camera_elevation = np.radians(78) if layout else CAMERA_ELEVATION
        self.objects: Catalogue = builtin_objects(self._poses, painted)
        self.asked = [name for name, pose in self._poses.items() if fits_gripper(self.objects[name], pose, opening)]
        if not self.asked:
            raise InputError(f"Every object of layout {layout} is {too_wide(opening)}.")
        self.left_out: Mapping[str, str] = {name: too_wide(opening) for name in self._poses if name not in self.asked}
        outline = np.concatenate([footprint(self.objects[name], pose) for name, pose in self._poses.items()])
        self._outline = np.column_stack([outline, np.zeros(len(outline))])

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        target, T_cell_board = self.asked[index % len(self.asked)], self._board_pose(rng)
        names = [target] if self.isolation else list(self._poses)
        placements = tuple(Placement(name, T_cell_board @ self._poses[name]) for name in names)
        return Scene(placements, (names.index(target),), T_cell_board=T_cell_board)

    def _board_pose(self, rng: np.random.Generator) -> Pose:
        centred = Pose.from_translation(-BOARD_CENTER)
        for _ in range(0 if self.fixed_board else _ATTEMPTS):
            pose = Pose.from_rotvec((0, 0, rng.uniform(-np.pi, np.pi)), (*rng.uniform(-_SHIFT, _SHIFT, 2), 0)) @ centred
            if (np.abs(pose.apply(self._outline)[:, :2]) <= self._half_area).all():
                return pose
        return centred


class OwnLayout:
    """Each object is asked for in turn, on any stable face that the gripper fits, among up to four of the others."""

    name, version, clears, camera_distance = "graspa", 0, False, 0.75
    notes: tuple[str, ...] = ()

    def __init__(self, objects: Catalogue, isolation: bool, opening: float, area: Sequence[float]) -> None:
        self.objects, self.isolation, self._opening, self._area = objects, isolation, opening, area
        self.asked, left_out = split_by_fit(objects, opening)
        self.left_out: Mapping[str, str] = left_out

    def scene(self, index: int, rng: np.random.Generator) -> Scene:
        target = self.objects[self.asked[index % len(self.asked)]]
        resting = [(target, likely_pose(fitting_poses(target, self._opening), rng))]
        others = [] if self.isolation else [model for model in self.objects.values() if model is not target]
        for choice in rng.permutation(len(others))[:_NEIGHBOURS]:
            resting.append((others[choice], likely_pose(resting_poses(others[choice]), rng)))
        return Scene(arrange(resting, rng, np.multiply(self._area, 0.88), spread=0.14, gap=0.04), (0,))
