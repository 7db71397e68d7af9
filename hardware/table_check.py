"""Noticing that the camera has moved since it was calibrated."""

import numpy as np

from ..core.cloud import depth_points
from ..core.frame import Frame
from ..core.planes import find_planes
from ..envs.cell import TableSettings
from .drivers.interfaces import RobotFault

MAX_OFFSET, MAX_SLOPE = 0.012, np.radians(2)


def check_table(frame: Frame, table: TableSettings) -> str:
    """Describe how well the table that the frame shows agrees with the cell's. Raises if it is far off, or unseen."""
    assert frame.depth is not None and frame.T_cell_camera is not None
    points = frame.T_cell_camera.apply(depth_points(frame.depth, frame.intrinsics, stride=6))
    points = points[(np.abs(points) < (table.size[0] / 2, table.size[1] / 2, 0.08)).all(axis=1)]
    # The flat top of a box is a plane too, so any plane that is where the table should be will do.
    errors = [
        (abs(float(plane.height(points.mean(axis=0) * (1, 1, 0)))), float(np.arccos(min(1, abs(plane.normal[2])))))
        for plane in find_planes(points)
    ]
    if not errors:
        raise RobotFault(
            "The camera sees no table where the cell has one. Is the lens covered, or has the camera been moved?"
        )
    offset, slope = min(errors, key=lambda error: error[0] / MAX_OFFSET + error[1] / MAX_SLOPE)
    finding = f"the table is {offset * 1000:.1f} mm and {np.degrees(slope):.2f}° from its calibrated place"
    if offset > MAX_OFFSET or slope > MAX_SLOPE:
        raise RobotFault(f"The camera or the table has moved: {finding}. Run `graspgym calibrate`.")
    return finding
