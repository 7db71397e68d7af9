"""`graspgym replay` for a folder of GraspNet predictions: one pick for each view, beside the force-closure AP."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from ...agents.stages import Agent, Trace, first_feasible
from ...assets.graspnet import GraspNet, View, from_graspnet, read_predictions
from ...assets.graspnet.objects import CAMERAS
from ...core.errors import InputError
from ...envs.graspnet import models_of, scene_of
from ...envs.scene import FixedScenes
from ...envs.setup import Setup
from ...envs.spaces import Action, Observation, grasp_action, no_grasp
from ..player import Job, Player
from ..records import Record, Run, Trial
from ..runner import execute
from ..settings import REPLAY, RunOptions, Settings
from ..suites import Suite, cell_for
from .findings import findings
from .precision import TOP, Surface, average_precisions, best_distinct, needed_frictions

_CONTACT_FACES = 16_400


class Prediction(NamedTuple):
    scene: int
    camera: str
    view: int
    path: Path


def replay_predictions(dataset: Path, predictions: Path, settings: Settings, options: RunOptions) -> Run:
    files = find_predictions(predictions)
    if settings.episode is not None and settings.episode >= len(files):
        raise InputError(f"--episode is from 0 to {len(files) - 1} for {predictions}; got {settings.episode}.")
    episodes = range(len(files))[settings.episode :][: settings.trials or (None if settings.episode is None else 1)]
    sources = {camera: GraspNet(dataset, camera) for camera in {file.camera for file in files}}
    firsts = {(file.scene, file.camera): file for file in files}.values()
    views = [sources[file.camera].view(file.scene, file.view) for file in firsts]
    task = FixedScenes(models_of(GraspNet(dataset), views), [], REPLAY)
    suite = Suite(settings, task, cell_for(settings).with_intrinsics(views[0].intrinsics))
    return execute(suite, partial(PredictionPlayer, sources, files), options, episodes, findings)


def find_predictions(folder: Path) -> list[Prediction]:
    """View by view across the scenes, so that a run cut short by `--trials` samples them all."""
    files = [
        Prediction(int(path.parts[-3][6:]), camera, int(path.stem), path.absolute())
        for camera in CAMERAS
        for path in folder.glob(f"scene_{'[0-9]' * 4}/{camera}/{'[0-9]' * 4}.npy")
    ]
    if not files:
        raise InputError(
            f"Missing GraspNet predictions: expected files such as {folder / 'scene_0100/kinect/0000.npy'}."
        )
    return sorted(files, key=lambda file: (file.view, file.scene, file.camera))


class PredictionAgent:
    """Executes the best-scored of a view's 50 best distinct grasps that is reachable and clear."""

    def __init__(self, setup: Setup, rows: np.ndarray) -> None:
        self._setup, self._rows = setup, best_distinct(rows)[:TOP]
        self.trace = Trace()
        self.chosen: np.ndarray | None = None

    def act(self, observation: Observation) -> Action:
        seen, fingertip = self._setup.surroundings(observation), self._setup.robot.gripper.pad_length / 2
        grasps = [from_graspnet(row, fingertip).transformed(seen.T_cell_camera) for row in self._rows]
        grasps = [replace(grasp, opening=max(grasp.opening, 0.0)) for grasp in grasps]
        grasp, cause = first_feasible(grasps, seen)
        self.trace = Trace(grasp=grasp, cause=cause)
        self.chosen = None if grasp is None else self._rows[grasps.index(grasp)]
        return no_grasp() if grasp is None else grasp_action(grasp)


class PredictionPlayer(Player):
    def __init__(self, sources: dict[str, GraspNet], files: Sequence[Prediction], suite: Suite) -> None:
        super().__init__(suite)
        self._sources, self._files = sources, files
        self._surface = cache(lambda name: Surface.from_mesh(suite.task.objects[name].simplified(_CONTACT_FACES)))

    def play(self, job: Job) -> Generator[Trial, None, Record]:
        file = self._files[job.episode]
        view, rows = self._sources[file.camera].view(file.scene, file.view), read_predictions(file.path)
        # The scene is shown as annotated, and whatever is lifted counts: the predictions were for all of it.
        cast(FixedScenes, self.suite.task).scenes = [replace(scene_of(view), only_fitting=False)]
        self._predicted = agent = PredictionAgent(self.env.setup, rows)
        for trial in super().play(job):
            chosen = [] if agent.chosen is None else self._frictions(agent.chosen[None], view)
            trial.record |= {
                "scene_id": file.scene,
                "camera": file.camera,
                "view": file.view,
                "ap": average_precisions(self._frictions(rows, view)).round(6).tolist(),
                "needed_friction": next((round(float(value), 3) for value in chosen if np.isfinite(value)), None),
            }
            yield trial
        return {}

    def agent_for(self, episode: int) -> Agent:
        return self._predicted

    def _frictions(self, rows: np.ndarray, view: View) -> np.ndarray:
        objects = [(self._surface(label.name), label.T_camera_object) for label in view.labels]
        return needed_frictions(rows, objects, view.T_table_camera)
