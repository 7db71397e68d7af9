"""Poses from depth, colour and meshes, with no training: propose, refine by ICP, verify."""

from .estimator import GeometricEstimator
from .scene import Scene, prepare_scene

__all__ = ["GeometricEstimator", "Scene", "prepare_scene"]
