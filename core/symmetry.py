"""The rigid motions that leave an object's shape unchanged, in BOP's terms."""

from dataclasses import dataclass

import numpy as np

from .pose import Pose


@dataclass(frozen=True, eq=False)
class Axis:
    direction: np.ndarray
    point: np.ndarray

    def turn(self, angle: float) -> Pose:
        rotation = Pose.from_rotvec(self.direction * angle / np.linalg.norm(self.direction))
        return Pose.from_parts(rotation.rotation, self.point - rotation.rotate(self.point))


@dataclass(frozen=True, eq=False)
class Symmetries:
    discrete: tuple[Pose, ...] = ()
    """The identity is left out."""
    continuous: tuple[Axis, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.discrete or self.continuous)

    def matrices(self, turns: int = 315) -> np.ndarray:
        """Every symmetry as (n, 4, 4), the identity first, with each continuous one cut into `turns` steps."""
        discrete = np.stack([np.eye(4), *(pose.matrix for pose in self.discrete)])
        if not self.continuous:
            return discrete
        steps = np.stack([axis.turn(2 * np.pi * i / turns).matrix for axis in self.continuous for i in range(turns)])
        return (steps[None] @ discrete[:, None]).reshape(-1, 4, 4)
