"""Writing scenes and targets of a BOP dataset."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from ...core.errors import InputError
from ...core.files import atomic_folder, write_atomically
from ...core.frame import Frame, Label, LabelledFrame
from ...core.pose import Pose
from ...core.render.window import Window
from ..images import encode_image
from ..objects import SILHOUETTE_FACES, Catalogue
from .dataset import BopDataset
from .models import object_ids
from .records import MIN_VISIBLE, MM, TARGETS_FILE

_FINEST_DEPTH_MM = 0.1


def write_scene(
    folder: Path, frames: Iterable[LabelledFrame | Frame], objects: Catalogue | None = None, jpeg: bool = False
) -> None:
    """Write a scene whose folder appears only once it is complete. Labelled frames need their `objects`."""
    if folder.exists():
        raise InputError(f"The scene {folder} already exists.")
    with atomic_folder(folder) as partial:
        files: dict[str, dict[int, Any]] = {"scene_camera": {}}
        for image, item in enumerate(frames):
            frame = item.frame if isinstance(item, LabelledFrame) else item
            files["scene_camera"][image] = _write_frame(partial, image, frame, jpeg)
            if isinstance(item, LabelledFrame):
                files.setdefault("scene_gt", {})[image] = [_truth(label, objects or {}) for label in item.labels]
                files.setdefault("scene_gt_info", {})[image] = _write_masks(partial, image, item, objects or {})
        for name, content in files.items():
            (partial / f"{name}.json").write_text(json.dumps(content))


def write_targets(root: Path, split: str = "test") -> None:
    """List the split's instances that are at least a tenth visible as the dataset's targets."""
    dataset, targets = BopDataset(root, split), []
    for image in dataset.images:
        names = [label.name for label in dataset.labels(image) if label.visible_fraction >= MIN_VISIBLE]
        place = {"scene_id": image.scene, "im_id": image.image}
        targets += [place | {"obj_id": dataset.ids[x], "inst_count": names.count(x)} for x in dict.fromkeys(names)]
    write_atomically(root / TARGETS_FILE, json.dumps(targets))


def _save(path: Path, array: np.ndarray) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(encode_image(array, path.suffix))


def _write_frame(folder: Path, image: int, frame: Frame, jpeg: bool) -> dict[str, Any]:
    _save(folder / "rgb" / f"{image:06d}.{'jpg' if jpeg else 'png'}", frame.color)
    camera: dict[str, Any] = {"cam_K": frame.intrinsics.matrix.ravel().tolist()}
    if frame.depth is not None:
        steps = max(1, int(np.ceil(frame.depth.max() / (65535 * _FINEST_DEPTH_MM * MM))))
        camera["depth_scale"] = round(steps * _FINEST_DEPTH_MM, 6)
        _save(folder / "depth" / f"{image:06d}.png", np.rint(frame.depth / (camera["depth_scale"] * MM)).astype("u2"))
    if frame.T_cell_camera is not None:
        camera["cam_R_w2c"], camera["cam_t_w2c"] = _flat(frame.T_cell_camera.inverse())
    return camera


def _flat(pose: Pose) -> tuple[list[float], list[float]]:
    return pose.rotation.ravel().tolist(), (pose.translation / MM).tolist()


def _truth(label: Label, objects: Catalogue) -> dict[str, Any]:
    rotation, translation = _flat(label.T_camera_object)
    return {"obj_id": object_ids(objects)[label.name], "cam_R_m2c": rotation, "cam_t_m2c": translation}


def _write_masks(folder: Path, image: int, item: LabelledFrame, objects: Catalogue) -> list[dict[str, Any]]:
    infos, intrinsics = [], item.frame.intrinsics
    for index, label in enumerate(item.labels):
        mesh = objects[label.name].simplified(SILHOUETTE_FACES)
        window = Window.around(mesh, [label.T_camera_object], intrinsics, overhang=1)
        patch = (window.render(mesh, label.T_camera_object, intrinsics) > 0).astype(np.uint8) * np.uint8(255)
        visible = (item.instances == index + 1).view(np.uint8) * np.uint8(255)
        inside = window.paste(patch, visible.shape)
        # The silhouette comes from a simplified mesh, so it may miss a few visible pixels.
        whole = inside | visible
        _save(folder / "mask" / f"{image:06d}_{index:06d}.png", whole)
        _save(folder / "mask_visib" / f"{image:06d}_{index:06d}.png", visible)
        count_all = np.count_nonzero(patch) - np.count_nonzero(inside) + np.count_nonzero(whole)
        count_visible, depth = np.count_nonzero(visible), item.frame.depth
        infos.append(
            {
                "bbox_obj": _box(patch, window.left, window.top) if count_visible else [-1] * 4,
                "bbox_visib": _box(visible),
                "px_count_all": int(count_all),
                "px_count_valid": int(np.count_nonzero(whole if depth is None else depth[whole > 0])),
                "px_count_visib": int(count_visible),
                "visib_fract": float(count_visible / max(count_all, 1)),
            }
        )
    return infos


def _box(mask: np.ndarray, left: int = 0, top: int = 0) -> list[int]:
    """BOP's box: the width is the last column less the first."""
    if not mask.any():
        return [-1] * 4
    x, y, width, height = cv2.boundingRect(mask)
    return [x + left, y + top, width - 1, height - 1]
