"""A GraspNet-1Billion folder as published: `scenes/` and `models/`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.camera import Intrinsics
from ...core.errors import InputError, unknown_name
from ...core.frame import Frame, Label
from ...core.pose import Pose
from ..images import read_color, read_depth
from ..mesh_files import read_mesh
from ..objects import ObjectModel
from ..xml_files import numbers, read_xml
from ..ycb import YCB
from .arrays import read_array
from .objects import CAMERAS, YCB_BY_ID, model_name

MAX_OBJECTS = 100


@dataclass(frozen=True, eq=False)
class View:
    """Where one photograph's camera and objects were."""

    object_ids: tuple[int, ...]
    labels: tuple[Label, ...]
    intrinsics: Intrinsics
    T_table_camera: Pose
    """The table's top is z = 0, with z up."""


class GraspNet:
    def __init__(self, root: Path, camera: str = "kinect") -> None:
        if camera not in CAMERAS:
            raise unknown_name("GraspNet camera", camera, CAMERAS)
        self.root, self.camera = root, camera
        self.scenes = sorted(int(path.name[6:]) for path in root.glob("scenes/scene_" + "[0-9]" * 4))
        if not self.scenes:
            raise InputError(f"Missing GraspNet scenes: expected folders such as {root / 'scenes' / 'scene_0100'}.")
        self._models: dict[int, ObjectModel] = {}

    def views(self, scene: int) -> list[int]:
        folder = self._folder(scene) / "annotations"
        if not (views := sorted(int(path.stem) for path in folder.glob("[0-9]" * 4 + ".xml"))):
            raise InputError(f"Missing the annotations of scene {scene}: expected {folder / '0000.xml'} and its like.")
        return views

    def view(self, scene: int, view: int) -> View:
        folder = self._folder(scene)
        object_ids, labels = _read_annotations(folder / "annotations" / f"{view:04}.xml")
        return View(object_ids, labels, self._intrinsics(scene), _camera_pose(folder, view))

    def frame(self, scene: int, view: int) -> Frame:
        color, depth = (self._folder(scene) / kind / f"{view:04}.png" for kind in ("rgb", "depth"))
        return Frame.from_arrays(read_color(color), read_depth(depth, 0.001), self._intrinsics(scene).matrix)

    def model(self, object_id: int) -> ObjectModel:
        if object_id not in self._models:
            self._models[object_id] = read_model(self.root, object_id)
        return self._models[object_id]

    def _intrinsics(self, scene: int) -> Intrinsics:
        matrix = _read_matrices(self._folder(scene) / "camK.npy", "the camera matrix", 3)[0]
        return Intrinsics.from_matrix(matrix, CAMERAS[self.camera].width, CAMERAS[self.camera].height)

    def _folder(self, scene: int) -> Path:
        folder = self.root / "scenes" / f"scene_{scene:04}" / self.camera
        if not folder.is_dir():
            raise InputError(f"Missing the {self.camera} camera of scene {scene}: expected at {folder}.")
        return folder


def model_file(root: Path, object_id: int) -> Path:
    folder = root / "models" / f"{object_id:03}"
    for name in ("textured.obj", "nontextured.ply"):
        if (folder / name).is_file():
            return folder / name
    raise InputError(f"Missing GraspNet's model {object_id}: expected textured.obj or nontextured.ply in {folder}.")


def read_model(root: Path, object_id: int) -> ObjectModel:
    """One of GraspNet's own models. A YCB scan never stands in, since its frame is another."""
    mass = YCB[YCB_BY_ID[object_id]]["mass"] if object_id in YCB_BY_ID else None
    return ObjectModel(model_name(object_id), read_mesh(model_file(root, object_id)), "GraspNet model", mass)


def read_example(folder: Path) -> tuple[Frame, tuple[Label, ...]]:
    """A single frame as graspnet-baseline's demo keeps it: `color.png`, `depth.png` and `meta.mat`."""
    from scipy.io import loadmat

    if not (path := folder / "meta.mat").is_file():
        raise InputError(f"Missing the frame's camera and poses: expected at {path}.")
    try:
        meta = loadmat(path)
        camera_matrix, metres_per_unit = meta["intrinsic_matrix"], 1 / meta["factor_depth"].item()
        poses = zip(meta["cls_indexes"].ravel() - 1, np.moveaxis(np.atleast_3d(meta["poses"]), -1, 0), strict=True)
        labels = tuple(Label(model_name(int(object_id)), Pose.from_rounded(pose)) for object_id, pose in poses)
    except Exception as error:  # On a damaged file, SciPy raises whatever its parser trips over.
        raise InputError(f"{path} is damaged, or is not GraspNet's meta.mat: {error!r}.") from error
    depth = read_depth(folder / "depth.png", metres_per_unit)
    return Frame.from_arrays(read_color(folder / "color.png"), depth, camera_matrix), labels


def _read_annotations(path: Path) -> tuple[tuple[int, ...], tuple[Label, ...]]:
    nodes = read_xml(path, "the view's object poses").findall("obj")
    if not 0 < len(nodes) <= MAX_OBJECTS:
        raise InputError(f"{path} should list from 1 to {MAX_OBJECTS} <obj> elements; it has {len(nodes)}.")
    object_ids, labels = [], []
    for place, node in enumerate(nodes, start=1):
        (object_id,), position, wxyz = (
            numbers(node.findtext(tag, "").split(), count, f"{path}, object {place}, <{tag}>")
            for tag, count in (("obj_id", 1), ("pos_in_world", 3), ("ori_in_world", 4))
        )
        if abs(np.linalg.norm(wxyz) - 1) > 0.05:
            raise InputError(f"{path}, object {place}: <ori_in_world> is not a unit quaternion.")
        object_ids.append(int(object_id))
        # Despite the tags' names, the pose is in this view's camera frame.
        labels.append(Label(model_name(int(object_id)), Pose.from_quaternion_xyzw(np.roll(wxyz, -1), position)))
    return tuple(object_ids), tuple(labels)


def _camera_pose(folder: Path, view: int) -> Pose:
    T_table_first = _read_matrices(folder / "cam0_wrt_table.npy", "the first camera's pose over the table", 4)[0]
    T_first_views = _read_matrices(folder / "camera_poses.npy", "the camera's poses", 4)
    if view >= len(T_first_views):
        raise InputError(f"{folder / 'camera_poses.npy'} has {len(T_first_views)} poses, so none for view {view}.")
    T_table_camera = Pose.from_rounded(T_table_first @ T_first_views[view])
    # The camera is above the table, whichever way the file's z points.
    return T_table_camera if T_table_camera.translation[2] > 0 else Pose.from_rotvec((np.pi, 0, 0)) @ T_table_camera


def _read_matrices(path: Path, what: str, side: int) -> np.ndarray:
    values = read_array(path, what)
    if values.shape[-2:] != (side, side) or not values.size or not np.isfinite(values).all():
        raise InputError(f"{path} should hold {what}, finite and {side}×{side}; its shape is {values.shape}.")
    return values.reshape(-1, side, side)
