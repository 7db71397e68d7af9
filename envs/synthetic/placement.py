"""Where things stand in a synthetic scene, whose table is the plane z = 0."""

import numpy as np

from ...assets.objects import ObjectModel
from ...assets.resting import resting_poses
from ...core.mesh import Mesh
from ...core.pose import Pose


class Table:
    """Hands out free spots within `radius` of the origin, so that footprints barely overlap."""

    def __init__(self, radius: float, rng: np.random.Generator) -> None:
        self.radius = radius
        self._rng = rng
        self._taken = np.empty((0, 3))

    def stand(self, mesh: Mesh, orientation: Pose, spread: float = 1.0) -> Pose:
        """`T_table_mesh` with the mesh turned by `orientation`, then at random about z, and touching the table."""
        turned = Pose.from_rotvec((0, 0, self._rng.uniform(0, 2 * np.pi))) @ orientation
        points = turned.apply(mesh.hull_vertices)
        low, high = points.min(axis=0), points.max(axis=0)
        spot = self._free_spot(0.45 * float(np.mean((high - low)[:2])), spread)
        return Pose.from_translation([*(spot - (low + high)[:2] / 2), -low[2]]) @ turned

    def hover(self, mesh: Mesh, spread: float = 1.0) -> Pose:
        """A uniform rotation, somewhere above the table."""
        standing = self.stand(mesh, Pose.random_rotation(self._rng), spread)
        return Pose.from_translation((0, 0, self._rng.uniform(0, 0.1))) @ standing

    def occupy(self, spot: np.ndarray, footprint: float) -> None:
        self._taken = np.vstack([self._taken, [*spot[:2], footprint]])

    def _free_spot(self, footprint: float, spread: float) -> np.ndarray:
        spots = self._rng.uniform(-1, 1, (24, 2)) * np.linspace(1, 1.5, 24)[:, None] * self.radius * spread
        gaps = np.linalg.norm(spots[:, None] - self._taken[:, :2], axis=2) - self._taken[:, 2] - footprint
        spot = spots[np.argmax(gaps.min(axis=1, initial=0))]
        self.occupy(spot, footprint)
        return spot


def resting_orientation(model: ObjectModel, rng: np.random.Generator) -> Pose:
    """A stable face. Unlikely ones are favoured, because people stand things up on purpose."""
    rests = resting_poses(model)
    weights = np.sqrt([rest.probability for rest in rests])
    return rests[rng.choice(len(rests), p=weights / weights.sum())].T_table_object
