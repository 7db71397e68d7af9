"""`graspgym calibrate`: the operator moves the robot, and the result goes into the cell file. Nothing is commanded."""

import shutil
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
from scipy.spatial.transform import Rotation

from ...core.camera import Intrinsics
from ...core.errors import InputError
from ...core.files import atomic_path
from ...core.pose import Pose
from ...envs.cell import load_cell
from ...envs.setup import Setup
from ..boards import CHARUCO
from ..devices import Devices
from ..operators import Operator
from ..settings import RealSettings
from .hand_eye import MIN_VIEWS, HandEye, PoorCalibration, View, offset_joints, solve_hand_eye
from .table import TOUCHES, fingertips, level_table

MAX_VIEWS = 200
_TRIES = 10
_STILL = 0.001


@dataclass(frozen=True, eq=False)
class Calibrated:
    setup: Setup
    """As the cell file was before."""
    intrinsics: Intrinsics
    hand_eye: HandEye
    T_cell_old: Pose
    """From the frame that the cell file gave before to the one on the touched table."""
    touch_heights: np.ndarray

    def report(self) -> str:
        fit = self.hand_eye
        views = " ".join(
            f"{px:.2f}" if used else f"({px:.1f})" for px, used in zip(fit.residuals, fit.used, strict=True)
        )
        return (
            f"Residual: {fit.residual:.2f} px over {fit.used.sum()} views. By view, in brackets if left out: {views}\n"
            f"Camera pose: good to about {fit.shift_error * 1000:.1f} mm and {np.degrees(fit.tilt_error):.2f}°. "
            f"The print is {fit.print_scale:.1%} of true size.\n"
            f"Table: {-self.T_cell_old.translation[2] * 1000:+.1f} mm and "
            f"{np.degrees(self.T_cell_old.angle_to(Pose.identity())):.2f}° from where the cell file had it; "
            f"the touches are within {np.abs(self.touch_heights).max() * 1000:.1f} mm of a plane."
        )


def calibrate(path: Path, views: int = 20, operator: Operator | None = None) -> Calibrated:
    """Measure, and write the result into the cell file, whose last state is kept beside it as `.bak`."""
    if not MIN_VIEWS <= views <= MAX_VIEWS:
        raise InputError(f"Calibration takes {MIN_VIEWS} to {MAX_VIEWS} views; got {views}.")
    setup = Setup(load_cell(path), {})
    with closing(Devices(setup)) as devices:
        result = measure(devices, operator or devices.operator(), views)
    with atomic_path(path) as partial:
        shutil.copy(path, partial)  # for its permissions
        partial.write_text(with_calibration(path.read_text(encoding="utf-8-sig"), result), encoding="utf-8")
        RealSettings.of(load_cell(partial))
        shutil.copy(path, path.with_name(path.name + ".bak"))
    return result


def measure(devices: Devices, operator: Operator, count: int) -> Calibrated:
    setup = devices.setup
    # Each device is read once before the operator spends any time.
    devices.arm.joints()
    devices.gripper.width()
    intrinsics = devices.camera.capture().intrinsics
    devices.park(operator)
    views = [_take_view(devices, operator, index, count) for index in range(count)]
    chain = setup.robot.flange if setup.mount == "fixed" else lambda joints: setup.mount_pose(joints).inverse()
    hand_eye = solve_hand_eye(views, chain, intrinsics, offset_joints(setup.robot))

    def touch_off() -> tuple[Pose, np.ndarray]:
        hands = []
        for touch in range(TOUCHES):
            operator.touch_table(touch, TOUCHES)
            devices.arm.wait(0.1)
            hands.append(
                fingertips(setup.robot, devices.arm.joints() + hand_eye.joint_offsets, devices.gripper.width())
            )
        return level_table(hands)

    try:
        levelled = touch_off()
    except PoorCalibration as error:
        operator.tell(f"{error} The views are good, so only the touches are taken again.")
        levelled = touch_off()
    return Calibrated(setup, intrinsics, hand_eye, *levelled)


def _take_view(devices: Devices, operator: Operator, index: int, count: int) -> View:
    for _ in range(_TRIES):
        operator.show_board(devices.setup.mount, index, count)
        devices.arm.wait(0.1)
        joints = devices.arm.joints()
        sighting = CHARUCO.find(devices.camera.capture())
        if np.abs(devices.arm.joints() - joints).max() > _STILL:
            operator.tell("The robot was still moving.")
        elif sighting is None:
            operator.tell("The camera sees too little of the board. Bring it nearer, and out of any glare.")
        else:
            return View(joints, sighting)
    raise PoorCalibration(f"No usable view in {_TRIES} tries. Is it the board that `graspgym sheets` prints?")


def with_calibration(text: str, result: Calibrated) -> str:
    """The cell file's text with the result in it. Comments and all other keys stay."""
    document: Any = tomlkit.loads(text)
    setup, fit = result.setup, result.hand_eye
    T_mount_camera = result.T_cell_old @ fit.T_mount_camera if setup.mount == "fixed" else fit.T_mount_camera
    camera = document.setdefault("camera", {})
    for key in ("position", "look_at"):
        camera.pop(key, None)
    camera.update({key: round(value, 3) for key, value in vars(result.intrinsics).items()})
    camera["pose"] = T_mount_camera.matrix.round(7).tolist()
    T_cell_base = result.T_cell_old @ setup.robot.T_cell_base
    *tilt, yaw = Rotation.from_matrix(T_cell_base.rotation).as_euler("xyz", degrees=True).round(4).tolist()
    place = {"position": T_cell_base.translation.round(6).tolist(), "yaw_degrees": yaw, "tilt_degrees": tilt}
    document.setdefault("robot", {}).update(place)
    document["real"]["calibration"] = {
        "robot": setup.robot.name,
        "mount": setup.mount,
        "joint_offsets": fit.joint_offsets.round(6).tolist(),
        "date": date.today().isoformat(),
        "views": int(fit.used.sum()),
        "residual_pixels": round(fit.residual, 3),
    }
    return tomlkit.dumps(document)
