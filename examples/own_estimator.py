"""A pose estimator of your own is one class with one method.

    cd examples
    graspgym run graspa --isolation --estimator own_estimator:UprightEstimator

This one is naive on purpose, so that the report has failures to show. It takes whatever is on the table for the object
that is asked for, standing with its z axis up, and tries each heading.
"""

from collections.abc import Mapping

import numpy as np
from scipy.spatial import KDTree

from graspgym.assets import Catalogue
from graspgym.core import Frame, Pose, PoseEstimate


class UprightEstimator:
    def __init__(self, objects: Catalogue) -> None:
        rng = np.random.default_rng(0)
        self.meshes = {name: model.mesh for name, model in objects.items()}
        self.surfaces = {name: KDTree(mesh.sample(3000, rng).points) for name, mesh in self.meshes.items()}

    def estimate(self, frame: Frame, wanted: Mapping[str, int]) -> list[PoseEstimate]:
        if frame.depth is None or frame.T_cell_camera is None:
            return []
        points = frame.T_cell_camera.apply(frame.intrinsics.back_project(frame.depth)[frame.depth > 0])
        above_table = points[(points[:, 2] > 0.015) & (np.abs(points[:, :2]) < (0.35, 0.25)).all(axis=1)]
        if len(above_table) < 50:
            return []
        seen, T_camera_cell = above_table[:: len(above_table) // 50], frame.T_cell_camera.inverse()
        return [PoseEstimate(name, T_camera_cell @ self.best_heading(name, seen)) for name in wanted]

    def best_heading(self, name: str, seen: np.ndarray) -> Pose:
        mesh, middle = self.meshes[name], np.percentile(seen, (3, 97), axis=0).mean(axis=0)
        on_origin = Pose.from_translation(-np.append(mesh.center[:2], mesh.bounds[0, 2]))
        turns = np.radians(np.arange(0, 360, 5))
        poses = [Pose.from_rotvec((0, 0, turn), (*middle[:2], 0)) @ on_origin for turn in turns]
        return min(poses, key=lambda pose: np.mean(self.surfaces[name].query(pose.inverse().apply(seen))[0]))
