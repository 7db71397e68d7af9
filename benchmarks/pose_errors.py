"""The errors between two poses of an object, as the BOP challenge defines them. Lengths are in metres."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..assets.bop.visibility import OCCLUSION_TOLERANCE
from ..assets.objects import SILHOUETTE_FACES, ObjectModel
from ..assets.symmetry import symmetries_of
from ..core.camera import Intrinsics
from ..core.mesh import Mesh
from ..core.pose import Pose
from ..core.render.window import Window
from ..core.symmetry import Symmetries

_PROBES = 48


class PoseErrors:
    def __init__(self, mesh: Mesh, symmetries: Symmetries, diameter: float) -> None:
        self.mesh, self.diameter, self.symmetric = mesh, diameter, bool(symmetries)
        self._symmetries = symmetries.matrices()

    @staticmethod
    def of(model: ObjectModel) -> PoseErrors:
        """Errors on a simplified mesh, with symmetries detected if none are given."""
        mesh = model.simplified(SILHOUETTE_FACES)
        return PoseErrors(mesh, symmetries_of(model), mesh.diameter)

    def add(self, estimate: Pose, truth: Pose) -> float:
        """The mean distance between the two places of each vertex."""
        return float(
            np.linalg.norm(estimate.apply(self.mesh.vertices) - truth.apply(self.mesh.vertices), axis=1).mean()
        )

    def adds(self, estimate: Pose, truth: Pose) -> float:
        """The mean distance from each vertex at the truth to the nearest at the estimate."""
        return float(np.mean(self._tree.query((estimate.inverse() @ truth).apply(self.mesh.vertices))[0]))

    def add_s(self, estimate: Pose, truth: Pose) -> float:
        """ADD(-S): ADD-S for a symmetric object, else ADD."""
        return self.adds(estimate, truth) if self.symmetric else self.add(estimate, truth)

    def mssd(self, estimate: Pose, truth: Pose) -> float:
        """The largest distance between the two places of a vertex, at the symmetry that makes it least."""
        return self._least_over_symmetries(estimate, truth, lambda points: points)[0]

    def mspd(self, estimate: Pose, truth: Pose, intrinsics: Intrinsics) -> float:
        """MSSD between projections, in the pixels of an image 640 wide."""
        matrix = intrinsics.matrix[:2] * 640 / intrinsics.width
        with np.errstate(divide="ignore", invalid="ignore"):
            return self._least_over_symmetries(estimate, truth, lambda points: matrix @ points / points[..., 2:, :])[0]

    def offset(self, estimate: Pose, truth: Pose) -> tuple[float, float]:
        """How far the mesh's centre is off, and by what angle it is turned, at the nearest symmetry."""
        nearest = truth @ Pose(self._symmetries[self._least_over_symmetries(estimate, truth, lambda x: x)[1]])
        shift = np.linalg.norm(estimate.apply(self.mesh.center) - nearest.apply(self.mesh.center))
        return float(shift), estimate.angle_to(nearest)

    def vsd(
        self,
        estimate: Pose,
        truth: Pose,
        depth: np.ndarray,
        intrinsics: Intrinsics,
        tolerances: np.ndarray,
        delta: float = OCCLUSION_TOLERANCE,
    ) -> np.ndarray:
        """The visible surface discrepancy for each tolerance τ, given in diameters."""
        window = Window.around(self.mesh, [estimate, truth], intrinsics)
        rows, columns = np.ogrid[window.pixels]
        stretch = np.sqrt(
            1 + ((columns - intrinsics.cx) / intrinsics.fx) ** 2 + ((rows - intrinsics.cy) / intrinsics.fy) ** 2
        )
        measured = depth[window.pixels] * stretch
        estimated, true = (window.render(self.mesh, pose, intrinsics) * stretch for pose in (estimate, truth))
        true_shows = (true > 0) & ((true - measured <= delta) | (measured == 0))
        estimate_shows = (estimated > 0) & ((estimated - measured <= delta) | (measured == 0) | true_shows)
        gaps = np.abs(estimated - true)[true_shows & estimate_shows] / self.diameter
        return 1 - (gaps < tolerances[:, None]).sum(axis=1) / max(np.count_nonzero(true_shows | estimate_shows), 1)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.mesh.vertices)

    @cached_property
    def _columns(self) -> np.ndarray:
        return np.vstack([self.mesh.vertices.T, np.ones(len(self.mesh.vertices))])

    @cached_property
    def _probes(self) -> np.ndarray:
        """Vertices that stick out, where the largest distance is likely to be."""
        directions = np.random.default_rng(0).normal(size=(_PROBES, 3))
        return self._columns[:, (directions @ self._columns[:3]).argmax(axis=1)]

    def _least_over_symmetries(
        self, estimate: Pose, truth: Pose, view: Callable[[np.ndarray], np.ndarray]
    ) -> tuple[float, int]:
        """Exact: a few vertices give a lower bound, and only symmetries that could win are measured on all."""

        def largest(gaps: np.ndarray) -> np.ndarray:
            return np.sqrt(np.einsum("...dn,...dn->...n", gaps, gaps).max(axis=-1))

        copies = truth.matrix[:3] @ self._symmetries
        bounds = largest(view(copies @ self._probes) - view(estimate.matrix[:3] @ self._probes))
        estimated, least, best = view(estimate.matrix[:3] @ self._columns), np.inf, 0
        for index in np.argsort(bounds):
            if not bounds[index] < least:
                break
            if (error := float(largest(view(copies[index] @ self._columns) - estimated))) < least:
                least, best = error, int(index)
        return least, best
