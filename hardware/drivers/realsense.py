"""A RealSense, live or from a recording, through pyrealsense2."""

import platform
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import RectBivariateSpline

from ...core.camera import Intrinsics
from ...core.errors import InputError, missing_extra
from ...core.frame import Frame
from .interfaces import RobotFault

try:
    import pyrealsense2
except ImportError as error:
    raise missing_extra("A RealSense", "hardware") from error

rs: Any = pyrealsense2

DEPTH_SIZE = (848, 480)
"""The D435's most accurate mode."""
RATE = 30
WARM_UP_FRAMES = 30
"""Automatic exposure settles over these."""
LATENCY = 0.15
"""Seconds from exposure to arrival, at most."""


class RealSense:
    """A live camera. `serial` may be "any" when only one is plugged in."""

    def __init__(self, serial: str, color_size: tuple[int, int], timeout: float) -> None:
        self._serial, self._color_size, self._timeout = serial, color_size, timeout
        self._pipeline: Any = None

    def capture(self) -> Frame:
        if self._pipeline is None:
            self._start()
        deadline = time.monotonic() + self._timeout
        asked = time.time()
        frames = self._next_frames()
        if frames.get_color_frame().frame_timestamp_domain == rs.timestamp_domain.hardware_clock:
            # The camera's clock is not ours. The set after the one that was waiting is at most one latency old.
            frames = self._next_frames()
            asked = _stamps(frames).min() + LATENCY
        while _stamps(frames).min() < asked:
            if time.monotonic() > deadline:
                raise RobotFault(
                    f"The RealSense's frames are stale: none in {self._timeout:g} s was newer than the request. "
                    "Plug it into a USB 3 port of its own."
                )
            frames = self._next_frames()
        return self._converter.convert(frames)

    def close(self) -> None:
        pipeline, self._pipeline = self._pipeline, None
        if pipeline:
            pipeline.stop()

    def _start(self) -> None:
        config = rs.config()
        config.enable_stream(rs.stream.depth, *DEPTH_SIZE, rs.format.z16, RATE)
        config.enable_stream(rs.stream.color, *self._color_size, rs.format.rgb8, RATE)
        pipeline = rs.pipeline()
        try:
            pipeline.set_device(self._device())
            self._converter = _Converter(pipeline.start(config))
        except RuntimeError as error:
            raise RobotFault(
                f"The RealSense does not start with colour at {self._color_size[0]}×{self._color_size[1]} ({error}). "
                "It needs USB 3, and no other program may be using it."
            ) from error
        self._pipeline = pipeline
        for _ in range(WARM_UP_FRAMES):
            self._next_frames()

    def _device(self) -> Any:
        devices = {device.get_info(rs.camera_info.serial_number): device for device in rs.context().query_devices()}
        serial = next(iter(devices)) if self._serial == "any" and len(devices) == 1 else self._serial
        if serial not in devices:
            found = ", ".join(devices) or "none, so check the USB cable and librealsense's udev rules"
            raise RobotFault(f"Can't find the RealSense {self._serial!r}. Serial numbers found: {found}.")
        return devices[serial]

    def _next_frames(self) -> Any:
        try:
            return self._pipeline.wait_for_frames(round(self._timeout * 1000))
        except RuntimeError as error:
            self.close()
            raise RobotFault(
                f"The RealSense sent no frame for {self._timeout:g} s. Check its cable, or unplug it and plug it in."
            ) from error


class Recording:
    """The frames of a `.bag` or `.db3` file, each once and in order. librealsense may lose the first."""

    def __init__(self, path: Path) -> None:
        config = rs.config()
        self._pipeline = rs.pipeline()
        try:
            config.enable_device_from_file(str(path), repeat_playback=False)
            config.enable_stream(rs.stream.depth)
            config.enable_stream(rs.stream.color)
            profile = self._pipeline.start(config)
        except RuntimeError as error:
            raise InputError(f"{path} is not a RealSense recording with colour and depth: {error}") from error
        profile.get_device().as_playback().set_real_time(False)
        self._converter = _Converter(profile)
        self._period = 1 / max(stream.fps() for stream in profile.get_streams())
        self._last_stamps = np.full(2, np.nan)

    def capture(self) -> Frame:
        """Raises `EOFError` after the last frame."""
        while True:
            arrived, frames = self._pipeline.try_wait_for_frames(2000)
            if not arrived:
                raise EOFError
            # The pipeline fills a set up with the last frame of a stream that has no new one yet.
            stamps = _stamps(frames)
            if (stamps != self._last_stamps).all() and np.ptp(stamps) < 0.6 * self._period:
                self._last_stamps = stamps
                return self._converter.convert(frames)

    def close(self) -> None:
        self._pipeline.stop()


def _stamps(frames: Any) -> np.ndarray:
    """When colour and depth were exposed, in seconds."""
    return np.array([frames.get_color_frame().timestamp, frames.get_depth_frame().timestamp]) / 1000


class _Converter:
    """From librealsense's frames to a pinhole camera's, in metres."""

    def __init__(self, profile: Any) -> None:
        color = profile.get_stream(rs.stream.color).as_video_stream_profile()
        self._lens = lens = color.get_intrinsics()
        self._intrinsics = Intrinsics(lens.fx, lens.fy, lens.ppx, lens.ppy, lens.width, lens.height)
        self._color_to_depth = color.get_extrinsics_to(profile.get_stream(rs.stream.depth))
        self._depth_scale = profile.get_device().first_depth_sensor().get_depth_scale()
        self._align = rs.align(rs.stream.color)
        # On x86, librealsense aligns to the pinhole camera for all lens models but one (src/proc/sse/sse-align.cpp).
        on_x86 = platform.machine().lower() in ("x86_64", "amd64")
        self._aligns_through_lens = not on_x86 or lens.model == rs.distortion.modified_brown_conrady
        self._channels = [2, 1, 0] if color.format() == rs.format.bgr8 else [0, 1, 2]
        if color.format() not in (rs.format.rgb8, rs.format.bgr8):
            raise InputError(f"Colour must be recorded as RGB8 or BGR8; got {color.format().name}.")

    def convert(self, frames: Any) -> Frame:
        aligned = self._align.process(frames)
        color = np.asarray(aligned.get_color_frame().get_data()).take(self._channels, axis=2)
        steps = np.asarray(aligned.get_depth_frame().get_data())
        if any(self._lens.coeffs):
            color = cv2.remap(color, self._sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
            if self._aligns_through_lens:
                steps = cv2.remap(steps, self._sources, None, cv2.INTER_NEAREST)
        # Alignment moves the readings but leaves them along the depth camera's axis.
        depth = (steps * self._depth_scale - self._color_to_depth.translation[2]) / self._depth_per_z
        return Frame(color, np.where(steps > 0, depth, 0).astype(np.float32), self._intrinsics)

    @cached_property
    def _depth_per_z(self) -> np.ndarray:
        rays = self._intrinsics.back_project(np.ones((self._lens.height, self._lens.width), np.float32))
        return rays @ np.array(self._color_to_depth.rotation[2::3])

    @cached_property
    def _sources(self) -> np.ndarray:
        """Where the lens puts each pinhole pixel. librealsense's models are not OpenCV's, so it does the sums."""
        return pixel_map(
            self._intrinsics,
            lambda pixel: rs.rs2_project_point_to_pixel(self._lens, self._intrinsics.rays(pixel).tolist()),
        )


def pixel_map(intrinsics: Intrinsics, move: Callable[[list[float]], ArrayLike]) -> np.ndarray:
    """A smooth function of the pixel as a map for `cv2.remap`, sampled coarsely and interpolated."""
    rows, columns = np.linspace(0, intrinsics.height - 1, 13), np.linspace(0, intrinsics.width - 1, 17)
    samples = np.array([[move([u, v]) for u in columns] for v in rows])
    every = np.arange(intrinsics.height), np.arange(intrinsics.width)
    return np.dstack([RectBivariateSpline(rows, columns, samples[..., axis])(*every) for axis in (0, 1)]).astype(
        np.float32
    )
