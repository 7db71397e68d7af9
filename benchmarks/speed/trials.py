"""One scored trial: beside the time in physics alone, at other sizes, and beside the usual way of assembling one."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from ...assets.builtin import builtin_objects
from ...assets.pools import HOUSEHOLD
from ...assets.resting import resting_poses
from ...core.pose import Pose
from ...envs.make import make_cell
from ...envs.scene import FixedScenes, Placement, Scene
from ..player import Job, Player
from ..settings import Settings
from ..suites import Suite
from .cases import Comparison, Timing

_WARM_UP = 5
"""Episodes: one for each object of layout 0."""


def comparisons(quick: bool) -> Iterator[Comparison]:
    count = 10 if quick else 50
    yield _against_physics(count)
    for width, height in () if quick else ((320, 240), (1280, 720)):
        suite = Suite.load(Settings("graspa", set=(f"camera.width={width}", f"camera.height={height}")))
        yield Comparison(f"trial, 5 objects, {width}×{height}", _timed("graspgym", _trials_of(Player(suite)), 20))
    for objects in () if quick else (1, 20):
        yield Comparison(
            f"trial, {objects} objects, 640×480", _timed("graspgym", _trials_of(Player(_grid(objects))), 20)
        )

    from .baseline import UsualWay

    suite = Suite.load(Settings("graspa"))
    with TemporaryDirectory() as scratch:
        usual = _timed("PyBullet's camera and IK, Open3D", UsualWay(suite, Path(scratch)).trial, count)
    yield Comparison("trial, 5 objects, 640×480", _timed("graspgym", _trials_of(Player(suite)), count), (usual,), 2.5)


def _against_physics(count: int) -> Comparison:
    player, spent = Player(Suite.load(Settings("graspa", agent="oracle"))), [0.0]
    client = player.env.rig.simulation.world.client
    step = client.stepSimulation

    def timed_step() -> None:
        start = time.perf_counter()
        step()
        spent[0] += time.perf_counter() - start

    def trial(episode: int) -> bool:
        spent[0] *= episode > _WARM_UP
        return _trials_of(player)(episode)

    client.stepSimulation = timed_step
    whole = _timed("graspgym", trial, count)
    return Comparison("oracle trial", whole, (Timing("its stepSimulation alone", spent[0] / count),), target=1 / 1.3)


def _trials_of(player: Player) -> Callable[[int], bool]:
    return lambda episode: player(Job(episode))[0][0].record["success"]


def _timed(label: str, trial: Callable[[int], bool], count: int) -> Timing:
    for episode in range(_WARM_UP):
        trial(episode)
    start = time.perf_counter()
    picked = sum(trial(episode) for episode in range(_WARM_UP, _WARM_UP + count))
    return Timing(label, (time.perf_counter() - start) / count, f"{picked} of {count} picked")


def _grid(count: int) -> Suite:
    """`count` objects of five small kinds, 12 cm apart. One kind is asked for."""
    pool = sorted(builtin_objects(HOUSEHOLD).values(), key=lambda model: model.mesh.diameter)[:5]
    spots = sorted(
        ((0.12 * x, 0.12 * y - 0.06, 0) for x in range(-2, 3) for y in range(-1, 3)), key=lambda s: abs(s[0])
    )
    placements = tuple(
        Placement(pool[i % 5].name, Pose.from_translation(spots[i]) @ resting_poses(pool[i % 5])[0].T_table_object)
        for i in range(count)
    )
    scenes = [Scene(placements, tuple(range(kind, count, len(pool)))) for kind in range(min(count, _WARM_UP))]
    return Suite(Settings("graspa"), FixedScenes({model.name: model for model in pool}, scenes), make_cell())
