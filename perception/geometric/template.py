"""An object, prepared once for all frames and kept on disk."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ...assets.cache import cached_arrays
from ...assets.objects import ObjectModel
from ...assets.resting import resting_poses
from ...assets.symmetry import symmetries_of
from ...core.camera import Intrinsics
from ...core.cloud import farthest_first
from ...core.mesh import Mesh
from ...core.pose import Pose
from ...core.render.scene import NEAR
from ...core.render.window import Window
from .color import palette
from .lookalikes import distinct_anchors, find_lookalikes
from .pairs import PairTable, build_pair_table
from .vectors import Rigid, inner, unrotate
from .views import build_views, sample_surface, view_index

_VERSION = 1
_VIEW_FACES = 3000
_PARTNERS = 700


class Shape(NamedTuple):
    """What the kernels read. Its frame is the mesh's, moved to the middle of the bounding box."""

    surface: np.ndarray
    """(n, 9) points, normals and tones."""
    visible: np.ndarray
    outlines: np.ndarray
    areas: np.ndarray
    corners: np.ndarray
    """Points of the convex hull."""
    stances: np.ndarray
    """The upward direction in each resting pose."""
    diameter: float
    colored: bool


@inner
def facing_view(pose: Rigid) -> int:
    x, y, z = unrotate(pose, pose[3])
    return view_index((-x, -y, -z))


@dataclass(frozen=True, eq=False)
class Template:
    name: str
    shape: Shape
    pairs: PairTable
    mesh: Mesh
    """Coarse and centred."""
    T_shape_object: Pose
    lookalikes: np.ndarray
    """(n, 4, 4) motions after which most of the shape is where it was."""
    stance_shares: np.ndarray

    def window(self, poses: np.ndarray, camera: Intrinsics, margin: int = 2) -> Window:
        """The part of the image that holds the shape at all the poses (n, 4, 4)."""
        corners = (self.shape.corners @ poses[:, :3, :3].transpose(0, 2, 1) + poses[:, None, :3, 3]).reshape(-1, 3)
        pixels = camera.project(np.maximum(corners, (-np.inf, -np.inf, NEAR)))
        box = np.clip([pixels.min(axis=0) - margin, pixels.max(axis=0) + margin + 1], 0, (camera.width, camera.height))
        return Window(*box.astype(int).ravel().tolist())

    @cached_property
    def palette(self) -> np.ndarray:
        return palette(self.shape.surface[:, 6:])

    @cached_property
    def brightness_range(self) -> np.ndarray:
        return np.quantile(self.shape.surface[:, 8], (0.05, 0.95))

    @cached_property
    def likely_stances(self) -> list[tuple[Pose, float]]:
        """`T_plane_shape` of the commonest resting poses, with shares that sum to 1."""
        shares, corners = np.sqrt(self.stance_shares[:8]), self.shape.corners
        return [
            (Pose.from_translation((0, 0, -(corners @ up).min())) @ Pose.aligning(up, (0, 0, 1)), share)
            for up, share in zip(self.shape.stances, shares / shares.sum(), strict=False)
        ]

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.shape.surface[:, :3])


def load_template(name: str, model: ObjectModel) -> Template:
    stored = cached_arrays("templates", (_VERSION, model.mesh.digest), lambda: _build(model))
    diameter = float(stored["diameter"])
    arrays = (stored[field] for field in Shape._fields[:-2])
    shape = Shape(*arrays, diameter, model.mesh.has_color)  # pyright: ignore[reportCallIssue]
    pairs = PairTable(stored["anchors"], stored["starts"], stored["entries"], diameter)
    mesh, T_shape_object = Mesh(stored["vertices"], stored["faces"]), Pose.from_translation(-model.mesh.center)
    return Template(name, shape, pairs, mesh, T_shape_object, stored["lookalikes"], stored["stance_shares"])


def _build(model: ObjectModel) -> dict[str, np.ndarray]:
    centring = Pose.from_translation(-model.mesh.center)
    coarse = model.simplified(_VIEW_FACES).transformed(centring)
    surface = sample_surface(model.mesh.transformed(centring))
    # Given symmetries may leave out those that only the print breaks, and depth can't see print.
    symmetries = symmetries_of(replace(model, symmetries=None))
    turns = 12 if len(symmetries.discrete) > 24 else 36
    equivalents = centring.matrix @ symmetries.matrices(turns) @ centring.inverse().matrix
    anchors = distinct_anchors(surface, equivalents, coarse.diameter)
    directions = np.random.default_rng(0).normal(size=(400, 3))
    rests = resting_poses(model)
    return {
        "surface": surface,
        "vertices": coarse.vertices,
        "faces": coarse.faces,
        "diameter": np.array(coarse.diameter),
        "corners": _spread(coarse.vertices[np.unique((directions @ coarse.vertices.T).argmax(axis=1))], 64),
        "stances": np.array([rest.T_table_object.rotation[2] for rest in rests]),
        "stance_shares": np.array([rest.probability for rest in rests]),
        "lookalikes": find_lookalikes(surface, equivalents, coarse.diameter),
        **build_views(coarse, surface),
        **build_pair_table(anchors, surface[:_PARTNERS], coarse.diameter),
    }


def _spread(points: np.ndarray, count: int) -> np.ndarray:
    return points[farthest_first(points, min(count, len(points)))]
