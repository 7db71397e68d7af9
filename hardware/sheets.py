"""The boards as pages to print at true size, and as sheets that lie in an emulated cell."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..assets.builtin import builtin_object
from ..assets.layouts import graspa_layout
from ..assets.objects import ObjectModel
from ..core.files import atomic_path
from ..core.mesh import Mesh
from ..core.pose import Pose
from ..core.shapes import sheet
from .boards import CHARUCO, GRASPA, Board

_PRINT_PIXELS_PER_MM = 12
_INK, _PAPER = 25, 225
"""Grey levels of a laser print."""

Footprints = Iterable[tuple[ObjectModel, Pose]]
"""Objects to outline, each with its `T_board_object`."""


def write_sheets(folder: Path) -> list[Path]:
    paths = [folder / "calibration-board.pdf", *(folder / f"graspa-layout-{layout}.pdf" for layout in range(3))]
    write_page(paths[0], CHARUCO, "calibration board")
    for layout, path in enumerate(paths[1:]):
        footprints = [(builtin_object(name, painted=True), pose) for name, pose in graspa_layout(layout).items()]
        write_page(path, GRASPA, f"GRASPA layout {layout}; this edge is the far one", footprints)
    return paths


def write_page(path: Path, board: Board, title: str, footprints: Footprints = ()) -> None:
    """A PDF of the board's paper size, with a ruler that shows whether the printer scaled it."""
    mm = _PRINT_PIXELS_PER_MM
    page = _draw(board, footprints, mm)
    pen = ImageDraw.Draw(page)
    left = (board.paper_size[0] - board.pattern_size[0]) * 500 * mm
    line = 8 * mm
    pen.rectangle((left, line - mm / 4, left + 100 * mm - 1, line + mm / 4), fill=0)
    for end in (left, left + 100 * mm):
        pen.line((end, line - 1.5 * mm, end, line + 1.5 * mm), fill=0, width=2)
    caption = f"This line is 100 mm long: print at 100%.   graspgym, {title}."
    pen.text((left + 104 * mm, line), caption, fill=0, font=ImageFont.load_default(3 * mm), anchor="lm")
    with atomic_path(path) as partial:
        page.convert("1", dither=Image.Dither.NONE).save(partial, resolution=25.4 * mm, title=title)


def printed_sheet(board: Board, footprints: Footprints = ()) -> Mesh:
    """The print as a textured rectangle, in the board's frame."""
    grey = np.interp(np.asarray(_draw(board, footprints, 2)), (0, 255), (_INK, _PAPER)).astype(np.uint8)
    return sheet(*board.paper_size, np.dstack([grey] * 3)).transformed(Pose.from_translation(board.centre))


def _draw(board: Board, footprints: Footprints, pixels_per_mm: int) -> Image.Image:
    picture = board.picture(pixels_per_mm)
    middle = (np.array(picture.shape[::-1]) - 1) / 2
    labels = []
    for model, T_board_object in footprints:
        mesh = model.simplified(4000)
        offsets = (T_board_object.apply(mesh.vertices) - board.centre)[:, :2] * (1, -1)
        pixels = np.rint(middle + offsets * 1000 * pixels_per_mm).astype(np.int32)
        labels.append((model.name, _outline(picture, pixels[mesh.faces], pixels_per_mm)))
    page = Image.fromarray(picture)
    font = ImageFont.load_default(3.5 * pixels_per_mm)
    for name, place in labels:
        text = name.lstrip("0123456789_").replace("_", "\n")
        ImageDraw.Draw(page).multiline_text(place, text, fill=0, font=font, anchor="mm", align="center")
    return page


def _outline(picture: np.ndarray, triangles: np.ndarray, pixels_per_mm: int) -> tuple[int, int]:
    """Blank and outline what the object covers, seen from above. Returns the roomiest pixel inside."""
    covered = np.zeros_like(picture)
    for triangle in triangles:
        cv2.fillConvexPoly(covered, triangle, 1)
    contours, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    picture[covered > 0] = 255
    cv2.drawContours(picture, contours, -1, 255, 3 * pixels_per_mm)
    cv2.drawContours(picture, contours, -1, 0, pixels_per_mm)
    column, row = cv2.minMaxLoc(cv2.distanceTransform(covered, cv2.DIST_L2, 3))[3]
    return column, row
