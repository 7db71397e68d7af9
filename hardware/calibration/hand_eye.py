"""Hand-eye calibration: a closed-form start, then least squares on the corners' pixels.

Each view says that `T_camera_board = T_mount_camera⁻¹ · T_mount_holder(joints) · T_holder_board`. The mount carries
the camera and the holder the board; one is the cell and the other a moving link. The joints' zero offsets and the
print's scale are fitted too, since a tenth of a degree or a printer's 97% would otherwise cost millimetres.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import OptimizeResult, least_squares

from ...assets.robots import Robot
from ...core.camera import Intrinsics
from ...core.errors import GraspGymError
from ...core.pose import Pose
from ..boards import Sighting

MIN_VIEWS = 10
MIN_TURN = np.radians(5)
"""The least spread of the views' rotations about their second axis."""
MAX_RESIDUAL = 1.5
"""Pixels, RMS."""
MAX_SHIFT, MAX_TILT = 0.003, np.radians(0.4)
"""The camera pose's largest standard error."""

_PIXEL_SPREAD, _OFFSET_SPREAD, _SCALE_SPREAD = 0.5, 0.002, 0.02


class PoorCalibration(GraspGymError):
    """The measurements don't determine the calibration well enough to move a robot by it."""


@dataclass(frozen=True, eq=False)
class View:
    joints: np.ndarray
    sighting: Sighting


@dataclass(frozen=True, eq=False)
class HandEye:
    T_mount_camera: Pose
    joint_offsets: np.ndarray
    """Added to the reported joints, they give the true ones."""
    print_scale: float
    residuals: np.ndarray
    """RMS pixels for each view, those left out too."""
    used: np.ndarray
    shift_error: float
    tilt_error: float

    @property
    def residual(self) -> float:
        return float(np.sqrt(np.mean(self.residuals[self.used] ** 2)))


Chain = Callable[[np.ndarray], Pose]
"""Joints to `T_mount_holder`."""


def offset_joints(robot: Robot) -> np.ndarray:
    """Which joints can have an offset. An error in those that place the whole robot is one of its place."""
    return np.arange(len(robot.home)) >= (3 if robot.name == "hsr" else 1)


def solve_hand_eye(views: Sequence[View], chain: Chain, intrinsics: Intrinsics, offset: np.ndarray) -> HandEye:
    """Fit all views but the few that disagree with the rest. Raises `PoorCalibration`, saying what to do better."""
    used = np.ones(len(views), bool)
    while True:
        kept = [view for view, keep in zip(views, used, strict=True) if keep]
        _check_spread(kept, chain)
        model = _Model(kept, chain, intrinsics, offset)
        fit = least_squares(model.weighted_errors, model.start, x_scale="jac", loss="soft_l1", max_nfev=60)
        residuals = np.array([np.sqrt(2 * np.mean(model.errors(fit.x, view) ** 2)) for view in views])
        worst = np.argmax(residuals * used)
        if residuals[worst] < max(1.0, 3 * np.median(residuals[used])) or (~used).sum() >= len(views) // 5:
            break
        used[worst] = False
    T_mount_camera, _, scale, offsets = model.unpack(fit.x)
    result = HandEye(T_mount_camera, offsets, scale, residuals, used, *_standard_errors(fit, kept))
    _check_fit(result)
    return result


class _Model:
    """The parameters are small corrections to the camera and the board, the scale's excess over 1, and the offsets."""

    def __init__(self, views: Sequence[View], chain: Chain, intrinsics: Intrinsics, offset: np.ndarray) -> None:
        self._views, self._chain, self._intrinsics, self._offset = views, chain, intrinsics, offset
        links = [chain(view.joints) for view in views]
        self._T_mount_camera = _closed_form(links, [view.sighting.T_camera_board for view in views])
        boards = [
            (link.inverse() @ self._T_mount_camera @ view.sighting.T_camera_board).matrix
            for link, view in zip(links, views, strict=True)
        ]
        self._T_holder_board = Pose.from_rounded(np.median(boards, axis=0))
        self.start = np.zeros(13 + len(views[0].joints))

    def unpack(self, parameters: np.ndarray) -> tuple[Pose, Pose, float, np.ndarray]:
        T_mount_camera = self._T_mount_camera @ Pose.from_rotvec(parameters[0:3], parameters[3:6])
        T_holder_board = self._T_holder_board @ Pose.from_rotvec(parameters[6:9], parameters[9:12])
        return T_mount_camera, T_holder_board, 1 + float(parameters[12]), parameters[13:] * self._offset

    def errors(self, parameters: np.ndarray, view: View) -> np.ndarray:
        T_mount_camera, T_holder_board, scale, offsets = self.unpack(parameters)
        T_camera_board = T_mount_camera.inverse() @ self._chain(view.joints + offsets) @ T_holder_board
        projected = self._intrinsics.project(T_camera_board.apply(view.sighting.points * scale))
        return (projected - view.sighting.pixels).ravel()

    def weighted_errors(self, parameters: np.ndarray) -> np.ndarray:
        pixels = [self.errors(parameters, view) / _PIXEL_SPREAD for view in self._views]
        return np.concatenate([*pixels, parameters[12:13] / _SCALE_SPREAD, parameters[13:] / _OFFSET_SPREAD])


def _closed_form(T_mount_holder: Sequence[Pose], T_camera_board: Sequence[Pose]) -> Pose:
    T_holder_mount = [pose.inverse() for pose in T_mount_holder]
    rotation, translation = cv2.calibrateHandEye(
        [pose.rotation for pose in T_holder_mount],
        [pose.translation for pose in T_holder_mount],
        [pose.rotation for pose in T_camera_board],
        [pose.translation for pose in T_camera_board],
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    if not (np.isfinite(rotation).all() and np.isfinite(translation).all()):
        raise PoorCalibration(f"The board's motion does not match the robot's. {_LIKELY_CAUSES}")
    return Pose.from_parts(rotation, translation)


def _standard_errors(fit: OptimizeResult, views: Sequence[View]) -> tuple[float, float]:
    """The jackknife over views, linearised. A view's corners share the arm's error, so they aren't independent."""
    jacobian, errors = fit.jac, fit.fun
    normal = jacobian.T @ jacobian
    ends = np.cumsum([view.sighting.pixels.size for view in views])
    blocks = zip(np.split(jacobian, ends)[:-1], np.split(errors, ends)[:-1], strict=True)
    steps = np.array([np.linalg.lstsq(normal - rows.T @ rows, rows.T @ error)[0] for rows, error in blocks])
    return float(np.linalg.norm(steps[:, 3:6])), float(np.linalg.norm(steps[:, 0:3]))


_LIKELY_CAUSES = (
    "Check that the board is flat and can't slip, that the camera is firm and mounted as the cell file says, "
    "and that the cell file names the right robot."
)


def _check_spread(views: Sequence[View], chain: Chain) -> None:
    if len(views) < MIN_VIEWS:
        raise PoorCalibration(f"Calibration needs {MIN_VIEWS} good views of the board; got {len(views)}.")
    first = chain(views[0].joints).inverse()
    turns = np.array([(first @ chain(view.joints)).as_rotvec() for view in views])
    spread = np.linalg.svd(turns - turns.mean(axis=0), compute_uv=False)[1] / np.sqrt(len(views))
    if spread < MIN_TURN:
        raise PoorCalibration(
            f"The views turn about one axis at most ({np.degrees(spread):.1f}° about a second; "
            f"{np.degrees(MIN_TURN):.0f}° are needed), which leaves the camera's position open. "
            "Tilt by 20° to 30° in different directions between views."
        )


def _check_fit(result: HandEye) -> None:
    if result.residual > MAX_RESIDUAL:
        raise PoorCalibration(
            f"The views disagree by {result.residual:.1f} pixels; {MAX_RESIDUAL} are allowed. {_LIKELY_CAUSES}"
        )
    if result.shift_error > MAX_SHIFT or result.tilt_error > MAX_TILT:
        raise PoorCalibration(
            f"The views fix the camera only to {result.shift_error * 1000:.1f} mm and "
            f"{np.degrees(result.tilt_error):.2f}°. Take more, nearer to the camera, and spread over the whole picture."
        )
