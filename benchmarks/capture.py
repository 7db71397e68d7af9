"""`graspgym capture`: saving a camera's frames, with the poses that an estimator finds in them."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from ..assets.images import write_image
from ..assets.objects import Catalogue
from ..core.errors import InputError
from ..core.files import write_atomically
from ..core.frame import PoseEstimate
from ..envs.cell import Cell
from ..envs.setup import Setup
from ..hardware.devices import Devices
from ..hardware.drivers.interfaces import Camera
from ..hardware.frame_log import FrameLog
from ..perception.stages import Estimator
from .overlay import draw_estimates

LIVE_PAGE = "live.html"
_PAGE = """<!doctype html><title>graspgym capture</title><body style="margin:0;background:#111">
<img src="live.jpg" alt="The latest frame" style="width:100vw;height:100vh;object-fit:contain;display:block">
<script>setInterval(() => document.images[0].src = "live.jpg?" + Date.now(), 300)</script>
"""


def capture_frames(
    cell: Cell,
    out: Path,
    objects: Catalogue,
    estimator: Estimator | None,
    frames: int | None,
    every: float,
    recording: Path | None = None,
) -> Iterator[tuple[Path, list[PoseEstimate]]]:
    """Save `frames` frames, or go on for ever, one `every` so many seconds. Yields each one's folder and estimates."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Choose another folder.")
    devices = Devices(Setup(cell, {}))
    fixed_and_known = not recording and devices.setup.mount == "fixed" and devices.settings.calibration
    log = FrameLog(out, objects)
    log.wanted = Counter(list(objects))
    with closing(_open_camera(devices, recording)) as camera, suppress(EOFError):
        for _ in count() if frames is None else range(frames):
            began = time.monotonic()
            frame = replace(camera.capture(), T_cell_camera=devices.setup.T_mount_camera if fixed_and_known else None)
            folder = log.add(frame)
            estimates = estimator.estimate(frame, log.wanted) if estimator else []
            picture = draw_estimates(frame, objects, estimates)
            if estimator:
                write_image(out / "overlays" / f"{folder.name}.jpg", picture)
            write_image(out / "live.jpg", picture)
            write_atomically(out / LIVE_PAGE, _PAGE)
            yield folder, estimates
            time.sleep(0 if recording else max(0, began + every - time.monotonic()))


def _open_camera(devices: Devices, recording: Path | None) -> Camera:
    if recording is None:
        return devices.camera
    from ..hardware.drivers.realsense import Recording

    return Recording(recording)
