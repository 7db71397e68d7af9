"""Outlines of posed objects, drawn on a frame."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from ..assets.objects import SILHOUETTE_FACES, Catalogue
from ..core.camera import Intrinsics
from ..core.frame import Frame, Label, PoseEstimate
from ..core.mesh import Color, Mesh
from ..core.pose import Pose
from ..core.render.raster import rasterize_depth

ESTIMATE_COLOR = (255, 0, 255)
DOUBTFUL_COLOR = (255, 160, 0)
TRUTH_COLOR = (0, 255, 80)


def draw_outlines(
    color: np.ndarray, intrinsics: Intrinsics, posed: Iterable[tuple[Mesh, Pose]], rgb: Color = ESTIMATE_COLOR
) -> np.ndarray:
    """A copy of the image with each mesh's whole silhouette outlined."""
    picture = color.copy()
    for mesh, T_camera_object in posed:
        silhouette = (rasterize_depth(mesh, T_camera_object, intrinsics) > 0).astype(np.uint8)
        contours, _ = cv2.findContours(silhouette, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, contours, -1, rgb, max(1, round(intrinsics.width / 640)), cv2.LINE_AA)
    return picture


def draw_estimates(
    frame: Frame, objects: Catalogue, estimates: Sequence[PoseEstimate], labels: Sequence[Label] = ()
) -> np.ndarray:
    """True outlines in green; estimates in magenta, or orange if doubtful, with their names and scores."""
    true = [(objects[label.name].simplified(SILHOUETTE_FACES), label.T_camera_object) for label in labels]
    picture = draw_outlines(frame.color, frame.intrinsics, true, TRUTH_COLOR)
    for estimate in estimates:
        mesh, pose = objects[estimate.name].simplified(SILHOUETTE_FACES), estimate.T_camera_object
        rgb = ESTIMATE_COLOR if estimate.score >= 0.5 else DOUBTFUL_COLOR
        picture = draw_outlines(picture, frame.intrinsics, [(mesh, pose)], rgb)
        if (centre := pose.apply(mesh.center))[2] > 0:
            u, v = np.clip(frame.intrinsics.project(centre), -1e4, 1e4).astype(int).tolist()
            _caption(picture, f"{estimate.name} {estimate.score:.2f}", u, v)
    return picture


def _caption(picture: np.ndarray, text: str, u: int, v: int) -> None:
    font, size = cv2.FONT_HERSHEY_SIMPLEX, 0.35 * picture.shape[1] / 640
    left = u - cv2.getTextSize(text, font, size, 1)[0][0] // 2
    for shift, shade in ((1, 0), (0, 255)):
        cv2.putText(picture, text, (left + shift, v + shift), font, size, (shade,) * 3, 1, cv2.LINE_AA)
