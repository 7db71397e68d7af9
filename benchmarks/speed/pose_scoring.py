"""`graspgym score` on LM-O's 100 frames, and on ten copies of them."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...assets.bop import BopDataset, ImageId, ImageResult, read_results, scene_folder, write_results
from ...assets.bop.records import TARGETS_FILE
from ...assets.folders import data_folder
from .cases import Comparison, Timing, time_call
from .processes import GRASPGYM


def comparisons(quick: bool) -> Iterator[Comparison]:
    dataset, results = BopDataset("lmo"), data_folder() / "bop" / "results" / "megapose_lmo-test.csv"
    for copies in (1,) if quick else (1, 10):
        with TemporaryDirectory() as folder:
            command = [*GRASPGYM, "score", folder, _repeat(dataset, results, copies, Path(folder))]
            seconds = time_call(lambda command=command: subprocess.run(command, capture_output=True, check=True), 3)
        yield Comparison(f"score, {copies * len(dataset.targets):,} frames", Timing("CLI", seconds), limit=3 * copies)


def _repeat(dataset: BopDataset, results: Path, copies: int, root: Path) -> Path:
    """Make `root` a dataset whose scenes are all the original's one scene; returns its results file."""
    estimates, targets = read_results(results, dataset), json.loads((dataset.root / TARGETS_FILE).read_bytes())
    for models in dataset.root.glob("models*"):
        (root / models.name).symlink_to(models)
    (root / "test").mkdir()
    for scene in range(copies):
        scene_folder(root, "test", scene).symlink_to(scene_folder(dataset.root, "test", dataset.images[0].scene))
    (root / TARGETS_FILE).write_text(json.dumps([one | {"scene_id": i} for i in range(copies) for one in targets]))
    repeated = {
        ImageId(i, image.image): ImageResult(found) for i in range(copies) for image, found in estimates.items()
    }
    write_results(root / "results.csv", dataset, repeated)
    return root / "results.csv"
