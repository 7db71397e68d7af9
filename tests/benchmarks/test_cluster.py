import os
import signal
import subprocess
import sys
import time

import pytest
import trimesh

from graspgym.benchmarks import Run, run_suite
from graspgym.benchmarks.speed.processes import GRASPGYM

pytest.importorskip("ray")

# Ray stays on loopback. Its API server asks cloud metadata addresses where it runs even with the dashboard and
# usage statistics off, so it is never started.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
TWO_NODES = """
import sys
from ray._private.node import Node
from ray.cluster_utils import Cluster

Node.start_api_server = lambda *args, **kwargs: None
cluster = Cluster()
settings = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}
quick_to_notice = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500}
cluster.add_node(no_monitor=True, _system_config=quick_to_notice, **settings)
second = cluster.add_node(**settings)
print(cluster.address, flush=True)
if sys.stdin.readline():
    cluster.remove_node(second, allow_graceful=False)
    sys.stdin.read()
cluster.shutdown()
"""
PLANNER = """
import os, pathlib
from graspgym.agents.presets import make_planner

def planner(setup):
    with open(LOG, "a") as log:
        print(os.getppid(), pathlib.Path(__file__).parent, file=log)
    return make_planner("ranked", setup)
"""


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    for name, value in LOOPBACK.items():
        monkeypatch.setenv(name, value)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", TWO_NODES], cwd=tmp_path_factory.mktemp("nodes"), **pipes) as nodes:
        yield nodes


def test_a_cluster_that_loses_a_node_gives_the_trials_of_a_local_run(cluster, tmp_path, monkeypatch):
    address = cluster.stdout.readline().strip()
    assert address.startswith("127.0.0.1:")
    home, log, out = tmp_path / "home", tmp_path / "log", tmp_path / "out"
    home.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (home / "cluster_planner.py").write_text(f"LOG = {str(log)!r}\n{PLANNER}")
    trimesh.creation.box((80, 40, 30)).export(tmp_path / "block.stl")
    flags = {"agent": "oracle", "planner": "cluster_planner:planner", "objects": tmp_path / "block.stl", "trials": 16}

    arguments = [f"--{name}={value}" for name, value in flags.items()]
    with subprocess.Popen([*GRASPGYM, "run", "graspa", *arguments, "--ray", address, "--out", out]) as run:
        while run.poll() is None and not (log.exists() and len(log.read_text().splitlines()) >= 2):
            time.sleep(0.02)
        os.kill(int(log.read_text().split()[0]), signal.SIGKILL)  # The actor that runs the first worker.
        print("kill the second node", file=cluster.stdin, flush=True)
    assert run.returncode == 0

    # Two workers and their replacements, each with the copy of the planner that was sent.
    folders = [line.split(maxsplit=1)[1] for line in log.read_text().splitlines()]
    assert len(folders) >= 3 and str(home) not in folders
    assert Run.open(out).trials == run_suite("graspa", workers=0, **flags).trials
