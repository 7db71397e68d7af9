"""Keeping a camera's frames as a BOP dataset."""

import json
from collections.abc import Mapping
from pathlib import Path

from ..assets.bop import scene_folder, write_models, write_scene
from ..assets.bop.models import object_ids
from ..assets.bop.records import TARGETS_FILE
from ..assets.objects import Catalogue
from ..core.files import write_atomically
from ..core.frame import Frame


class FrameLog:
    """Each frame is a scene of its own, so that it is safe on disk at once. An earlier log is continued."""

    def __init__(self, root: Path, objects: Catalogue) -> None:
        self.wanted: Mapping[str, int] = {}
        """What `graspgym estimate` will look for in the next frames."""
        self._root, self._objects = root, objects
        self._scenes = max((int(path.name) + 1 for path in root.glob("test/" + "[0-9]" * 6)), default=0)
        targets = root / TARGETS_FILE
        self._targets = json.loads(targets.read_text()) if targets.exists() else []

    def add(self, frame: Frame) -> Path:
        if self._objects and not (self._root / "models" / "models_info.json").exists():
            write_models(self._root, self._objects)
        write_scene(folder := scene_folder(self._root, "test", self._scenes), [frame])
        ids, place = object_ids(self._objects), {"scene_id": self._scenes, "im_id": 0}
        self._targets += [place | {"obj_id": ids[name], "inst_count": n} for name, n in self.wanted.items() if n]
        write_atomically(self._root / TARGETS_FILE, json.dumps(self._targets))
        self._scenes += 1
        return folder
