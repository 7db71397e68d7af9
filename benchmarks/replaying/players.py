"""Picking each target of an image twice: from its estimate, and from its true pose."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar, cast

from ...assets.bop import BopDataset, ImageId
from ...assets.gripper_fit import fits_gripper
from ...core.frame import Label, PoseEstimate
from ...core.pose import Pose
from ...envs.scene import FixedScenes
from ..bop_score import ADD_THRESHOLD, dataset_errors, pair_estimates
from ..diagnosis import Diagnosis, Pick
from ..injected import GivenEstimator
from ..player import Job, Player
from ..records import Record, Trial
from ..suites import Suite
from .scenes import rebuilt_scene
from .support import SupportFinder

Results = Mapping[ImageId, Sequence[PoseEstimate]]
Posed = TypeVar("Posed", Label, PoseEstimate)


class ExportedPlayer(Player):
    """On a dataset that `graspgym export` wrote: an image is the first frame of the suite's episode of that number."""

    def __init__(self, dataset: BopDataset, results: Results, suite: Suite) -> None:
        super().__init__(suite)
        self._dataset, self._results = dataset, results
        self._errors = cache(partial(dataset_errors, dataset))

    def play(self, job: Job) -> Generator[Trial, None, Record]:
        image = self._dataset.images[job.episode]
        for step, (label, estimate) in enumerate(self._pairs(image)):
            yield self._both_picks(job.episode, step, image, label, estimate)
        return {}

    def _pairs(self, image: ImageId) -> list[tuple[Label, PoseEstimate | None]]:
        pairs = []
        for name in self._dataset.targets.get(image, ()):
            labels = [label for label in self._dataset.target_labels(image) if label.name == name]
            pairs += zip(labels, pair_estimates(self._errors(name), self._results.get(image, ()), labels), strict=True)
        return pairs

    def _both_picks(
        self, episode: int, step: int, image: ImageId, label: Label, estimate: PoseEstimate | None
    ) -> Trial:
        pick, seconds = self._pick_from(episode, label, estimate)
        trial = self.trial(pick, episode, step, seconds)
        true_pick, _ = self._pick_from(episode, label, PoseEstimate(label.name, label.T_camera_object))
        errors = self._errors(label.name)
        add = None if estimate is None else errors.add_s(estimate.T_camera_object, label.T_camera_object)
        trial.record |= {
            "object": label.name,
            "scene_id": image.scene,
            "im_id": image.image,
            "true_pose_success": bool(true_pick.info["success"]),
            "true_pose_cause": true_pick.info["cause"],
            "passes_add": None if add is None else bool(add < ADD_THRESHOLD * errors.diameter),
        }
        return trial

    def _pick_from(self, episode: int, label: Label, estimate: PoseEstimate | None) -> tuple[Pick, dict[str, float]]:
        observation, seconds = self.reset(episode)
        given = estimate and replace(
            estimate, T_camera_object=self._moved_with(_rigid(label)) @ _rigid(estimate).T_camera_object
        )
        pick, _, _ = self.pick(self.make_agent(GivenEstimator(given)), observation, step=0)
        if pick.info["success"] and pick.info["object"] != label.name:
            pick = replace(pick, info={**pick.info, "success": False, "cause": "wrong object"})
        return pick, seconds

    def _moved_with(self, label: Label) -> Pose:
        """How the target has moved from its label, in the camera's frame."""
        return Pose.identity()


class PhotographPlayer(ExportedPlayer):
    """On any other dataset: an episode is an image with targets, and the scene is rebuilt from its true poses."""

    def __init__(self, dataset: BopDataset, results: Results, suite: Suite) -> None:
        super().__init__(dataset, results, suite)
        self._task, self._images = cast(FixedScenes, suite.task), list(dataset.targets)
        self._support = SupportFinder(suite.task.objects)
        self.diagnosis = Diagnosis(suite.task.objects, self._errors)

    def play(self, job: Job) -> Generator[Trial, None, Record]:
        image, objects = self._images[job.episode], self._task.objects
        frame, labels = self._dataset.frame(image), [_rigid(label) for label in self._dataset.labels(image)]
        plane, too_wide = self._support.plane(frame, labels), []
        for step, (label, estimate) in enumerate(self._pairs(image)):
            scene = rebuilt_scene(frame, labels, _rigid(label), plane, objects, self._support)
            if fits_gripper(
                objects[label.name], scene.objects[0].T_cell_object, self.env.setup.robot.gripper.max_opening
            ):
                self._task.scenes = [scene]
                yield self._both_picks(job.episode, step, image, label, estimate)
            else:
                too_wide.append(label.name)
        return {"too_wide": too_wide}

    def _moved_with(self, label: Label) -> Pose:
        """The estimate is carried along as the target is stood on the table, so that its error stays the same."""
        truth = self.env.truth()
        return truth.T_cell_camera.inverse() @ truth.objects[0].T_cell_object @ label.T_camera_object.inverse()


def _rigid(posed: Posed) -> Posed:
    """Published rotations can be off by a part in a hundred, which a metre away is a centimetre once inverted."""
    return replace(posed, T_camera_object=Pose.from_rounded(posed.T_camera_object.matrix))
