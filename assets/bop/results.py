"""BOP's results CSV: one estimate a line."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.files import write_atomically
from ...core.frame import PoseEstimate
from .dataset import BopDataset
from .records import MM, ImageId, pose_from_bop

COLUMNS = ("scene_id", "im_id", "obj_id", "score", "R", "t", "time")
MAX_RESULTS_BYTES = 500_000_000
_SIZES = {"scene_id": 1, "im_id": 1, "obj_id": 1, "score": 1, "r": 9, "t": 3, "time": 1}
_ROTATION_TOLERANCE = 0.02


class ImageResult(NamedTuple):
    estimates: Sequence[PoseEstimate]
    seconds: float = -1


def write_results(path: Path, dataset: BopDataset, results: Mapping[ImageId, ImageResult]) -> None:
    lines = [",".join(COLUMNS)]
    for image, (estimates, seconds) in sorted(results.items()):
        for estimate in estimates:
            rotation = " ".join(f"{value:.9f}" for value in estimate.T_camera_object.rotation.ravel())
            translation = " ".join(f"{value:.4f}" for value in estimate.T_camera_object.translation / MM)
            ids = f"{image.scene},{image.image},{dataset.ids[estimate.name]}"
            lines.append(f"{ids},{estimate.score:.6g},{rotation},{translation},{seconds:.4f}")
    write_atomically(path, "\n".join(lines) + "\n")


def read_results(path: Path, dataset: BopDataset) -> dict[ImageId, list[PoseEstimate]]:
    """Each image's estimates in file order. Objects that the dataset lacks can't be targets, and are left out."""
    return {image: list(result.estimates) for image, result in read_timed_results(path, dataset).items()}


def read_timed_results(path: Path, dataset: BopDataset) -> dict[ImageId, ImageResult]:
    names = {number: name for name, number in dataset.ids.items()}
    estimates: dict[ImageId, list[PoseEstimate]] = {}
    seconds: dict[ImageId, float] = {}
    for row in _rows(path):
        image, number = ImageId(int(row["scene_id"][0]), int(row["im_id"][0])), int(row["obj_id"][0])
        if number in names:
            estimate = PoseEstimate(names[number], pose_from_bop(row["r"], row["t"]), row["score"][0])
            estimates.setdefault(image, []).append(estimate)
            seconds[image] = row.get("time", [-1])[0]
    _check_units(path, [estimate for found in estimates.values() for estimate in found], dataset)
    return {image: ImageResult(found, seconds[image]) for image, found in estimates.items()}


def _rows(path: Path) -> Iterator[dict[str, list[float]]]:
    lines = _read_lines(path)
    order, started = list(_SIZES), False
    # A file whose columns are not split by commas may come from a spreadsheet that writes decimal commas.
    delimiter = next((mark for mark in ";\t|" if any(line.count(mark) >= 5 for line in lines[:20])), ",")
    title = None
    for number, line in enumerate(lines, 1):
        try:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
            header = [re.sub(r"[ -]", "_", cell.lower()) for cell in cells]
            if not any(cells) or line.lstrip().startswith("#"):
                continue
            if set(header) >= set(_SIZES) - {"time"}:
                order, started = header, True
            elif not started and not re.fullmatch(r"[\d.]+", cells[0]) and sum(map(bool, cells)) < 3:
                title = title or number
            else:
                started = True
                yield _parse_row(cells, order, decimal_comma=delimiter != ",")
        except (ValueError, csv.Error) as error:
            raise InputError(f"{path}, line {number}: {error}. The columns are {','.join(COLUMNS)}.") from error
    if not started:
        problem = "it is empty" if title is None else f"line {title} is neither a header nor an estimate"
        raise InputError(f"{path} is no BOP results file: {problem}. The columns are {','.join(COLUMNS)}.")


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_RESULTS_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_RESULTS_BYTES // 10**6} MB for a results file.")
        return path.read_text("utf-8-sig").split("\n")
    except OSError as error:
        raise InputError(f"Can't read the results {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error


def _parse_row(cells: list[str], order: list[str], decimal_comma: bool) -> dict[str, list[float]]:
    needed = 1 + max(index for index, name in enumerate(order) if name in _SIZES)
    if len(cells) < needed or any(cells[len(order) :]):
        raise ValueError(f"expected {len(order)} columns, found {len(cells)}")
    row = {
        name: _numbers(name, cell, decimal_comma) for name, cell in zip(order, cells, strict=False) if name in _SIZES
    }
    rotation = np.reshape(row["r"], (3, 3))
    if np.abs(rotation).max() > 2 or np.abs(rotation @ rotation.T - np.eye(3)).max() > _ROTATION_TOLERANCE:
        raise ValueError("R is not a rotation matrix")
    if np.linalg.det(rotation) < 0:
        raise ValueError("R is a reflection, not a rotation matrix")
    return row


def _numbers(name: str, cell: str, decimal_comma: bool) -> list[float]:
    if name == "time" and not cell:
        return [-1]
    label = "R" if name == "r" else name
    try:
        values = [float(word) for word in (cell.replace(",", ".") if decimal_comma else cell).split()]
    except ValueError:
        raise ValueError(f"{label} is not numeric: {cell[:60]!r}") from None
    if len(values) != _SIZES[name]:
        raise ValueError(f"{label} has {len(values)} numbers, not {_SIZES[name]}")
    if not all(abs(value) < 1e30 for value in values):
        raise ValueError(f"{label} is NaN or infinite: {cell[:60]!r}")
    if name.endswith("_id") and not (values[0].is_integer() and values[0] >= 0):
        raise ValueError(f"{label} is not a whole number: {cell[:60]!r}")
    return values


def _check_units(path: Path, estimates: list[PoseEstimate], dataset: BopDataset) -> None:
    """A camera is seldom nearer to an object than its own size, or a hundred times as far."""
    # Some methods write a zero translation for an object that they did not find.
    placed = [one for one in estimates if one.T_camera_object.translation.any()]
    distances = np.array([np.linalg.norm(one.T_camera_object.translation) for one in placed])
    if placed and not 1 < np.median(distances / [dataset.diameters[one.name] for one in placed]) < 100:
        raise InputError(
            f"The translations in {path} are about {np.median(distances) / MM:.3g} long, which doesn't fit the "
            "objects' sizes. Check the units: BOP results are in millimetres, not metres."
        )
