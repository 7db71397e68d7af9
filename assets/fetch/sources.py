"""Where each dataset is published, and where its files belong in the data folder."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath

from ...core.errors import InputError, unknown_name
from ..ycb import YCB

_YCB = "https://ycb-benchmarks.s3.amazonaws.com/data/google"
_BOP = "https://huggingface.co/datasets/bop-benchmark"
_GRASPA = "https://github.com/hsp-iit/GRASPA-benchmark/archive/ec7cbe4c3f3c.zip"
_BOP_SPLITS = {"lm": "test_bop19", "lmo": "test_bop19", "ycbv": "test_bop19", "hb": "val_primesense"}
_GRASPA_FOLDERS = {
    "data/scenes/grasping/3D_scenes": "graspa/layouts",
    "data/scenes/reachability": "graspa/poses",
    "data/scenes/camera_calibration": "graspa/poses",
    "data/objects/YCB/chips_can": "ycb/001_chips_can",
}
# YCB's Google scanner could not capture the chips can, so its mesh comes with GRASPA.
_SCANNED = [name for name in YCB if name != "001_chips_can"]

DATASETS = ("ycb", "graspa", *_BOP_SPLITS)


@dataclass(frozen=True)
class Archive:
    url: str
    place: Callable[[PurePosixPath], PurePosixPath | None]
    """From a member's name to its path in the data folder; None leaves it out."""
    expected: str
    """A pattern, in the data folder, that the right archive's files match."""

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def archives_of(dataset: str) -> list[Archive]:
    """`dataset` is one of `DATASETS`, or one YCB object's name."""
    if dataset == "ycb":
        return [_ycb_scan(name) for name in _SCANNED]
    if dataset == "graspa":
        return [Archive(_GRASPA, _in_graspa, "graspa/layouts/layout_0.xml")]
    if dataset in _BOP_SPLITS:
        split = _BOP_SPLITS[dataset]
        parts = {"base": "camera*.json", "models": "models*/*.ply", split: "*/*/scene_camera.json"}
        place = partial(_inside, PurePosixPath("bop", dataset))
        return [
            Archive(f"{_BOP}/{dataset}/resolve/main/{dataset}_{part}.zip", place, f"bop/{dataset}/{expected}")
            for part, expected in parts.items()
        ]
    if scans := [_ycb_scan(name) for name in _SCANNED if dataset in (name, name.partition("_")[2])]:
        return scans
    if dataset == "graspnet":
        raise InputError(
            "GraspNet is given out under its own terms, at https://graspnet.net/datasets.html. "
            "Unpack its scenes/ and models/ into graspnet/ in the data folder."
        )
    raise unknown_name("dataset", dataset, [*DATASETS, *_SCANNED])


def _ycb_scan(name: str) -> Archive:
    place = partial(_inside, PurePosixPath("ycb", name))
    return Archive(f"{_YCB}/{name}_google_16k.tgz", place, f"ycb/{name}/google_16k/textured.obj")


def _inside(folder: PurePosixPath, member: PurePosixPath) -> PurePosixPath:
    """Some archives hold the folder itself, and others its content."""
    return (folder.parent if member.parts[0] == folder.name else folder) / member


def _in_graspa(member: PurePosixPath) -> PurePosixPath | None:
    folder = _GRASPA_FOLDERS.get("/".join(member.parts[1:-1]))
    return None if folder is None else PurePosixPath(folder, member.name)
