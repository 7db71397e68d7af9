"""Two well-known pipelines as estimators, set up as their own tutorials advise for objects on a table.

Both get the table and everything beyond it removed, and prepare each mesh once, outside the timing.
"""

from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import Any

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...assets.objects import Catalogue
from ...core.cloud import depth_normals, voxel_thin
from ...core.errors import GraspGymError
from ...core.frame import Frame, PoseEstimate
from ...core.planes import support_plane
from ...core.pose import Pose

_VOXEL = 0.005
_ABOVE_TABLE = (0.008, 0.35)
_MAX_RANGE = 1.5
_PPF_STEP = 0.1
"""Of each side of the model's box: about 500 points."""
_PPF_SCENE_STEP = 0.035


def _above_table(frame: Frame) -> np.ndarray:
    """(n, 6) points and normals, one a voxel."""
    assert frame.depth is not None
    points = frame.intrinsics.back_project(frame.depth)[::2, ::2].reshape(-1, 3)
    normals = depth_normals(frame.depth, frame.intrinsics, radius=5)[::2, ::2].reshape(-1, 3)
    kept = normals.any(axis=1) & (points[:, 2] < _MAX_RANGE)
    if (table := support_plane(frame.depth, frame.intrinsics)) is not None:
        kept &= (table.height(points) > _ABOVE_TABLE[0]) & (table.height(points) < _ABOVE_TABLE[1])
    return np.hstack([points, normals])[kept][voxel_thin(points[kept], _VOXEL)]


def _on_surface(objects: Catalogue, name: str) -> np.ndarray:
    samples = objects[name].mesh.sample(30_000, np.random.default_rng(0))
    return np.hstack([samples.points, samples.normals])[voxel_thin(samples.points, _VOXEL)]


class Open3dEstimator:
    """FPFH features, RANSAC and point-to-plane ICP, for each object on each cluster that it could be."""

    def __init__(self, objects: Catalogue) -> None:
        import open3d  # pyright: ignore[reportMissingImports]

        self._objects, self._open3d = objects, open3d
        self._model = cache(lambda name: self._described(self._cloud(_on_surface(objects, name))))
        open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        self._open3d.utility.random.seed(0)
        scene = _above_table(frame)
        labels = np.array(self._cloud(scene).cluster_dbscan(eps=2 * _VOXEL, min_points=5))
        fits = []
        for label in np.flatnonzero(np.bincount(labels[labels >= 0]) >= 40):
            cluster = self._described(self._cloud(scene[labels == label]))
            length = np.linalg.norm(np.ptp(scene[labels == label, :3], axis=0))
            for name in wanted:
                if 0.3 < length / self._objects[name].mesh.diameter < 3:
                    fits.append((label, self._register(name, *cluster)))
        estimates, left, taken = [], Counter(wanted), set()
        for label, estimate in sorted(fits, key=lambda fit: -fit[1].score):
            if left[estimate.name] > 0 and label not in taken:
                estimates.append(estimate)
                left[estimate.name] -= 1
                # A cluster that one object doesn't explain may hold another.
                taken |= {label} if estimate.score > 0.6 else set()
        return estimates

    def _cloud(self, oriented: np.ndarray) -> Any:
        vectors = self._open3d.utility.Vector3dVector
        cloud = self._open3d.geometry.PointCloud(vectors(np.array(oriented[:, :3], float)))
        cloud.normals = vectors(np.array(oriented[:, 3:], float))
        return cloud

    def _described(self, cloud: Any) -> tuple[Any, Any]:
        search = self._open3d.geometry.KDTreeSearchParamHybrid(radius=5 * _VOXEL, max_nn=100)
        return cloud, self._open3d.pipelines.registration.compute_fpfh_feature(cloud, search)

    def _register(self, name: str, cluster: Any, features: Any) -> PoseEstimate:
        """The cluster is moved on to the model, since all of it should lie there."""
        library, (model, model_features) = self._open3d.pipelines.registration, self._model(name)
        checks = [
            library.CorrespondenceCheckerBasedOnEdgeLength(0.9),
            library.CorrespondenceCheckerBasedOnDistance(1.5 * _VOXEL),
        ]
        rough = library.registration_ransac_based_on_feature_matching(
            cluster, model, features, model_features, True, 1.5 * _VOXEL,
            library.TransformationEstimationPointToPoint(False), 3, checks,
            library.RANSACConvergenceCriteria(100_000, 0.999),
        )  # fmt: skip
        to_plane = library.TransformationEstimationPointToPlane()
        fine = library.registration_icp(cluster, model, _VOXEL, rough.transformation, to_plane)
        # A small cluster lies on almost any model, so it also counts how much of the model was seen.
        seen = min(1, 3 * len(fine.correspondence_set) / len(model.points))
        return PoseEstimate(name, Pose(np.array(fine.transformation)).inverse(), fine.fitness * seen**0.5)


def _agreement(frame: Frame, scene: KDTree, model: np.ndarray, pose: Pose) -> float:
    """The share of the points that face the camera and are on the scene, less those that it sees through."""
    assert frame.depth is not None
    points = pose.apply(model[::5, :3])
    points = points[(np.einsum("nd,nd->n", points, pose.rotate(model[::5, 3:])) < 0) & (points[:, 2] > 0)]
    corner = frame.intrinsics.width - 1, frame.intrinsics.height - 1
    u, v = np.clip(np.rint(frame.intrinsics.project(points)), 0, corner).astype(int).T
    near, through = scene.query(points)[0] < 1.5 * _VOXEL, frame.depth[v, u] > points[:, 2] + 3 * _VOXEL
    return float(np.sum(near) - np.sum(through & ~near)) / max(len(points), 1)


class OpenCvPpfEstimator:
    """`ppf_match_3d`'s detector, and its ICP on the poses with most votes."""

    def __init__(self, objects: Catalogue) -> None:
        self._library: Any = getattr(cv2, "ppf_match_3d", None)
        if self._library is None:
            raise GraspGymError(
                "OpenCV's ppf_match_3d is in the contrib wheel, which must not share a folder with the plain one. Run "
                "`pip install --no-deps --target DIR opencv-contrib-python-headless`, and put DIR on PYTHONPATH."
            )
        self._objects, self._model = objects, cache(self._train)

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        scene, estimates = np.ascontiguousarray(_above_table(frame), np.float32), []
        if len(scene) < 10:
            return []
        tree = KDTree(scene[:, :3])
        for name, count in wanted.items():
            detector, model = self._model(name)
            voted = detector.match(scene, 1 / 5, _PPF_SCENE_STEP)[: 15 + count]
            refined = self._library.ICP(50, 0.005, 2.5, 4).registerModelToScene(model, scene, voted)[1] if voted else []
            # Its ICP can diverge and still report a small residual, so poses are ranked by their agreement with depth.
            poses = [Pose(np.array(one.pose)) for one in refined if np.isfinite(one.pose).all()]
            found = [PoseEstimate(name, pose, _agreement(frame, tree, model, pose)) for pose in poses]
            estimates += sorted(found, key=lambda one: -one.score)[:count]
        return estimates

    def _train(self, name: str) -> tuple[Any, np.ndarray]:
        model = np.ascontiguousarray(_on_surface(self._objects, name), np.float32)
        detector = self._library.PPF3DDetector(_PPF_STEP, 0.05)
        detector.trainModel(model)
        return detector, model
