"""What GRASPA records of one pick."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...assets.graspa.board import T_GRASP_HAND
from ...assets.graspa.files import Attempt
from ...core.grasp import Grasp
from ...core.pose import Pose
from ...envs.base import CellEnv
from ...envs.motion.collision import body_of
from ...envs.scene import Truth
from .quality import grasp_quality


def trial_scores(env: CellEnv, truth: Truth | None, grasp: Grasp | None, info: Mapping[str, Any]) -> dict[str, Any]:
    """S3, S5 and the count for S6, for the trial's record. `truth` is from before the pick."""
    scores = {"stability": info["details"].get("stability", 0.0), "hits": len(info["hit"])}
    if grasp is None:
        return scores
    scene, T_cell_board = env.scene, board_pose(env)
    assert scene.T_cell_board is not None
    target = scene.objects[scene.targets[0]]
    # On a real table, the object is taken to stand on its footprint on the sheet.
    T_cell_object = T_cell_board @ scene.T_cell_board.inverse() @ target.T_cell_object
    if truth is not None:
        T_cell_object = truth.objects[truth.targets[0]].T_cell_object
    mesh, body = env.setup.objects[target.name].simplified(), body_of(env.setup)
    quality = grasp_quality(mesh, grasp.transformed(T_cell_object.inverse()), body, np.random.default_rng(0))
    return scores | {
        "quality": round(quality.collision_free, 6),
        "quality_overall": round(quality.overall, 6),
        "T_board_hand": (T_cell_board.inverse() @ grasp.pose @ T_GRASP_HAND).matrix.round(6).tolist(),
    }


def attempt_of(trial: Mapping[str, Any]) -> Attempt:
    scores = trial.get("scores", {})
    return Attempt(
        success=float(trial["success"]),
        stability=scores.get("stability", 0.0),
        hits=scores.get("hits", 0),
        quality=scores.get("quality", 0.0),
        quality_overall=scores.get("quality_overall", 0.0),
        T_board_hand=Pose.from_rounded(scores["T_board_hand"]) if "T_board_hand" in scores else None,
    )


def board_pose(env: CellEnv) -> Pose:
    """Where a real stage found the sheet by its markers, else where the scene has it."""
    return getattr(env.rig.stage, "T_cell_board", None) or env.scene.T_cell_board or Pose.identity()
