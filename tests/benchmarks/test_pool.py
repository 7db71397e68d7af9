import itertools
import os
import sys

import pytest

from graspgym.benchmarks.pool import Lost, run_jobs
from graspgym.core.errors import GraspGymError, InputError

JOBS = """
import ctypes, os, time
from graspgym.benchmarks.worker_loop import checkpoint
from graspgym.core.errors import InputError

def start():
    return do

def die_at_start():
    os._exit(7)

def do(job):
    print("noise on standard output")
    if job == "exit":
        checkpoint("about to exit", None)
        os._exit(3)
    if job == "crash":
        ctypes.string_at(0)
    if job == "hang":
        checkpoint(None, 0.2)
        time.sleep(100)
    if job == "refuse":
        raise InputError("frame 7 is missing")
    if job == "bug":
        return 1 / 0
    if job == "threads":
        return os.environ["OMP_NUM_THREADS"], os.getpid()
    time.sleep(0.02 * (job % 3))
    return job * job
"""


@pytest.fixture
def jobs(tmp_path, monkeypatch):
    (tmp_path / "pool_jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("pool_jobs")
    del sys.modules["pool_jobs"]


@pytest.mark.parametrize("workers", [0, 2])
def test_results_of_endless_jobs_come_in_order(jobs, workers):
    results = run_jobs(jobs.start, itertools.count(), workers)
    assert list(itertools.islice(results, 20)) == [job * job for job in range(20)]


def test_a_lost_worker_costs_one_job(jobs):
    two, exited, three, crashed, hung, four = run_jobs(jobs.start, [2, "exit", 3, "crash", "hang", 4], 1)
    assert (two, three, four) == (4, 9, 16)
    assert exited == Lost("exited with status 3", note="about to exit")
    assert "SIGSEGV" in crashed.reason and "pool_jobs.py" in crashed.stack
    assert hung.timed_out and "in do" in hung.stack


def test_errors_are_raised_in_order_after_earlier_results(jobs):
    results = run_jobs(jobs.start, [2, "refuse", 3], 2)
    assert next(results) == 4
    with pytest.raises(InputError, match="frame 7"):
        next(results)
    with pytest.raises(RuntimeError, match=r"(?s)pool_jobs.*ZeroDivisionError"):
        list(run_jobs(jobs.start, ["bug"], 1))


def test_a_worker_that_cannot_start_stops_the_run(jobs):
    with pytest.raises(GraspGymError, match=r"could not start.*status 7"):
        list(run_jobs(jobs.die_at_start, [1], 1))


def test_workers_are_single_threaded_and_end_with_the_pool(jobs, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    [(threads, pid)] = run_jobs(jobs.start, ["threads"], 1)
    assert threads == "1"
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
