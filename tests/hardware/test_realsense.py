"""The driver on librealsense's own pipeline, with frames worked out by hand."""

import numpy as np
import pytest

from graspgym.core import InputError, Intrinsics
from graspgym.hardware.drivers.interfaces import RobotFault

rs = pytest.importorskip("pyrealsense2")

from graspgym.hardware.drivers.realsense import RealSense, Recording  # noqa: E402
from graspgym.hardware.emulators import software_camera as soft  # noqa: E402

CAMERA = Intrinsics(612, 608, 325, 236, 640, 480)
SPOT = np.array([0.24, -0.17, 0.55])
"""The middle of a small square that floats before a wall, in the colour camera's frame."""


class Scene:
    def __init__(self):
        self.faults, self.wall = set(), 0.9

    def call(self, name, *_):
        return CAMERA if name == "color_intrinsics" else (self.faults, 0, self.frames())

    def frames(self):
        color = np.full((480, 640, 3), (200, 100, 0), np.uint8)
        u, v = np.rint(rs.rs2_project_point_to_pixel(soft.lens_of(CAMERA, soft.DISTORTION), SPOT.tolist())).astype(int)
        color[v - 3 : v + 4, u - 3 : u + 4, 2] = 255
        rays = soft.DEPTH_INTRINSICS.back_project(np.ones((480, 848), np.float32)) @ soft.T_COLOR_DEPTH.rotation.T
        origin = soft.T_COLOR_DEPTH.translation
        near, far = ((z - origin[2]) / rays[..., 2] for z in (SPOT[2], self.wall))
        on_square = np.abs(origin + rays * near[..., None] - SPOT).max(axis=2) < 0.02
        return color, np.rint(np.where(on_square, near, far) / soft.DEPTH_UNITS).astype(np.uint16)


@pytest.fixture
def scene(monkeypatch):
    scene = Scene()
    frames = scene.frames()
    monkeypatch.setattr(scene, "frames", lambda: frames if scene.wall == 0.9 else Scene.frames(scene))
    return scene


@pytest.fixture
def camera(scene):
    camera = soft.EmulatedRealSense(scene, (640, 480), timeout=2)
    yield camera
    camera.close()


def assert_true_to_the_scene(frame):
    assert frame.intrinsics == CAMERA
    assert frame.color[240, 320].tolist() == [200, 100, 0]
    assert np.abs(frame.depth[200:470, 10:500] - 0.9).max() < 0.0003
    for seen in (frame.color[..., 2] > 128, np.abs(frame.depth - SPOT[2]) < 0.001):
        assert np.argwhere(seen).mean(axis=0)[::-1] == pytest.approx(CAMERA.project(SPOT), abs=1.0)


def test_the_first_frame_is_exposed_scaled_aligned_and_undistorted(camera):
    assert_true_to_the_scene(camera.capture())


def test_a_frame_shows_the_scene_as_it_is_after_the_request(camera, scene):
    camera.capture()
    scene.wall = 0.7
    assert camera.capture().depth[240, 320] == pytest.approx(0.7, abs=0.001)


def test_a_recording_gives_each_frame_once(scene, tmp_path):
    software = soft.SoftwareDevice(CAMERA)
    recorder = rs.recorder(str(path := tmp_path / "table.db3"), software.device)
    sensors = recorder.query_sensors()
    for sensor in sensors:
        sensor.open(sensor.get_stream_profiles()[0])
        sensor.start(lambda _: None)
    for index in range(4):
        software.push(scene.frames(), 100 + index / 30)
    for sensor in sensors:
        sensor.stop()
        sensor.close()
    del sensor, sensors, recorder

    recording, frames = Recording(path), []
    with pytest.raises(EOFError):
        while True:
            frames.append(recording.capture())
    recording.close()
    assert len(frames) in (3, 4)
    assert_true_to_the_scene(frames[-1])


@pytest.mark.parametrize("name", ["empty.bag", "missing.db3", "notes.txt"])
def test_what_is_no_recording_is_named(tmp_path, name):
    (tmp_path / "empty.bag").touch()
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(InputError, match=name):
        Recording(tmp_path / name)


def test_an_absent_camera_is_named():
    with pytest.raises(RobotFault, match="Can't find the RealSense 'no such serial'"):
        RealSense("no such serial", (640, 480), 1).capture()
