"""Finishing a run under GRASPA's protocol: visit its test poses, write its files, and score them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...assets.convex import mass_properties
from ...assets.graspa.board import T_GRASP_HAND, graspa_name, reachability_sets
from ...assets.graspa.files import ObjectGrasps, write_grasps, write_scene
from ...assets.layouts import BOARD_CENTER, graspa_layout
from ...core.grasp import Grasp
from ...core.pose import Pose
from ...envs.base import CellEnv
from ...envs.motion.gate import UnsafeMotion
from ...envs.scene import FixedScenes, Scene
from .folder import calibration_file, grasps_file, reached_file, score_folder
from .scores import Poses
from .sighting import sight_hand
from .trial import attempt_of, board_pose

_BARE_BOARD = Scene((), (), T_cell_board=Pose.from_translation(-BOARD_CENTER))


def score_run(
    env: CellEnv, trials: list[dict[str, Any]], run_folder: Path, layout: int, isolation: bool, seed: int
) -> dict[str, Any]:
    """The scores of the files that this writes to `graspa/`, by the same code that scores a lab's.

    The environment is left with the bare board as its task.
    """
    folder = run_folder / "graspa"
    _write_attempts(env, trials, folder, layout, clutter=not isolation)
    _write_visits(env, folder, seed)
    return score_folder(folder, layout)


def _write_attempts(
    env: CellEnv, trials: Iterable[Mapping[str, Any]], folder: Path, layout: int, clutter: bool
) -> None:
    robot = env.setup.robot
    for name in graspa_layout(layout):
        graspable = (
            name not in env.task.left_out and mass_properties(env.setup.objects[name]).mass <= robot.gripper.payload
        )
        grasps = ObjectGrasps(graspable, tuple(attempt_of(t) for t in trials if t["object"] == name), clutter)
        path = grasps_file(folder, layout, graspa_name(name))
        write_grasps(path, grasps, name.partition("_")[2], layout, robot.name, robot.gripper.name)


def _write_visits(env: CellEnv, folder: Path, seed: int) -> None:
    env.task = FixedScenes(env.task.objects, [_BARE_BOARD])
    env.reset(seed=seed)
    if locate_board := getattr(env.rig.stage, "locate_board", None):
        locate_board(env.frame)
    T_cell_board = board_pose(env)
    for number, targets in enumerate(reachability_sets(), start=1):
        reached, seen = _visit(env, targets, T_cell_board, look=number == 2)
        write_scene(reached_file(folder, number), f"Set_Poses_{number}", reached)
        if number == 2:
            write_scene(calibration_file(folder), "Set_Poses_2", seen)
    env.go_to_view()


def _visit(env: CellEnv, targets: Poses, T_cell_board: Pose, look: bool) -> tuple[Poses, Poses]:
    """Where the hand got to, by its joints and by the camera. A pose that can't safely be reached is left out."""
    gripper, reached, seen = env.setup.robot.gripper, {}, {}
    T_hand_tested = gripper.hand_pose(Grasp(Pose.identity(), gripper.max_opening)).inverse() @ T_GRASP_HAND
    for name, T_board_tested in targets.items():
        with suppress(UnsafeMotion):
            env.motion.move_hand(T_cell_board @ T_board_tested @ T_hand_tested.inverse(), straight=False)
            reached[name] = T_cell_board.inverse() @ env.motion.hand() @ T_hand_tested
            if look and (T_cell_hand := sight_hand(env)) is not None:
                seen[name] = T_cell_board.inverse() @ T_cell_hand @ T_hand_tested
    return reached, seen
