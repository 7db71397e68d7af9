"""Picks of your own parts: python examples/own_meshes.py

It makes two CAD files in millimetres, then does what `graspgym run packed --objects FOLDER` does.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import trimesh

from graspgym.benchmarks import run_suite

with TemporaryDirectory() as name:
    parts = Path(name)
    trimesh.creation.box((90, 45, 30)).export(parts / "block.stl")
    trimesh.creation.annulus(r_min=12, r_max=24, height=55).export(parts / "bushing.stl")
    (parts / "bushing.toml").write_text('units = "mm"\nmass = 0.2\nfriction = 0.4\n')
    run = run_suite("packed", objects=[parts], trials=5)

for name, figures in run.summary["per_object"].items():
    print(f"{name}: {figures['successes']} of {figures['trials']} picked")
print(f"Report: {run.report}")
