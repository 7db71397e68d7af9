"""Perfect perception, which shows what planning and physics alone can do."""

from collections.abc import Callable, Mapping

from ..core.errors import GraspGymError
from ..core.frame import Frame, PoseEstimate
from ..core.pose import Pose
from ..envs.motion.surroundings import Surroundings
from ..envs.scene import Truth
from ..envs.setup import Setup
from .pipeline import PipelineAgent
from .stages import Planner

TruthSource = Callable[[], Truth | None]


class TrueEstimator:
    """The true poses of the targets, in the true camera's frame."""

    def __init__(self, truth: TruthSource) -> None:
        self._truth = truth
        self.T_cell_camera = Pose.identity()

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        truth = self._truth()
        if truth is None:
            raise GraspGymError("The oracle needs true poses, which only the simulator has.")
        self.T_cell_camera = truth.T_cell_camera
        labels = truth.labels
        return [PoseEstimate(labels[index].name, labels[index].T_camera_object) for index in truth.targets]


class OracleAgent(PipelineAgent):
    """It also knows where the camera truly is. Its motion is checked against the noisy frame, like any agent's."""

    def __init__(self, setup: Setup, truth: TruthSource, planner: Planner) -> None:
        self._true = TrueEstimator(truth)
        super().__init__(setup, self._true, planner)

    def camera_pose(self, surroundings: Surroundings) -> Pose:
        return self._true.T_cell_camera
