"""Making synthetic frames, and running the shipped networks. No peer runs here, so these are plain timings."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from ...assets.builtin import builtin_objects
from ...assets.layouts import graspa_layout
from ...core.plugins import needing_torch
from ...envs.make import make_env
from ...envs.spaces import frame_of
from ...envs.synthetic import SceneSettings
from ...perception.stages import make_estimator
from ..learning.generate import generate
from ..pool import default_workers
from .cases import Comparison, Timing, time_call


def comparisons(quick: bool) -> Iterator[Comparison]:
    for frames in (50,) if quick else (50, 1000):
        with TemporaryDirectory() as folder:
            start = perf_counter()
            generate(builtin_objects(graspa_layout(0)), frames, Path(folder), SceneSettings())
            seconds = perf_counter() - start
        yield Comparison(
            f"generate, {frames} frames", Timing("graspgym", seconds, f"{frames / seconds:.1f} frames/s"), ()
        )

    with needing_torch("Timing the networks"):
        import torch
    torch.set_num_threads(default_workers())
    for name, suite in (("pyrapose", "graspa"), ("ccm", "trio"), ("fused", "trio")):
        env = make_env(suite)
        frame, objects = frame_of(env.reset(seed=0)[0]), env.setup.objects
        env.close()
        seconds = time_call(partial(make_estimator(name, objects).estimate, frame, dict.fromkeys(objects, 1)), 9)
        yield Comparison(f"{name}, {len(objects)} objects, 640×480", Timing("graspgym", seconds, "every core"), ())
