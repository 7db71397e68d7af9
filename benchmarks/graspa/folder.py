"""Scoring a folder of GRASPA results, laid out as the benchmark's authors lay out theirs."""

from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from ...assets.graspa.board import REGIONS, calibration_set, graspa_name, reachability_sets
from ...assets.graspa.files import ObjectGrasps, read_grasps, read_scene
from ...assets.layouts import graspa_layout
from ...core.errors import InputError, unknown_name
from ...core.pose import Pose
from .scores import Poses, RegionScores, Thresholds, region_fault, region_shares, score_object

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Rules:
    regions: str = "2022"
    thresholds: Thresholds = Thresholds()
    clutter: bool | None = None
    """None takes the mode from the files, and isolation where they state none."""
    left_hand: bool = False
    layouts: Path | None = None
    """A folder of `layout_N.xml` files, in place of today's layouts."""

    def __post_init__(self) -> None:
        if self.regions not in REGIONS:
            raise unknown_name("edition of the regions", self.regions, REGIONS)


def reached_file(folder: Path, number: int) -> Path:
    return folder / "reaching_test" / f"reached_poses{number}.xml"


def calibration_file(folder: Path) -> Path:
    return folder / "camera_calibration" / "cam_calibration_test_output.xml"


def grasps_folder(folder: Path, layout: int) -> Path:
    return folder / "grasps_data" / f"layout_{layout}"


def grasps_file(folder: Path, layout: int, name: str) -> Path:
    return grasps_folder(folder, layout) / f"{name}_grasp.xml"


def score_folder(folder: Path, layout: int | None = None, rules: Rules | None = None) -> dict[str, Any]:
    """Every score, ready for JSON, for one layout or for all that the folder holds."""
    rules = rules or Rules()
    regions = _score_regions(folder, rules)
    layouts = [number for number in range(3) if grasps_folder(folder, number).is_dir()] if layout is None else [layout]
    if not layouts:
        raise InputError(f"Missing grasps: expected in {grasps_folder(folder, 0)}, or layout_1 or layout_2 beside it.")
    return {
        "format_version": FORMAT_VERSION,
        "regions_edition": rules.regions,
        "thresholds": asdict(rules.thresholds),
        "regions": {str(number): asdict(scores) for number, scores in regions.items()},
        "layouts": {str(number): _score_layout(folder, number, regions, rules) for number in layouts},
    }


def _score_regions(folder: Path, rules: Rules) -> dict[int, RegionScores]:
    regions, limits = REGIONS[rules.regions], rules.thresholds
    # Files are paired with sets by number: the published ones carry each other's scene names.
    sets = enumerate(reachability_sets(rules.left_hand), start=1)
    reached = [_visit(targets, reached_file(folder, number), f"reached pose set {number}") for number, targets in sets]
    seen = [_visit(calibration_set(rules.left_hand), calibration_file(folder), "the camera calibration poses")]
    reachability = region_shares(reached, regions, limits.reach_metres, limits.reach_radians)
    calibration = region_shares(seen, regions, limits.calibration_metres, limits.calibration_radians)
    return {number: RegionScores(reachability[number], calibration[number]) for number in reachability}


def _visit(targets: Poses, path: Path, what: str) -> tuple[Poses, Poses]:
    reached = read_scene(path, what)
    if strangers := [name for name in reached if name not in targets]:
        raise InputError(f"{path}: {strangers[0]!r} is none of the poses Reachable_frame00 to Reachable_frame33.")
    if len(reached) > 1 and all(abs(pose.translation).max() < 0.002 for pose in reached.values()):
        raise InputError(f"{path}: every pose is within 2 mm of the origin. GRASPA's files hold millimetres.")
    return targets, reached


def _score_layout(folder: Path, layout: int, regions: dict[int, RegionScores], rules: Rules) -> dict[str, Any]:
    poses = _layout_poses(layout, rules.layouts)
    paths = {name: grasps_file(folder, layout, name) for name in poses}
    grasps = {name: read_grasps(path) for name, path in paths.items() if path.exists()}
    if not grasps:
        raise InputError(f"Missing grasps for layout {layout}: expected {next(iter(paths.values()))} and its like.")
    clutter = _in_clutter(list(grasps.values()), rules.clutter, grasps_folder(folder, layout))
    objects = {}
    for name, pose in poses.items():
        region = _region_of(name, pose, rules)
        left_out = region_fault(regions[region], rules.thresholds)
        objects[name] = {"region": region, **asdict(regions[region])}
        if name in grasps:
            objects[name] |= score_object(grasps[name], len(poses), clutter)
            left_out = left_out or (None if grasps[name].graspable else "not graspable")
        elif left_out is None:
            raise InputError(
                f"Missing grasps for {name}, which counts towards layout {layout}: expected at {paths[name]}. "
                'If the hand cannot hold it, let that file say <grasp_data><Graspable quality="0"/></grasp_data>.'
            )
        objects[name]["left_out"] = left_out
    counted = [scores["composite"] for scores in objects.values() if scores["left_out"] is None]
    return {
        "mode": "clutter" if clutter else "isolation",
        "score": fmean(counted) if counted else None,
        "best_possible": 3 if clutter else 2,
        "objects": objects,
    }


def _layout_poses(layout: int, layouts: Path | None) -> Poses:
    if layouts is None:
        return {graspa_name(name): pose for name, pose in graspa_layout(layout).items()}
    path = layouts / f"layout_{layout}.xml"
    if not (poses := read_scene(path, f"layout {layout}")):
        raise InputError(f"{path} holds no objects.")
    return poses


def _region_of(name: str, T_board_object: Pose, rules: Rules) -> int:
    if not (holding := REGIONS[rules.regions].holding(T_board_object.translation)):
        raise InputError(f"{name} lies off the board, at {(T_board_object.translation * 1000).round()} mm.")
    return holding[0]


def _in_clutter(grasps: list[ObjectGrasps], asked: bool | None, where: Path) -> bool:
    modes = {asked, *(file.clutter for file in grasps)} - {None}
    if len(modes) > 1:
        raise InputError(f"{where}: isolation and clutter are mixed, among the files or with the option given.")
    return True in modes
