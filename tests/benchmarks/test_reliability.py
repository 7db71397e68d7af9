import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest
import trimesh

from graspgym.benchmarks import Run, compare_runs, run_suite
from graspgym.benchmarks.speed.processes import GRASPGYM

SAMPLE = Path(__file__).parent / "sample_run"


@pytest.fixture
def flags(tmp_path):
    trimesh.creation.box((80, 40, 30)).export(tmp_path / "block.stl")
    return {"objects": tmp_path / "block.stl", "agent": "oracle", "trials": 12, "workers": 0}


def start(flags, out, **options):
    arguments = [f"--{name}={value}" for name, value in flags.items()]
    command = [*GRASPGYM, "run", "graspa", *arguments, "--out", out, "--resume"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def test_two_runs_on_one_cold_cache_one_of_them_killed_again_and_again(flags, tmp_path, rng):
    cold = {"env": os.environ | {"GRASPGYM_CACHE": str(tmp_path / "cache")}}
    steady, trials = start(flags, tmp_path / "steady", **cold), tmp_path / "killed" / "trials.jsonl"
    for awaited in (tmp_path / "cache", trials, tmp_path / "steady" / "trials.jsonl"):
        finished = trials.read_text().count("\n") if trials.exists() else 0
        with start(flags, trials.parent, **cold) as doomed:
            while doomed.poll() is None and not awaited.exists():
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 2))
            doomed.kill()
        # A trial is finished once its episode is, which is written just after it.
        assert not finished or trials.read_text().count("\n") >= finished - 1
    for process in (start(flags, trials.parent, **cold), steady):
        errors = process.communicate()[1]
        assert process.returncode == 0, errors
    assert trials.read_bytes() == (tmp_path / "steady" / "trials.jsonl").read_bytes()


def test_a_full_disk_loses_no_finished_trial(flags, tmp_path, opengl):
    """The disk is a limit on each file, which the scratch meshes of PyBullet's renderer would meet before a trial."""
    whole = run_suite("graspa", out=tmp_path / "whole", **flags)
    room = (whole.folder / "trials.jsonl").stat().st_size * 2 // 3
    code = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, ({room}, {room})); {GRASPGYM[-1]}"
    arguments = ["run", "graspa", *(f"--{name}={value}" for name, value in flags.items()), "--out", tmp_path / "cut"]
    done = subprocess.run([sys.executable, "-B", "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 1 and "finished trials are kept" in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "cut" / "trials.jsonl").read_text().count("\n") >= 6
    assert run_suite("graspa", out=tmp_path / "cut", resume=True, **flags).trials == whole.trials


def test_a_run_of_the_first_format_still_opens():
    run = Run.open(SAMPLE)
    assert (run.summary["format_version"], len(run.trials)) == (1, 2) and not compare_runs(run, run).changed
