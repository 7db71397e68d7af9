"""`graspgym pick`: moving objects to a place until none is left."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from ..agents.pipeline import CONFIDENT
from ..agents.stages import Trace
from ..assets.objects import Catalogue
from ..core.errors import GraspGymError, InputError
from ..core.pose import Pose
from ..envs.backend import Outcome, Rig
from ..envs.make import make_cell, make_env
from ..envs.motion.gate import UnsafeMotion
from ..envs.motion.motion import Motion
from ..envs.motion.surroundings import LIFT
from ..envs.scene import FixedScenes, Scene
from ..envs.setup import Setup
from ..envs.spaces import Observation, frame_of
from ..envs.tasks.arranging import arrange, fitting_poses, likely_pose, split_by_fit

PLACE_RADIUS = 0.12
"""What lies this near to the place counts as placed."""


@dataclass(frozen=True)
class Place:
    position: tuple[float, float, float]
    turn_degrees: float = 0.0

    def distance(self, points: np.ndarray) -> np.ndarray:
        return np.linalg.norm(points[..., :2] - self.position[:2], axis=-1)


def pick_all(
    objects: Catalogue, place: Place, make_agent: Callable[[Setup], Any], seed: int = 0, **env_options: Any
) -> Iterator[str]:
    """Yields a line for each pick. Raises if it gives up while it still sees something to pick."""
    setup = Setup(make_cell(env_options.get("config"), env_options.get("robot")), objects)
    _check_place(setup, place)
    task = FixedScenes(objects, [_scene(setup, place, np.random.default_rng(seed))], "pick", clears=True)
    options = {"review": False} if env_options.get("backend") == "real" else {}
    with closing(make_env(task, backend_options=options, **env_options)) as env:
        env.rig = replace(env.rig, stage=_PlacingStage(env.rig, place))
        agent, placed = make_agent(env.setup), 0
        observation, info = env.reset(seed=seed)
        over = False
        while not over:
            action = agent.act(_without_place(observation, place))
            trace: Trace = getattr(agent, "trace", Trace())
            # An agent that is told to find something guesses in the end. Here, that means that none is left.
            doubtful = trace.used.score < CONFIDENT if trace.used else trace.cause == "not detected"
            if doubtful and not observation["looks_left"]:
                break
            observation, _, over, _, info = env.step(action)
            if not info["trial"]:
                continue
            if info["cause"] == "dry run":
                yield "Dry run: a pick was planned, and nothing moved."
                return
            placed += info["success"]
            yield f"Placed {info['object']}." if info["success"] else f"A pick failed: {trace.cause or info['cause']}."
            if over and not info["success"]:
                raise GraspGymError(f"Placed {placed}, then gave up after two failures in a row.")
        yield f"Placed {placed}; none is left in view."


class _PlacingStage:
    def __init__(self, rig: Rig, place: Place) -> None:
        self._stage, self._simulated, self._place = rig.stage, rig.simulation is not None, place

    def reset(self, scene: Scene, rng: np.random.Generator) -> dict[str, int]:
        self._wanted = self._stage.reset(scene, rng)
        return self._wanted

    def after_pick(self, motion: Motion, outcome: Outcome) -> dict[str, int]:
        if not outcome.success:
            return self._stage.after_pick(motion, outcome)
        try:
            motion.put_down(self._release_pose(motion))
        except UnsafeMotion as refusal:
            self._stage.after_pick(motion, Outcome(False))
            raise GraspGymError(f"Can't reach the place, so the object was put back. {refusal}") from refusal
        # A simulated place empties itself. A real table may hold more of the same kind, so each stays asked for.
        return self._stage.after_pick(motion, outcome) if self._simulated else self._wanted

    def _release_pose(self, motion: Motion) -> Pose:
        place, hand, points = self._place, motion.hand(), motion.gate.checker().points
        pads = hand.apply((0, 0, motion.setup.robot.gripper.reach(motion.gripper_width())))
        surface = points[place.distance(points) < PLACE_RADIUS, 2].max(initial=place.position[2])
        turn = Pose.from_rotvec((0, 0, np.radians(place.turn_degrees)), (*place.position[:2], surface))
        return turn @ Pose.from_translation((-pads[0], -pads[1], -LIFT)) @ hand


def _check_place(setup: Setup, place: Place) -> None:
    limits, robot, position = setup.cell.limits, setup.robot, np.array(place.position)
    over = Pose.from_rotvec((np.pi, 0, 0), position + np.array([0, 0, LIFT + robot.gripper.reach(0.0)]))
    inside = (limits.workspace_min <= position).all() and (position <= limits.workspace_max).all()
    if not (inside and np.isfinite(place.turn_degrees) and len(robot.inverse(over, robot.home))):
        raise InputError(f"The place {place.position} is out of reach or outside the workspace. It is in metres.")
    if position[2] < 0 and (np.abs(position[:2]) < np.divide(setup.cell.table.size, 2)).all():
        raise InputError(f"The place {place.position} is under the table, whose top is at z = 0.")


def _scene(setup: Setup, place: Place, rng: np.random.Generator) -> Scene:
    """One of each object, clear of the place."""
    opening = setup.robot.gripper.max_opening
    models = [setup.objects[name] for name in split_by_fit(setup.objects, opening)[0]]
    resting = [(model, likely_pose(fitting_poses(model, opening), rng)) for model in models]

    def room(placements: tuple[Any, ...]) -> float:
        outlines = [each.T_cell_object.apply(setup.objects[each.name].mesh.hull_vertices) for each in placements]
        return min(float(place.distance(np.concatenate(outlines)).min()), PLACE_RADIUS + 0.02)

    placements = max((arrange(resting, rng, setup.cell.table.area, 0.14, 0.03) for _ in range(20)), key=room)
    return Scene(placements, tuple(range(len(placements))))


def _without_place(observation: Observation, place: Place) -> Observation:
    """What has been placed is blanked, so that the agent does not pick it again."""
    frame = frame_of(observation)
    assert frame.depth is not None and frame.T_cell_camera is not None
    points = frame.T_cell_camera.apply(frame.intrinsics.back_project(frame.depth))
    placed = (place.distance(points) < PLACE_RADIUS) & (frame.depth > 0) & (points[..., 2] > 0.006)
    hidden = cv2.dilate(placed.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    color = np.where(hidden[..., None], np.uint8(128), frame.color)
    return {**observation, "color": color, "depth": np.where(hidden, np.float32(0), frame.depth)}
