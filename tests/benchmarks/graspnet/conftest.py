import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from graspgym.core import Pose, shapes

CAMERA = np.array([[631.55, 0, 638.43], [0, 631.21, 366.5], [0, 0, 1]])
SOLIDS = {2: shapes.cylinder(0.03, 0.1), 58: shapes.box((0.04, 0.1, 0.06))}


class Published:
    """One scene with two views, in GraspNet's layout: a standing can and a box."""

    def __init__(self, root):
        self.root, self.folder = root, root / "scenes/scene_0100/kinect"
        self.objects = {2: Pose.from_translation((0.15, 0, 0.05)), 58: Pose.from_rotvec((0, 0, 0.4), (-0.05, 0, 0.03))}
        self.cameras = [Pose.look_at(eye, (0.05, 0, 0), (0, 1, 0)) for eye in ((0, 0.1, 0.5), (0.2, 0.2, 0.45))]
        for name in ("annotations", "rgb", "depth"):
            (self.folder / name).mkdir(parents=True)
        np.save(self.folder / "camK.npy", CAMERA)
        np.save(self.folder / "cam0_wrt_table.npy", self.cameras[0].matrix)
        np.save(self.folder / "camera_poses.npy", [(self.cameras[0].inverse() @ pose).matrix for pose in self.cameras])
        for view, camera in enumerate(self.cameras):
            nodes = "".join(self.node(number, camera.inverse() @ pose) for number, pose in self.objects.items())
            (self.folder / f"annotations/{view:04}.xml").write_text(f'<?xml version="1.0" ?>\n<scene>{nodes}</scene>')
            cv2.imwrite(str(self.folder / f"rgb/{view:04}.png"), np.full((720, 1280, 3), (0, 0, 200), np.uint8))
            cv2.imwrite(str(self.folder / f"depth/{view:04}.png"), np.full((720, 1280), 500, np.uint16))
        for number, mesh in SOLIDS.items():
            (root / f"models/{number:03}").mkdir(parents=True)
            mesh.as_trimesh().export(root / f"models/{number:03}/nontextured.ply")

    @staticmethod
    def node(number, pose):
        position = " ".join(f"{value:.4f}" for value in pose.translation)
        wxyz = " ".join(f"{value:.4f}" for value in Rotation.from_matrix(pose.rotation).as_quat(scalar_first=True))
        place = f"<pos_in_world>{position}</pos_in_world><ori_in_world>{wxyz}</ori_in_world>"
        return f"<obj><obj_id>{number}</obj_id>{place}</obj>"

    def from_above(self, number, offset=(0, 0, 0), turn=0.0, width=0.08, score=1.0, view=0):
        """A GraspNet row that closes along the object's x, with the fingertips 2 cm below the given point."""
        down = Pose.from_parts([[0, 1, 0], [0, 0, -1], [-1, 0, 0]])
        pose = self.cameras[view].inverse() @ self.objects[number] @ Pose.from_rotvec((0, 0, turn), offset) @ down
        return np.array([score, width, 0.02, 0.02, *pose.rotation.ravel(), *pose.translation, -1])


@pytest.fixture
def published(tmp_path):
    return Published(tmp_path / "graspnet")
