"""The emulator's frames through librealsense's software device, so that the driver's own code runs on them.

A software device exists only in the process that made it, so this runs beside the driver.
"""

import time
from typing import Any

import cv2
import numpy as np

from ...core.camera import Intrinsics
from ...core.pose import Pose
from ..drivers.realsense import DEPTH_SIZE, RATE, RealSense, rs
from .remote import Remote

DEPTH_INTRINSICS = Intrinsics(424.0, 424.0, 423.1, 240.6, *DEPTH_SIZE)
T_COLOR_DEPTH = Pose.from_rotvec((0.002, -0.004, 0.003), (0.015, 0.0002, 0.0004))
DEPTH_UNITS = 0.00025
"""Not the default millimetre, which would let a driver that never asks get by."""
DISTORTION = [0.06, -0.12, 0.0005, -0.0005, 0.04]


RawFrames = tuple[np.ndarray, np.ndarray]
"""Colour, and depth in `DEPTH_UNITS`."""


def lens_of(intrinsics: Intrinsics, coefficients: list[float]) -> Any:
    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy = intrinsics.width, intrinsics.height, intrinsics.fx, intrinsics.fy
    lens.ppx, lens.ppy, lens.coeffs = intrinsics.cx, intrinsics.cy, coefficients
    lens.model = rs.distortion.inverse_brown_conrady if any(coefficients) else rs.distortion.brown_conrady
    return lens


class SoftwareDevice:
    def __init__(self, color_intrinsics: Intrinsics) -> None:
        self.device = rs.software_device()
        self._depth = self._add_sensor(rs.stream.depth, rs.format.z16, 2, lens_of(DEPTH_INTRINSICS, [0.0] * 5))
        self._color = self._add_sensor(rs.stream.color, rs.format.rgb8, 3, lens_of(color_intrinsics, DISTORTION))
        self._depth[0].add_read_only_option(rs.option.depth_units, DEPTH_UNITS)
        extrinsics = rs.extrinsics()
        extrinsics.rotation = T_COLOR_DEPTH.rotation.ravel(order="F").tolist()
        extrinsics.translation = T_COLOR_DEPTH.translation.tolist()
        self._depth[1].register_extrinsics_to(self._color[1], extrinsics)
        self._count = 0

    def push(self, frames: RawFrames, exposed: float) -> None:
        self._count += 1
        for (sensor, profile), image in zip((self._color, self._depth), frames, strict=True):
            frame = rs.software_video_frame()
            frame.stride, frame.bpp = image.strides[:2]
            frame.pixels, frame.profile = image, profile.as_video_stream_profile()
            frame.timestamp, frame.domain = exposed * 1000, rs.timestamp_domain.global_time
            frame.frame_number = self._count
            sensor.on_video_frame(frame)

    def _add_sensor(self, kind: Any, layout: Any, bytes_per_pixel: int, lens: Any) -> tuple[Any, Any]:
        stream = rs.video_stream()
        stream.type, stream.fmt, stream.bpp, stream.uid = kind, layout, bytes_per_pixel, int(kind)
        stream.width, stream.height, stream.fps, stream.intrinsics = lens.width, lens.height, RATE, lens
        sensor = self.device.add_sensor(kind.name)
        return sensor, sensor.add_video_stream(stream)


class EmulatedRealSense(RealSense):
    """Frames are drawn only when the driver waits for one, and arrive one request late, as from a real camera."""

    def __init__(self, remote: Remote, color_size: tuple[int, int], timeout: float) -> None:
        super().__init__("emulated", color_size, timeout)
        self._remote = remote
        self._in_flight: tuple[RawFrames, float] | None = None
        self._epoch = -1

    def _device(self) -> Any:
        self._software = SoftwareDevice(self._remote.call("color_intrinsics"))
        self._in_flight, self._epoch, self._exposure = None, -1, 0.5
        return self._software.device

    def _next_frames(self) -> Any:
        arriving = self._in_flight or self._expose()
        self._in_flight = self._expose()
        if arriving and self._in_flight:
            self._software.push(*arriving)
        return super()._next_frames()

    def _expose(self) -> tuple[RawFrames, float] | None:
        now = time.time()
        faults, self._epoch, frames = self._remote.call("realsense_frames", self._epoch)
        if "camera_stops" in faults:
            return None
        if "stale_frames" in faults and self._in_flight:
            time.sleep(1 / RATE)
            return self._in_flight[0], self._in_flight[1] + 1e-4
        self._latest = frames or self._latest
        self._exposure = min(1.0, self._exposure + 0.025)
        if self._exposure < 1:
            return (cv2.convertScaleAbs(self._latest[0], alpha=self._exposure), self._latest[1]), now
        return self._latest, now
