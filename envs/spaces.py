"""Observations and actions, and their conversions to frames and grasps."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np
from gymnasium import spaces

from ..assets.objects import Catalogue
from ..core.camera import Intrinsics
from ..core.errors import InputError
from ..core.frame import Frame
from ..core.grasp import Grasp
from ..core.pose import Pose
from .setup import Setup

Observation = dict[str, Any]
Action = dict[str, Any]

MAX_LOOKS = 2
"""How often an agent may look again before one pick."""
MAX_FAILURES = 2
"""Failures in a row that end the clearing of a table."""
MAX_DEPTH = 65.535
_ACTION_SHAPES = {"kind": (), "position": (3,), "rotation": (3,), "opening": (1,)}


class Kind(IntEnum):
    GRASP = 0
    LOOK_AGAIN = 1
    NO_GRASP = 2


def observation_space(setup: Setup) -> spaces.Dict:
    size = setup.intrinsics.height, setup.intrinsics.width
    return spaces.Dict(
        color=spaces.Box(0, 255, (*size, 3), np.uint8),
        depth=spaces.Box(0, MAX_DEPTH, size, np.float32),
        intrinsics=spaces.Box(-1e5, 1e5, (3, 3), np.float64),
        T_cell_camera=spaces.Box(-100, 100, (4, 4), np.float64),
        joints=spaces.Box(setup.robot.lower - 0.1, setup.robot.upper + 0.1, dtype=np.float64),
        gripper_width=spaces.Box(0, 1, (1,), np.float64),
        wanted=spaces.Box(0, 255, (len(setup.objects),), np.int64),
        looks_left=spaces.Discrete(MAX_LOOKS + 1),
        failures=spaces.Discrete(MAX_FAILURES + 1),
    )


def action_space(setup: Setup) -> spaces.Dict:
    limits = setup.cell.limits
    return spaces.Dict(
        kind=spaces.Discrete(len(Kind)),
        position=spaces.Box(np.array(limits.workspace_min), np.array(limits.workspace_max), dtype=np.float64),
        rotation=spaces.Box(-np.pi, np.pi, (3,), np.float64),
        opening=spaces.Box(0, setup.robot.gripper.max_opening, (1,), np.float64),
    )


def frame_of(observation: Observation) -> Frame:
    height, width = observation["depth"].shape
    intrinsics = Intrinsics.from_matrix(observation["intrinsics"], width, height)
    return Frame(observation["color"], observation["depth"], intrinsics, Pose(observation["T_cell_camera"]))


def wanted_of(observation: Observation, objects: Catalogue) -> dict[str, int]:
    """How many of each object are asked for, without the zeros."""
    return {name: int(count) for name, count in zip(objects, observation["wanted"], strict=True) if count}


def grasp_action(grasp: Grasp) -> Action:
    """The action that performs a grasp given in the cell frame."""
    if not np.isfinite(grasp.pose.matrix).all():
        raise InputError(f"A grasp's pose must be finite; got {grasp.pose.matrix.tolist()}.")
    return _action(Kind.GRASP, grasp.pose.translation, grasp.pose.as_rotvec(), grasp.opening)


def look_again() -> Action:
    return _action(Kind.LOOK_AGAIN, np.zeros(3), np.zeros(3), 0.0)


def no_grasp() -> Action:
    return _action(Kind.NO_GRASP, np.zeros(3), np.zeros(3), 0.0)


def read_action(action: object) -> Grasp | Kind:
    """The action's grasp, or its kind if it has none."""
    if not isinstance(action, Mapping) or action.keys() != _ACTION_SHAPES.keys():
        got = f"the keys {list(action)}" if isinstance(action, Mapping) else type(action).__name__
        raise InputError(
            f"An action is a dict with the keys {', '.join(_ACTION_SHAPES)}; got {got}. "
            "Make one with grasp_action, look_again or no_grasp from graspgym.envs."
        )
    kind, position, rotation, opening = (_numbers(key, action[key]) for key in _ACTION_SHAPES)
    if kind.item() not in list(Kind):
        raise InputError(f"An action's kind is 0 (grasp), 1 (look again) or 2 (no grasp); got {kind}.")
    if opening.item() < 0:
        raise InputError(f"An action's opening can't be negative; got {opening.item()}.")
    if kind != Kind.GRASP:
        return Kind(int(kind))
    return Grasp(Pose.from_rotvec(rotation, position), opening.item())


def _action(kind: Kind, position: np.ndarray, rotation: np.ndarray, opening: float) -> Action:
    return {"kind": int(kind), "position": position.copy(), "rotation": rotation, "opening": np.array([opening], float)}


def _numbers(key: str, value: Any) -> np.ndarray:
    shape = _ACTION_SHAPES[key]
    try:
        numbers = np.array(value, dtype=float).reshape(shape)
    except (TypeError, ValueError):
        raise InputError(f"An action's {key} must be numbers of shape {shape}; got {value!r}.") from None
    if not (np.abs(numbers) < 1e6).all():
        raise InputError(f"An action's {key} must be finite, in metres or radians; got {numbers}.")
    return numbers
