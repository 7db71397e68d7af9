"""One pass of PyraPose over a frame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch

from ...assets.objects import ROUGH_FACES, Catalogue, ObjectModel
from ...assets.weights import Weights
from ...core.frame import Frame, PoseEstimate
from ...core.pose import Pose
from ...core.render.raster import rasterize_depth
from ..learning.framing import network_input
from ..learning.shapes import box_corners
from ..learning.storage import load_model
from .decoding import Votes, best_anchors, gather_votes, solve_pose
from .network import MASK_STRIDE, PyraPose

_ANCHOR_ERROR = 0.25


@dataclass(frozen=True, eq=False)
class Detection:
    name: str
    T_camera_object: Pose
    votes: Votes
    class_mask: np.ndarray
    """Logits for every instance of this class, one for each `cell` × `cell` pixels of the frame."""
    cell: float

    @property
    def estimate(self) -> PoseEstimate:
        return PoseEstimate(self.name, self.T_camera_object, self.votes.score)

    def near_anchors(self, frame: Frame, model: ObjectModel) -> PoseEstimate:
        """As it is, unless PnP has put it far from where it would fill its anchors, as when the votes disagree."""
        turned = Pose.from_parts(self.T_camera_object.rotation) @ Pose.from_translation(-model.mesh.center)
        across = np.ptp(turned.apply(model.mesh.hull_vertices)[:, :2], axis=0).max()
        distance = frame.intrinsics.fx * across / np.ptp(self.votes.box, axis=0).max()
        center = distance * frame.intrinsics.rays(self.votes.box.mean(axis=0))
        if np.linalg.norm(self.T_camera_object.apply(model.mesh.center) - center) < _ANCHOR_ERROR * distance:
            return self.estimate
        return replace(self.estimate, T_camera_object=Pose.from_translation(center) @ turned)

    def at_seen_depth(self, frame: Frame, model: ObjectModel) -> PoseEstimate:
        """Slid along its ray until it meets the depth under the mask, since distance is what colour misjudges."""
        near = self.near_anchors(frame, model)
        pose = near.T_camera_object
        drawn = rasterize_depth(model.simplified(ROUGH_FACES), pose, frame.intrinsics)
        if frame.depth is None or not (both := self.mask(frame) & (drawn > 0) & (frame.depth > 0)).any():
            return near
        center = pose.apply(model.mesh.center)
        slide = Pose.from_translation(center / center[2] * np.median(frame.depth[both] - drawn[both]))
        return replace(self.estimate, T_camera_object=slide @ pose)

    def mask(self, frame: Frame) -> np.ndarray:
        """The frame's pixels that are of this class and near this instance's anchors."""
        height, width = frame.color.shape[:2]
        logits = cv2.resize(self.class_mask, None, fx=self.cell, fy=self.cell)
        logits = cv2.copyMakeBorder(logits, 0, 2, 0, 2, cv2.BORDER_REPLICATE)[:height, :width]
        corners = self.votes.box + _ANCHOR_ERROR * (self.votes.box - self.votes.box[::-1])
        (left, top), (right, bottom) = corners.astype(int).clip(min=0)
        mask = np.zeros((height, width), bool)
        mask[top:bottom, left:right] = logits[top:bottom, left:right] > -0.4
        return mask


class Detector:
    def __init__(self, objects: Catalogue, weights: Weights) -> None:
        self.network = load_model(PyraPose, weights).frozen()
        self._corners = {name: box_corners(objects[name]) for name in weights.names if name}

    @torch.inference_mode()
    def detect(self, frame: Frame, limits: Mapping[str, int], threshold: float) -> list[Detection]:
        """At most `limits[name]` instances of each object that the weights know, from anchors above `threshold`."""
        image, zoom = network_input(frame, self.network.config.focal * self.network.config.detection_zoom)
        maps = self.network(image)
        anchors, classes, scores = best_anchors(maps.logits[0], threshold)
        corners, masks = self.network.corners(maps, 0 * anchors, anchors, classes), maps.masks[0]
        detections = []
        for index, name in enumerate(self.network.names):
            own = classes == index
            for votes in gather_votes(corners[own], scores[own], maps.anchors[anchors[own]], limits.get(name, 0)):
                in_frame = replace(
                    votes, corners=(votes.corners + 0.5) / zoom - 0.5, box=(votes.box + 0.5) / zoom - 0.5
                )
                if pose := solve_pose(in_frame, self._corners[name], frame.intrinsics):
                    detections.append(Detection(name, pose, in_frame, masks[index].float().numpy(), MASK_STRIDE / zoom))
        return detections
