"""The HSR's head camera, whose images come rectified and registered."""

from base64 import b64decode

import numpy as np

from ...core.frame import Frame
from .hsr_session import HsrSession
from .interfaces import RobotFault, wait_for
from .rosbridge import Message, seconds_of

COLOR = "/head_rgbd_sensor/rgb/image_rect_color"
DEPTH = "/head_rgbd_sensor/depth_registered/image_rect_raw"
INFO = "/head_rgbd_sensor/rgb/camera_info"

_ENCODINGS = {"rgb8": ("u1", 3), "bgr8": ("u1", 3), "16UC1": ("u2", 1), "32FC1": ("f4", 1)}


class HeadCamera:
    def __init__(self, session: HsrSession, timeout: float) -> None:
        self._session, self._timeout = session, timeout

    def capture(self) -> Frame:
        asked = self._session.now()
        info = self._receive(INFO, "sensor_msgs/CameraInfo", -np.inf)
        color, depth = (decode_image(self._receive(name, "sensor_msgs/Image", asked)) for name in (COLOR, DEPTH))
        # P describes the rectified image; K describes the raw one.
        projection = np.reshape(info.get("P") or info["p"], (3, 4))
        return Frame.from_arrays(color, depth, projection[:, :3])

    def close(self) -> None:
        self._session.close()

    def _receive(self, name: str, kind: str, not_before: float) -> Message:
        """Images are megabytes of base64, so each topic is subscribed to for one message."""
        newest: Message = {}

        def fresh() -> Message | None:
            self._session.positions()
            message = newest.get("message")
            return message if message and seconds_of(message) >= not_before else None

        with self._session.link.listening(name, kind, lambda message: newest.update(message=message)):
            silence = f"The head camera sent no frame on {name} for {self._timeout:g} s. Is its driver running?"
            wait_for(lambda: self._session.positions() and newest, self._timeout, silence)
            lag = "The head camera's frames are stale: all are older than the request. The network may be too slow."
            return wait_for(fresh, self._timeout, lag)


def decode_image(message: Message) -> np.ndarray:
    """A `sensor_msgs/Image` as RGB, or as depth in metres."""
    encoding, height, width = message["encoding"], message["height"], message["width"]
    if encoding not in _ENCODINGS:
        raise RobotFault(f"The head camera's encoding is {encoding!r}; it must be one of {', '.join(_ENCODINGS)}.")
    kind, channels = _ENCODINGS[encoding]
    try:
        rows = np.frombuffer(b64decode(message["data"]), (">" if message["is_bigendian"] else "<") + kind)
        image = rows.reshape(height, -1)[:, : width * channels].reshape(height, width, channels)
    except ValueError as error:
        raise RobotFault(f"The head camera's data is not a {width}×{height} {encoding} image: {error}") from error
    if channels == 3:
        return image[..., ::-1] if encoding == "bgr8" else image
    return image[..., 0].astype(np.float32) * (0.001 if encoding == "16UC1" else 1)
