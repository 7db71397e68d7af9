"""The simulated camera. PyBullet says where things are, and `core.render` draws them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ...core import shapes
from ...core.camera import Intrinsics
from ...core.frame import Frame
from ...core.pose import Pose
from ...core.render import Instance, Material, Rendering
from ..motion.collision import body_of
from ..scene import Scene
from ..sensors import noisy_depth
from ..setup import TABLE_THICKNESS
from ..spaces import MAX_DEPTH
from .looks import Look, table_texture, varied_table
from .world import World

_FLOOR_COLOR, _OBSTACLE_COLOR, _EDGE_COLOR = (105, 103, 100), (120, 135, 155), (200, 200, 200)


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One moment of the world."""

    joints: np.ndarray
    width: float
    poses: Callable[[], dict[int, Pose]]

    @staticmethod
    def of(world: World) -> "Snapshot":
        return Snapshot(world.joints(), world.gripper_width(), world.poses_later())


class SimCamera:
    def __init__(self, world: World, look: Look) -> None:
        self._world, self._setup, self._look = world, world.setup, look
        self._table = cache(self._make_table)
        self._furniture = self._make_furniture()
        self.extras: list[Instance] = []
        """More to draw, in the cell frame."""
        self.reset(Scene((), ()), np.random.default_rng(0))

    def reset(self, scene: Scene, rng: np.random.Generator) -> None:
        """Draw an episode's lights, materials and calibration error."""
        look, settings = self._look, self._setup.cell.camera
        self._scene, self._rng, self.photograph = scene, rng, scene.frame
        self._lighting = look.lighting(rng)
        self._materials = [look.material(rng) for _ in scene.objects]
        self._pattern, self._table_material = varied_table(rng) if look.imperfect else (0, Material((0.8, 0.8, 0.8)))
        turn, shift = rng.normal(size=(2, 3)) / np.sqrt(3) * look.imperfect
        error = Pose.from_rotvec(
            turn * np.radians(settings.calibration_error_degrees), shift * settings.calibration_error
        )
        self.T_mount_camera = self._setup.T_mount_camera @ error
        """The true one."""
        self.last: tuple[Pose, list[int], np.ndarray] | None = None
        """Of the last capture: the true pose, the objects in the order drawn, and the instance ids."""

    def pose(self) -> Pose:
        """The true `T_cell_camera`."""
        return self._scene.T_cell_camera or self._setup.mount_pose(self._world.joints()) @ self.T_mount_camera

    def capture(self) -> Frame:
        photograph = self.photograph
        intrinsics = self._setup.intrinsics if photograph is None else photograph.intrinsics
        pose, snapshot = self.pose(), Snapshot.of(self._world)
        # A scene that brings its own camera was recorded with no robot in it.
        rendering = self._draw(snapshot, intrinsics, pose, with_robot=self._scene.T_cell_camera is None)
        self.last = pose, list(self._world.ids), rendering.ids
        color, depth = self.develop(rendering, intrinsics)
        if photograph is not None:
            color = photograph.color
            depth = depth if photograph.depth is None else np.minimum(photograph.depth, MAX_DEPTH)
        return Frame(color, depth, intrinsics, self._scene.T_cell_camera or self._setup.camera_pose(snapshot.joints))

    def develop(self, rendering: Rendering, intrinsics: Intrinsics) -> tuple[np.ndarray, np.ndarray]:
        """Colour and depth with the camera's faults."""
        settings, depth = self._setup.cell.camera, rendering.depth
        if self._look.imperfect and settings.depth_noise:
            depth = np.minimum(noisy_depth(depth, intrinsics, self._rng, settings.depth_noise), MAX_DEPTH)
        return self._look.response(rendering.color, self._rng, settings.color_noise), depth

    def picture(
        self, intrinsics: Intrinsics, T_cell_camera: Pose | None = None, snapshot: Snapshot | None = None
    ) -> Rendering:
        """Without the camera's faults. By default, from where the camera is, and now."""
        return self._draw(snapshot or Snapshot.of(self._world), intrinsics, T_cell_camera or self.pose(), True)

    def _draw(self, snapshot: Snapshot, intrinsics: Intrinsics, T_cell_camera: Pose, with_robot: bool) -> Rendering:
        models = [self._setup.objects[placement.name] for placement in self._scene.objects]
        instances = [
            Instance(models[index].simplified(), pose, self._materials[index])
            for index, pose in snapshot.poses().items()
        ]
        if with_robot:
            instances += self._robot(snapshot, intrinsics, T_cell_camera)
        instances += self.extras
        # Nearer things come first, so that what they hide is never shaded.
        instances += [replace(part, material=self._table_material) for part in self._table(self._pattern)]
        return self._look.renderer().render(instances + self._furniture, intrinsics, T_cell_camera, self._lighting)

    def _robot(self, snapshot: Snapshot, intrinsics: Intrinsics, T_cell_camera: Pose) -> list[Instance]:
        """The shapes that may be in view."""
        body = body_of(self._setup)
        poses = body.poses(snapshot.joints, snapshot.width)
        x, y, z = T_cell_camera.inverse().apply(poses[:, :3, 3]).T
        reach = 1.3 * (np.linalg.norm(body.sizes[:, :3], axis=1) + body.sizes[:, 3])
        across = max(intrinsics.cx, intrinsics.width - intrinsics.cx) / intrinsics.fx
        down = max(intrinsics.cy, intrinsics.height - intrinsics.cy) / intrinsics.fy
        seen = (np.abs(x) < z * across + reach) & (np.abs(y) < z * down + reach)
        return [Instance(body.shapes[i].mesh, Pose(poses[i]), casts_shadow=False) for i in np.flatnonzero(seen)]

    def _make_table(self, pattern: int) -> list[Instance]:
        size = self._setup.cell.table.size
        edge = shapes.box((*size, TABLE_THICKNESS), _EDGE_COLOR)
        sides = replace(edge, faces=edge.faces[np.abs(edge.area_vectors[:, 2]) < 1e-9])
        return [
            Instance(shapes.sheet(*size, table_texture(pattern)), Pose.identity(), casts_shadow=False),
            Instance(sides, self._setup.fixtures[0].T_cell_box, casts_shadow=False),
        ]

    def _make_furniture(self) -> list[Instance]:
        cell = self._setup.cell
        floor = shapes.box((12, 12, 0.01), _FLOOR_COLOR)
        floor = replace(floor, faces=floor.faces[floor.area_vectors[:, 2] > 0])
        base, floor_height = self._setup.robot.T_cell_base.translation, -cell.table.height
        stand = shapes.cylinder(0.07, max(base[2] - floor_height, 1e-4), _OBSTACLE_COLOR, segments=16)
        return [
            Instance(stand, Pose.from_translation((*base[:2], (base[2] + floor_height) / 2)), casts_shadow=False),
            *(Instance(shapes.box(box.size, _OBSTACLE_COLOR), box.T_cell_box) for box in cell.obstacles),
            Instance(floor, Pose.from_translation((0, 0, floor_height - 0.005)), casts_shadow=False),
        ]
