"""The printed boards, and finding them in a frame. A board's frame has x right, y up the sheet, and z out of it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from ..core.camera import Intrinsics
from ..core.frame import Frame
from ..core.pose import Pose

_DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_100)


@dataclass(frozen=True, eq=False)
class Sighting:
    """Points of a board, in its frame, and the pixels at which they were seen."""

    points: np.ndarray
    pixels: np.ndarray
    T_camera_board: Pose


@dataclass(frozen=True, eq=False)
class Board:
    pattern: cv2.aruco.Board
    """OpenCV's description, whose origin is the pattern's top left corner and whose y runs down."""
    pattern_size: tuple[float, float]
    pattern_top_left: tuple[float, float]
    paper_size: tuple[float, float]
    """The pattern is centred on the paper."""

    @property
    def centre(self) -> np.ndarray:
        return np.array([*self.pattern_top_left, 0]) + np.array([*self.pattern_size, 0]) * (0.5, -0.5, 0)

    def picture(self, pixels_per_mm: int) -> np.ndarray:
        """The whole paper, in grey. An even resolution puts every edge on a pixel's border."""
        inner = np.rint(np.multiply(self.pattern_size, 1000 * pixels_per_mm)).astype(int)
        side, top = (np.rint(np.multiply(self.paper_size, 1000 * pixels_per_mm)).astype(int) - inner) // 2
        return np.pad(self.pattern.generateImage(inner.tolist()), ((top, top), (side, side)), constant_values=255)

    def find(self, frame: Frame) -> Sighting | None:
        """Where the board is, or None if too little of it shows. Objects may cover much of it."""
        grey = cv2.cvtColor(frame.color, cv2.COLOR_RGB2GRAY)
        if isinstance(self.pattern, cv2.aruco.CharucoBoard):
            points, pixels = _chessboard_corners(self.pattern, grey)
        else:
            points, pixels = _marker_corners(self.pattern, grey)
        return _fit(points * (1, -1, 0) + (*self.pattern_top_left, 0), pixels, frame.intrinsics)


CHARUCO = Board(
    # Its ids stay clear of GRASPA's, so both may be in view. It fits A4 and US Letter.
    cv2.aruco.CharucoBoard((7, 5), 0.036, 0.027, _DICTIONARY, np.arange(50, 67)),
    pattern_size=(0.252, 0.180),
    pattern_top_left=(-0.126, 0.090),
    paper_size=(0.297, 0.210),
)
GRASPA = Board(
    cv2.aruco.GridBoard((7, 5), 0.057, 0.019, _DICTIONARY),
    pattern_size=(0.513, 0.361),
    pattern_top_left=(-0.513, 0.361),
    paper_size=(0.594, 0.420),
)

_MIN_POINTS = 12
_NOTHING = np.empty((0, 3)), np.empty((0, 2))


def _chessboard_corners(pattern: cv2.aruco.CharucoBoard, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    pixels, ids, *_ = cv2.aruco.CharucoDetector(pattern).detectBoard(grey)
    if ids is None:
        return _NOTHING
    return np.reshape(pattern.getChessboardCorners(), (-1, 3))[ids.ravel().astype(int)], pixels.reshape(-1, 2)


def _marker_corners(pattern: cv2.aruco.Board, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    corners, ids, _ = cv2.aruco.ArucoDetector(_DICTIONARY, parameters).detectMarkers(grey)
    if ids is None or not np.isin(ids, pattern.getIds()).any():
        return _NOTHING
    points, pixels = pattern.matchImagePoints(corners, ids)
    return points.reshape(-1, 3), pixels.reshape(-1, 2)


def _fit(points: np.ndarray, pixels: np.ndarray, intrinsics: Intrinsics) -> Sighting | None:
    if len(points) < _MIN_POINTS:
        return None
    pixels = pixels.astype(float)
    _, inliers = cv2.findHomography(points[:, :2], pixels, cv2.RANSAC, 2.0)
    if inliers is None or inliers.sum() < _MIN_POINTS:
        return None
    points, pixels = points[inliers.ravel() > 0], pixels[inliers.ravel() > 0]
    _, rotvec, translation = cv2.solvePnP(points, pixels, intrinsics.matrix, None, flags=cv2.SOLVEPNP_SQPNP)
    rotvec, translation = cv2.solvePnPRefineLM(points, pixels, intrinsics.matrix, None, rotvec, translation)
    return Sighting(points, pixels, Pose.from_rotvec(rotvec, translation))
