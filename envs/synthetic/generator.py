"""Random scenes of the user's objects, rendered and labelled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from ...assets.objects import ROUGH_FACES, ObjectModel
from ...core.camera import Intrinsics
from ...core.frame import Frame, Label, LabelledFrame
from ...core.pose import Pose
from ...core.render import PLAIN_LIGHTING, Instance, Rendering, default_renderer
from ...core.render.window import Window
from .placement import Table, resting_orientation
from .props import Props, black_table, random_lighting, random_material
from .settings import MAX_TARGETS, SceneSettings

_TARGET_FACES = 17_000
_FRAMES_PER_PROP_SET = 200


class FrameGenerator:
    """Frame `index` is a function of the objects, the settings, the seed and that index alone.

    `objects` gives each name one or more appearances of the same shape, such as a scan and its painted stand-in.
    `extras` are further objects that appear unlabelled.
    """

    def __init__(
        self,
        objects: Mapping[str, Sequence[ObjectModel]],
        settings: SceneSettings,
        seed: int = 0,
        extras: Sequence[ObjectModel] = (),
    ) -> None:
        self._objects, self._settings, self._seed, self._extras = objects, settings, seed, extras
        self._props: dict[int, Props] = {}

    def __call__(self, index: int) -> LabelledFrame:
        rng = np.random.default_rng([self._seed, 0, index])
        settings = self._settings
        placement = settings.placements[rng.integers(len(settings.placements))]
        models = self._choose_models(rng, placement)
        table = Table(rng.uniform(0.25, 0.6) * np.sqrt(sum(model.mesh.diameter**2 for model in models)), rng)
        poses = self._place(models, placement, table, rng)
        instances = [Instance(model.simplified(_TARGET_FACES), pose) for model, pose in zip(models, poses, strict=True)]
        intrinsics, T_table_camera = self._camera(rng, poses[0].apply(models[0].mesh.center), placement)

        if settings.style == "plain":
            instances += [] if placement == "alone" else [black_table()]
            rendering = default_renderer().render(instances, intrinsics, T_table_camera, PLAIN_LIGHTING)
            color = rendering.color
        else:
            props = self._prop_set(index)
            instances = [replace(instance, material=random_material(rng)) for instance in instances]
            if placement != "alone":
                instances += props.distractors(int(rng.integers(settings.max_distractors + 1)), table, rng)
                instances += props.surroundings(table, T_table_camera, rng)
            rendering = default_renderer().render(instances, intrinsics, T_table_camera, random_lighting(rng))
            color = _photographed(rendering, rng)

        ids = cv2.threshold(rendering.ids, len(models), 0, cv2.THRESH_TOZERO_INV)[1]
        visible = cv2.calcHist([ids], [0], None, [256], [0, 256]).ravel()[1:]
        T_camera_table = T_table_camera.inverse()
        labels = tuple(
            _label(model, T_camera_table @ pose, pixels, intrinsics)
            for model, pose, pixels in zip(models, poses, visible, strict=False)
        )
        depth = rendering.depth
        if settings.depth_noise:
            from ..sensors import noisy_depth

            depth = noisy_depth(depth, intrinsics, rng)
        return LabelledFrame(Frame(color, depth, intrinsics, T_table_camera), labels, ids)

    def _choose_models(self, rng: np.random.Generator, placement: str) -> list[ObjectModel]:
        appearances = list(self._objects.values())
        count = 1 if placement == "alone" else min(max(len(appearances), 3) + rng.integers(-1, 3), MAX_TARGETS)
        chosen = np.resize(rng.permutation(len(appearances)), count)
        return [appearances[i][rng.choice(len(appearances[i]))] for i in chosen.tolist()]

    def _place(self, models: list[ObjectModel], placement: str, table: Table, rng: np.random.Generator) -> list[Pose]:
        match placement:
            case "upright":
                return [table.stand(model.mesh, Pose.identity()) for model in models]
            case "resting":
                return [table.stand(model.mesh, resting_orientation(model, rng)) for model in models]
            case "dropped":
                from ..sim.drop import drop_objects

                poses = drop_objects(models, rng, table.radius)
                for model, pose in zip(models, poses, strict=True):
                    table.occupy(pose.apply(model.mesh.center), model.mesh.diameter / 3)
                return poses
            case _:
                return [table.hover(model.mesh) for model in models]

    def _camera(self, rng: np.random.Generator, focus: np.ndarray, placement: str) -> tuple[Intrinsics, Pose]:
        settings = self._settings
        focal = settings.width / 2 / np.tan(np.radians(rng.uniform(*settings.field_of_view)) / 2)
        cx, cy = np.multiply((settings.width, settings.height), rng.uniform(0.48, 0.52, 2))
        azimuth, elevation = rng.uniform(0, 2 * np.pi), np.radians(rng.uniform(*settings.elevation))
        outward = np.array(
            [np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)]
        )
        distance = rng.uniform(*settings.distance)
        target = focus * (1 if placement == "alone" else rng.uniform(0, 0.7)) + rng.normal(0, 0.04 * distance, 3)
        roll = Pose.from_rotvec((0, 0, rng.normal(0, 0.25)))
        T_table_camera = Pose.look_at(target + distance * outward, target) @ roll
        return Intrinsics(focal, focal, cx, cy, settings.width, settings.height), T_table_camera

    def _prop_set(self, index: int) -> Props:
        """Props take longer to make than frames do, so runs of frames share them."""
        run = index // _FRAMES_PER_PROP_SET
        if run not in self._props:
            models = [model for appearances in self._objects.values() for model in appearances]
            self._props = {run: Props(np.random.default_rng([self._seed, 1, run]), models, self._extras)}
        return self._props[run]


def _label(model: ObjectModel, T_camera_object: Pose, visible_pixels: float, intrinsics: Intrinsics) -> Label:
    if visible_pixels == 0:
        return Label(model.name, T_camera_object, 0.0)
    mesh = model.simplified(ROUGH_FACES)
    window = Window.around(mesh, [T_camera_object], intrinsics, overhang=1)
    silhouette = np.count_nonzero(window.render(mesh, T_camera_object, intrinsics))
    return Label(model.name, T_camera_object, float(visible_pixels / max(silhouette, visible_pixels)))


def _photographed(rendering: Rendering, rng: np.random.Generator) -> np.ndarray:
    """Darken the creases in half the frames, as ambient occlusion would, and soften the edges, as a lens does."""
    color = rendering.color
    if rng.random() < 0.5:
        coarse, reach = np.ascontiguousarray(rendering.depth[::2, ::2]), np.ones((int(rng.integers(3, 9)) | 1,) * 2)
        sunken = np.clip((coarse - cv2.blur(coarse, reach.shape)) / 0.005, 0, 1)
        # What is far behind an edge is not shaded by it; a halo there would give outlines away.
        sunken *= np.clip(2 - (coarse - cv2.erode(coarse, reach)) / 0.025, 0, 1)
        light = cv2.resize(np.asarray(255 - rng.uniform(0, 150) * sunken, np.uint8), color.shape[1::-1])
        color = cv2.multiply(color, cv2.merge([light] * 3), scale=1 / 255)
    # A lens mixes light, not grey levels, so bright things spread a little.
    light = cv2.GaussianBlur(cv2.multiply(color, color, dtype=cv2.CV_32F), (5, 5), rng.uniform(0.45, 0.9))
    return cv2.convertScaleAbs(cv2.sqrt(light))
