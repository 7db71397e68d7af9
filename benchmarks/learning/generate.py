"""`graspgym generate`: synthetic frames as a BOP dataset, a scene folder at a time."""

import json
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from ...assets.bop import scene_folder, write_models, write_scene, write_targets
from ...assets.objects import Catalogue
from ...core.errors import GraspGymError, InputError
from ...core.files import atomic_folder, write_atomically
from ...envs.synthetic import FrameGenerator, SceneSettings
from ..pool import Lost, run_jobs
from ..progress import track
from .sources import other_ycb_objects

FORMAT_VERSION = 1
MAX_FRAMES = 10_000_000
FRAMES_PER_SCENE = 25


@dataclass(frozen=True)
class _Scene:
    number: int
    frames: range


def generate(
    objects: Catalogue,
    frames: int,
    out: Path,
    settings: SceneSettings,
    seed: int = 0,
    split: str = "train_pbr",
    workers: int | None = None,
    ray: str | None = None,
) -> int:
    """Write the scenes that `out` lacks, and return how many frames that took."""
    if not 1 <= frames <= MAX_FRAMES:
        raise InputError(f"--frames must be from 1 to {MAX_FRAMES:,}; got {frames}.")
    if not split.replace("_", "").isalnum():
        raise InputError(f"A split's name has letters, digits and underscores only; got {split!r}.")
    _claim(out, split, objects, {"frames": frames, "seed": seed, "settings": asdict(settings)})
    write_models(out, objects)
    starts = enumerate(range(0, frames, FRAMES_PER_SCENE))
    scenes = [_Scene(number, range(start, min(start + FRAMES_PER_SCENE, frames))) for number, start in starts]
    missing = [scene for scene in scenes if not scene_folder(out, split, scene.number).exists()]
    results = run_jobs(partial(_SceneMaker, objects, settings, seed), missing, workers, ray=ray)
    for scene, files in zip(missing, track(results, "Generating scenes", total=len(missing)), strict=True):
        if isinstance(files, Lost):
            raise GraspGymError(f"A worker was lost: {files.reason}. Run the same command again to go on.")
        with atomic_folder(scene_folder(out, split, scene.number)) as folder:
            for name, content in files.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content)
    if not split.startswith("train"):
        write_targets(out, split)
    return sum(len(scene.frames) for scene in missing)


def _claim(out: Path, split: str, objects: Catalogue, recipe: dict[str, object]) -> None:
    """Record how the split is made, and refuse to mix it with anything else."""
    path, meshes = out / "generated.json", {name: model.mesh.digest for name, model in objects.items()}
    record = {"format_version": FORMAT_VERSION, "meshes": meshes, "splits": {}}
    if path.exists():
        try:
            record |= json.loads(path.read_bytes())
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
    elif out.exists() and any(not entry.name.startswith(".") for entry in out.iterdir()):
        raise InputError(f"{out} holds other files. Give --out a new folder.")
    if record["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} is of a newer format. Upgrade graspgym.")
    recipe = json.loads(json.dumps(recipe))
    if list(record["meshes"].items()) != list(meshes.items()) or record["splits"].setdefault(split, recipe) != recipe:
        raise InputError(f"{out} was generated with other objects or settings (see {path.name}). Use a new folder.")
    write_atomically(path, json.dumps(record, indent=1))


class _SceneMaker:
    """Returns a scene's files as bytes, since a cluster's workers share no disk with the caller."""

    def __init__(self, objects: Catalogue, settings: SceneSettings, seed: int) -> None:
        extras = other_ycb_objects(objects) if settings.style == "random" and settings.max_distractors else ()
        self._objects = objects
        self._generator = FrameGenerator({name: [model] for name, model in objects.items()}, settings, seed, extras)

    def __call__(self, scene: _Scene) -> dict[str, bytes]:
        with TemporaryDirectory() as scratch:
            folder = Path(scratch, "scene")
            write_scene(folder, map(self._generator, scene.frames), self._objects, jpeg=True)
            return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}
