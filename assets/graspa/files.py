"""GRASPA's scene and grasp files. They hold millimetres; what is returned is in metres."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from ...core.errors import InputError
from ...core.files import write_atomically
from ...core.pose import Pose
from ..xml_files import numbers, read_xml

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Attempt:
    success: float
    """S4: 0 or 1."""
    stability: float
    """S5: the share of waypoints reached still holding the object."""
    hits: int
    """How many other objects were hit."""
    quality: float
    """S3: the mean over perturbed poses that miss the open hand."""
    quality_overall: float = 0.0
    """The same sum over all perturbed poses."""
    T_board_hand: Pose | None = None


@dataclass(frozen=True, eq=False)
class ObjectGrasps:
    graspable: bool
    """S2."""
    attempts: tuple[Attempt, ...]
    clutter: bool | None = None
    """Files that graspgym writes say whether the other objects were present; GRASPA's own do not."""


def read_scene(path: Path, what: str = "a GRASPA scene") -> dict[str, Pose]:
    """A layout or a set of poses, in the board's frame, by name."""
    root = _versioned(read_xml(path, what), path)
    if root.tag != "Scene":
        raise InputError(f"{path} should hold {what}, with the root <Scene>; its root is <{root.tag}>.")
    poses: dict[str, Pose] = {}
    for node in root.iterfind("ManipulationObject"):
        name = node.get("name", "").strip()
        if name in poses:
            raise InputError(f"{path} has two poses named {name!r}.")
        poses[name] = _read_pose(node.find("GlobalPose"), f"{path}, pose {name!r}")
    return poses


def write_scene(path: Path, name: str, poses: Mapping[str, Pose]) -> None:
    root = Element("Scene", name=name)
    for label, pose in poses.items():
        node = SubElement(root, "ManipulationObject", name=label)
        SubElement(node, "File").text = "objects/frame.xml"
        _write_pose(SubElement(node, "GlobalPose"), pose)
    _save(path, root)


def read_grasps(path: Path) -> ObjectGrasps:
    root = _versioned(read_xml(path, "the object's grasps"), path)
    graspable = _read_value(root.find("Graspable"), "quality", f"{path}, <Graspable>")
    if graspable not in (0, 1):
        raise InputError(f"{path}, <Graspable>: quality must be 0 or 1; got {graspable:g}.")
    if graspable and root.find("Grasped") is None:
        raise InputError(f"{path} has no <Grasped> element, which says which grasps succeeded.")
    sections = {section.tag: _grasps_by_name(section, path) for section in root}
    poses = _grasps_by_name(root.find("ManipulationObject/GraspSet"), path)
    attempts = tuple(_read_attempt(name, sections, poses.get(name), path) for name in sections.get("Grasped", ()))
    return ObjectGrasps(bool(graspable), attempts, {"clutter": True, "isolation": False}.get(root.get("mode", "")))


def write_grasps(path: Path, grasps: ObjectGrasps, name: str, layout: int, robot: str, gripper: str) -> None:
    """`name` is the object's folder in GRASPA's repository, such as `mustard_bottle`."""
    root = Element("grasp_data")
    if grasps.clutter is not None:
        root.set("mode", "clutter" if grasps.clutter else "isolation")
    model = SubElement(root, "ManipulationObject", name=name)
    for use in ("Visualization", "CollisionModel"):
        SubElement(SubElement(model, use), "File", type="inventor").text = f"data/objects/YCB/{name}/nontextured.stl"
    poses = SubElement(model, "GraspSet", name=f"Benchmark_Layout_{layout}", RobotType=robot, EndEffector=gripper)
    SubElement(root, "Graspable", quality=str(int(grasps.graspable)))
    grasped, stability, obstacles, quality = (
        SubElement(root, tag) for tag in ("Grasped", "GraspStability", "ObstacleAvoidance", "ComputedQuality")
    )
    for index, attempt in enumerate(grasps.attempts):
        label = {"name": f"Grasp {index}"}
        if attempt.T_board_hand is not None:
            _write_pose(SubElement(poses, "Grasp", label, quality="0", Preshape="Grasp Preshape"), attempt.T_board_hand)
        for section, value in ((grasped, attempt.success), (stability, attempt.stability), (obstacles, attempt.hits)):
            SubElement(section, "Grasp", label, quality=f"{value:.9g}")
        free, overall = f"{attempt.quality:.9g}", f"{attempt.quality_overall:.9g}"
        SubElement(quality, "Grasp", label, quality_collision_free=free, quality_overall=overall)
    _save(path, root)


def _read_attempt(name: str, sections: Mapping[str, dict[str, Element]], pose: Element | None, path: Path) -> Attempt:
    def value(tag: str, attribute: str = "quality", most: float = 1) -> float:
        where = f"{path}, {name!r} in <{tag}>"
        number = _read_value(sections.get(tag, {}).get(name), attribute, where)
        if not 0 <= number <= most:
            raise InputError(f"{where}: {attribute} must be from 0 to {most:g}; got {number:g}.")
        return number

    quality = value("ComputedQuality", "quality_collision_free")
    has_overall = "quality_overall" in sections["ComputedQuality"][name].attrib
    return Attempt(
        success=value("Grasped"),
        stability=value("GraspStability"),
        hits=round(value("ObstacleAvoidance", most=100)),
        quality=quality,
        quality_overall=value("ComputedQuality", "quality_overall") if has_overall else 0.0,
        T_board_hand=None if pose is None else _read_pose(pose, f"{path}, {name!r}"),
    )


def _grasps_by_name(section: Element | None, path: Path) -> dict[str, Element]:
    if section is None:
        return {}
    nodes = section.findall("Grasp")
    named = {node.get("name", "").strip(): node for node in nodes}
    if len(named) < len(nodes):
        raise InputError(f"{path}: two grasps in <{section.tag}> have the same name.")
    return named


def _read_value(node: Element | None, attribute: str, where: str) -> float:
    if node is None:
        raise InputError(f"{where}: this entry is missing.")
    return float(numbers([node.get(attribute)], 1, f"{where}, {attribute}")[0])


def _read_pose(parent: Element | None, where: str) -> Pose:
    rows = [None if parent is None else parent.find(f"Transform/Matrix4x4/row{row}") for row in (1, 2, 3)]
    cells = [row.get(f"c{column}") for row in rows if row is not None for column in (1, 2, 3, 4)]
    matrix = numbers(cells, 12, f"{where}, <Matrix4x4>").reshape(3, 4) / (1, 1, 1, 1000)
    pose = Pose.from_rounded(matrix)
    if np.abs(pose.rotation - matrix[:, :3]).max() > 0.05:
        raise InputError(f"{where}: the matrix's first three columns are not a rotation.")
    return pose


def _write_pose(parent: Element, pose: Pose) -> None:
    matrix = SubElement(SubElement(parent, "Transform"), "Matrix4x4")
    for row, values in enumerate(Pose.from_parts(pose.rotation, pose.translation * 1000).matrix, start=1):
        SubElement(matrix, f"row{row}", {f"c{column}": f"{value:.9g}" for column, value in enumerate(values, start=1)})


def _versioned(root: Element, path: Path) -> Element:
    if numbers([root.get("format_version", "1")], 1, f"{path}, format_version")[0] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer graspgym. Upgrade to read it.")
    return root


def _save(path: Path, root: Element) -> None:
    root.set("format_version", str(FORMAT_VERSION))
    indent(root)
    write_atomically(path, tostring(root, "utf-8", xml_declaration=True) + b"\n")
