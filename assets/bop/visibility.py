"""What the labelled objects' geometry says about an image: what shows, and whether depth is in the right units."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...core.camera import Intrinsics
from ...core.errors import InputError
from ...core.frame import Label
from ...core.render.window import Window
from ..objects import SILHOUETTE_FACES, Catalogue

OCCLUSION_TOLERANCE = 0.015
"""BOP's δ: a surface counts as visible up to this far behind the measured depth."""


def render_visibility(
    labels: Sequence[Label], objects: Catalogue, intrinsics: Intrinsics, depth: np.ndarray | None
) -> tuple[tuple[Label, ...], np.ndarray]:
    """The labels with their visible fractions, and the instance image, hidden by each other and by `depth`."""
    shape = intrinsics.height, intrinsics.width
    nearest = np.full(shape, np.inf) if depth is None else np.where(depth > 0, depth + OCCLUSION_TOLERANCE, np.inf)
    instances, areas = np.zeros(shape, np.uint8), []
    for number, label in enumerate(labels, 1):
        mesh = objects[label.name].simplified(SILHOUETTE_FACES)
        window = Window.around(mesh, [label.T_camera_object], intrinsics, overhang=1)
        patch = window.render(mesh, label.T_camera_object, intrinsics)
        alone = window.paste(patch, shape)
        shows = (alone > 0) & (alone < nearest)
        instances[shows], nearest[shows] = number, alone[shows]
        areas.append(max(np.count_nonzero(patch), 1))
    fractions = np.bincount(instances.ravel(), minlength=len(labels) + 1)[1:] / areas
    return tuple(replace(x, visible_fraction=float(f)) for x, f in zip(labels, fractions, strict=True)), instances


def check_depth_units(depth: np.ndarray, intrinsics: Intrinsics, diameters: Sequence[float], path: Path) -> None:
    """Refuse depth at which a typical object would be a speck, or would overfill the image."""
    readings = depth[::4, ::4][depth[::4, ::4] > 0]
    if not len(readings) or not diameters:
        return
    near, far = np.percentile(readings, [2, 60])
    # The share of the image's width that it covers at 1 m. Outside a depth camera's usual range, less is allowed.
    span = intrinsics.fx * np.median(diameters) / intrinsics.width
    too_far = span / near < (1 / 12 if near > 3 else 1 / 36)
    too_near = span / far > (0.6 if far < 0.2 else 1.3)
    if too_far or too_near:
        raise InputError(
            f"Depth in {path} is about {np.median(readings):.3g} m, which doesn't fit meshes {min(diameters):.3g} to "
            f"{max(diameters):.3g} m across. Check the units: pixel × depth_scale, and the meshes, must be in mm."
        )
