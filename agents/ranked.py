"""The default planner: a mesh's antipodal grasps, ranked by robustness, clearance and reach."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ..assets.convex import SHAPE_FACES, mass_properties
from ..assets.objects import ObjectModel
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.motion.collision import Checker
from ..envs.motion.surroundings import Surroundings
from ..envs.scene import Placement
from ..envs.setup import Setup
from .candidates import ENOUGH_ROOM, Candidates, candidates
from .stages import unlike

_BATCH = 60
_MAX_RATED = 4000
_NEARLY_BEST = 0.85
_GRAVITY = 9.81
_PAD_LEVER, _PAD_SPAN = 0.005, 0.025
"""How well the pads resist a twist about the closing axis, and about the others."""
_CELL = 0.01


class RankedPlanner:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.avoid: Grasp | None = None
        """A grasp that has just failed. Those like it rank lower."""

    def candidates(self, model: ObjectModel) -> Candidates:
        return candidates(model, self._setup.robot.gripper)

    def plan(self, targets: Sequence[Placement], surroundings: Surroundings) -> Iterator[Grasp]:
        surfaces = [target.T_cell_object.apply(_surface(self._setup.objects[target.name])) for target in targets]
        rated = [self._rate(target) for target in targets]
        poses, openings, merits = (np.concatenate(column) for column in zip(*rated, strict=True))
        owners = np.repeat(np.arange(len(targets)), [len(rating[0]) for rating in rated])
        if len(targets) > 1:
            merits *= np.array([_uncovered(surface, surroundings.points) for surface in surfaces])[owners]
        freedom = _Freedom(surroundings, surfaces)

        # Clearance is the costly part, and only lowers a score: so it is found in order of merit, as needed.
        order, scores = np.argsort(-merits, kind="stable")[: min(np.count_nonzero(merits), _MAX_RATED)], 0 * merits
        for start in range(0, len(order), _BATCH):
            batch, rest = order[start : start + _BATCH], order[start + _BATCH :]
            scores[batch] = merits[batch] * freedom.of(poses[batch], openings[batch], owners[batch])
            while scores[best := int(scores.argmax())] > (merits[rest[0]] * _NEARLY_BEST if len(rest) else 0):
                scores[best] = 0
                yield Grasp(Pose(poses[best]), float(openings[best]))

    def _rate(self, target: Placement) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Poses, openings and merits, whatever else is on the table."""
        model, gripper = self._setup.objects[target.name], self._setup.robot.gripper
        _, placed, merits = self.candidates(model).placed(model, target.T_cell_object, gripper)
        poses, (x, y, _) = placed.poses, (placed.contacts - target.T_cell_object.apply(mass_properties(model).center)).T
        twist = np.abs(x * poses[:, 1, 1] - y * poses[:, 0, 1])
        hold = 2 * self._setup.grip_force * self._setup.cell.gripper.friction * model.friction + 1e-6
        load = mass_properties(model).mass * _GRAVITY * (1 + twist / _PAD_LEVER + np.hypot(x, y) / _PAD_SPAN)
        return poses, placed.openings, merits / (1 + (load / hold) ** 2) * unlike(poses, self.avoid)


class _Freedom:
    """From 0, where motion would refuse a grasp, to 1, where the hand has room all round."""

    def __init__(self, surroundings: Surroundings, surfaces: list[np.ndarray]) -> None:
        self._seen, self._surfaces = surroundings.checker, surfaces
        self._others = lru_cache(None)(self._other_targets)

    def of(self, poses: np.ndarray, openings: np.ndarray, owners: np.ndarray) -> np.ndarray:
        fixed, seen = self._seen.clearance(poses, openings, ENOUGH_ROOM).T
        freedom = np.where((fixed > 2e-4) & (seen > 2e-4), 0.4 + 0.6 * seen / ENOUGH_ROOM, 0)
        for owner in np.unique(owners[freedom > 0]) if len(self._surfaces) > 1 else ():
            own = (owners == owner) & (freedom > 0)
            hidden = self._others(owner).clearance(poses[own], openings[own], ENOUGH_ROOM)[:, 1]
            freedom[own] *= np.where(hidden > 0.002, 0.5 + 0.5 * hidden / ENOUGH_ROOM, 0.1)
        return freedom

    def _other_targets(self, owner: int) -> Checker:
        """They have sides that the camera can't see."""
        return self._seen.with_points(np.concatenate(self._surfaces[:owner] + self._surfaces[owner + 1 :]))


def _uncovered(surface: np.ndarray, seen: np.ndarray) -> float:
    """1 if nothing lies on the object, and less the more does."""
    corner = surface[:, :2].min(axis=0)
    own = ((surface[:, :2] - corner) / _CELL).astype(int)
    tops = np.full(own.max(axis=0) + 1, np.nan)
    np.fmax.at(tops, tuple(own.T), surface[:, 2])
    cells = np.floor((seen[:, :2] - corner) / _CELL).astype(int)
    inside = ((cells >= 0) & (cells < tops.shape)).all(axis=1)
    above = seen[inside, 2] > np.maximum(tops[tuple(cells[inside].T)] + 0.015, 0.7 * np.nanmax(tops))
    return 1 - 0.8 * min(1.0, 5 * max(above.sum() / max(len(above), 1) - 0.03, 0))


@lru_cache(maxsize=256)
def _surface(model: ObjectModel) -> np.ndarray:
    return model.simplified(SHAPE_FACES).sample(1500, np.random.default_rng(0)).points
