"""The default planner: a mesh's antipodal grasps, ranked by robustness, clearance and reach."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..assets.convex import mass_properties
from ..core.grasp import Grasp
from ..core.pose import Pose
from ..envs.motion.collision import TIP_HEIGHT, Checker
from ..envs.motion.surroundings import Surroundings
from ..envs.scene import Placement
from ..envs.setup import Setup
from .candidates import candidates

_BATCH = 60
_MAX_BATCHES = 14
_GOOD = 0.45
_ENOUGH_ROOM = 0.008
_GRAVITY = 9.81


class RankedPlanner:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.avoid: Grasp | None = None
        """A grasp that has just failed. Those like it rank lower."""

    def plan(self, targets: Sequence[Placement], surroundings: Surroundings) -> Iterator[Grasp]:
        gripper = self._setup.robot.gripper
        surfaces = [t.T_cell_object.apply(candidates(self._setup.objects[t.name], gripper).surface) for t in targets]
        rated = [self._rate(target, surroundings) for target in targets]
        poses, openings, merits = (np.concatenate(column) for column in zip(*rated, strict=True))
        owners = np.repeat(np.arange(len(targets)), [len(rating[0]) for rating in rated])
        others = [self._others(index, surfaces, surroundings) for index in range(len(targets))]

        # Clearance is the costly part, and only lowers a score: so grasps are checked in order of merit, as needed.
        order, scores = np.argsort(-merits, kind="stable"), np.zeros(len(merits))
        order = order[merits[order] > 0][: _BATCH * _MAX_BATCHES * 4]
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            scores[batch] = merits[batch] * self._freedom(
                poses[batch], openings[batch], owners[batch], others, surroundings
            )
            rest = order[start + _BATCH :]
            bar = min(merits[rest[0]] * 0.85, _GOOD * 2) if len(rest) else 1e-9
            while scores[best := int(scores.argmax())] >= bar:
                scores[best] = 0
                yield Grasp(Pose(poses[best]), float(openings[best]))

    def _rate(self, target: Placement, surroundings: Surroundings) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Poses, openings and merits of the grasps that come from above and clear the table."""
        model, gripper = self._setup.objects[target.name], self._setup.robot.gripper
        found, T = candidates(model, gripper), target.T_cell_object
        downwards = -found.poses[:, :3, 2] @ T.rotation[2]
        chosen = np.flatnonzero(downwards > -0.05)
        poses, openings = T.matrix @ found.poses[chosen], found.openings[chosen]
        lift = np.maximum(TIP_HEIGHT + 0.0005 - gripper.lowest_tip(poses, openings), 0)
        poses[:, 2, 3] += lift

        mass = mass_properties(model)
        arm = T.rotate(mass.center - found.contacts[chosen])
        # Weight twists the object about the closing axis, where only the pads' patches resist.
        twist = np.abs(arm[:, 0] * poses[:, 1, 1] - arm[:, 1] * poses[:, 0, 1])
        grip = 2 * self._setup.grip_force * self._setup.cell.gripper.friction * model.friction
        load = mass.mass * _GRAVITY / grip * (1 + twist / 0.005 + np.linalg.norm(arm[:, :2], axis=1) / 0.04)
        merits = (
            found.quality[chosen]
            * np.clip(1 - lift / 0.007, 0, 1)
            * (0.35 + 0.65 * np.minimum(found.room[chosen] / _ENOUGH_ROOM, 1))
            * (0.45 + 0.55 * downwards[chosen].clip(0))
            * (1 - 0.6 * poses[:, 2, 1] ** 2)
            / (1 + load**2)
            / (1 + np.linalg.norm(arm[:, :2], axis=1) / 0.25)
        )
        if self.avoid is not None:
            distance = np.linalg.norm(poses[:, :3, 3] - self.avoid.pose.translation, axis=1)
            unlike = distance / 0.06 + 1 - np.abs(poses[:, :3, 1] @ self.avoid.pose.rotation[:, 1])
            merits *= np.clip(unlike, 0.1, 1)
        return poses, openings, merits

    def _others(self, index: int, surfaces: list[np.ndarray], surroundings: Surroundings) -> Checker:
        """The other targets, with the sides that the camera can't see."""
        others = [surface for other, surface in enumerate(surfaces) if other != index]
        return surroundings.checker.with_points(np.concatenate([np.empty((0, 3)), *others]))

    def _freedom(
        self, poses: np.ndarray, openings: np.ndarray, owners: np.ndarray, others: list[Checker], seen: Surroundings
    ) -> np.ndarray:
        """From 0, where motion would refuse the grasp, to 1, where the hand has room all round."""
        fixed, observed = seen.checker.clearance(poses, openings, _ENOUGH_ROOM).T
        freedom = np.where((fixed > 2e-4) & (observed > 2e-4), 0.4 + 0.6 * observed / _ENOUGH_ROOM, 0)
        for owner in np.unique(owners[freedom > 0]):
            own = (owners == owner) & (freedom > 0)
            hidden = others[owner].clearance(poses[own], openings[own], _ENOUGH_ROOM)[:, 1]
            freedom[own] *= np.where(hidden > 0.002, 0.5 + 0.5 * hidden / _ENOUGH_ROOM, 0.1)
        return freedom
