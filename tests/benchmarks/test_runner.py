import json
import shlex
import signal
import subprocess
import sys
import time

import pytest

from graspgym.benchmarks import Run, run_suite
from graspgym.benchmarks.speed.processes import GRASPGYM

ORACLE = {"agent": "oracle", "painted": True}

TROUBLEMAKER = """
import ctypes, time
from graspgym.agents import make_agent
from graspgym.envs import look_again, no_grasp

class Agent:
    def __init__(self, setup):
        pass

    def act(self, observation):
        asked_for = observation["wanted"].argmax()
        if asked_for == 0:
            raise KeyError("my own bug")
        if asked_for == 1:
            time.sleep(1000)
        if asked_for == 2:
            ctypes.string_at(0)
        return {"kind": 0} if asked_for == 3 else no_grasp()

class DiesAtSecondPick:
    def __init__(self, setup):
        pass

    def act(self, observation):
        return ctypes.string_at(0) if observation["failures"] else no_grasp()

class Blind:
    def __init__(self, objects):
        pass

    def estimate(self, frame, wanted):
        return []

def broken(setup):
    raise ValueError("no licence file")
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return run_suite("graspa", trials=8, seed=3, workers=0, out=tmp_path_factory.mktemp("unbroken"), **ORACLE)


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    (tmp_path / "troublemaker.py").write_text(TROUBLEMAKER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def started(folder, *flags):
    """The command, once it has finished two trials."""
    arguments = ["run", "graspa", "--agent", "oracle", "--painted", "--seed", "3", "--out", folder, *flags]
    process = subprocess.Popen([*GRASPGYM, *arguments], stderr=subprocess.PIPE, text=True)
    trials = folder / "trials.jsonl"
    while process.poll() is None and not (trials.exists() and trials.read_text().count("\n") >= 2):
        time.sleep(0.01)
    return process


def test_the_folder_holds_what_scripts_rely_on(unbroken):
    summary = json.loads((unbroken.folder / "summary.json").read_text())
    trials = [json.loads(line) for line in (unbroken.folder / "trials.jsonl").read_text().splitlines()]
    assert [(trial["index"], trial["episode"]) for trial in trials] == [(i, i) for i in range(8)]
    assert summary["format_version"] == 1 and summary["trials"] == 8 and summary["seconds"] > 0
    assert summary["successes"] == sum(trial["success"] for trial in trials) >= 7
    assert summary["interval"][0] < summary["success_rate"] <= summary["interval"][1]
    assert set(summary["per_object"]) == set(summary["objects"]) == {trial["object"] for trial in trials}
    assert max(trial["pose_error"]["surface"] for trial in trials) < 1e-4
    assert "painted" in unbroken.report.read_text()


def test_resuming_after_a_kill_on_two_workers_gives_the_unbroken_run(unbroken, tmp_path):
    process = started(tmp_path, "--trials", "400", "--workers", "2")
    process.kill()
    process.communicate()
    assert not (tmp_path / "summary.json").exists()
    resumed = run_suite("graspa", trials=8, seed=3, workers=0, out=tmp_path, resume=True, **ORACLE)
    assert resumed.trials[:8] == unbroken.trials


def test_ctrl_c_keeps_the_finished_trials(unbroken, tmp_path):
    process = started(tmp_path, "--trials", "400", "--workers", "1")
    process.send_signal(signal.SIGINT)
    errors = process.communicate()[1]
    assert process.returncode == 130 and "--resume" in errors and "Traceback" not in errors
    run = Run.open(tmp_path)
    assert run.trials[:2] == unbroken.trials[:2] and not run.summary["complete"] and run.report.exists()


def test_an_earlier_run_is_neither_overwritten_nor_mixed_with_another(unbroken, graspgym):
    before = (unbroken.folder / "trials.jsonl").read_bytes()
    status, text = graspgym("run", "graspa", "--painted", "--out", unbroken.folder)
    assert status == 1 and "earlier run" in text
    status, text = graspgym("run", "graspa", "--painted", "--out", unbroken.folder, "--resume")
    assert status == 1 and "differs in agent, trials, seed" in text
    assert (unbroken.folder / "trials.jsonl").read_bytes() == before


def test_an_agents_faults_cost_one_trial_each(own_folder):
    run = run_suite("graspa", agent="troublemaker:Agent", painted=True, trials=5, timeout=0.5, workers=1)
    by_object = {trial["object"]: trial for trial in run.trials}
    raised, hung, crashed, malformed, declined = (by_object[name] for name in run.summary["objects"])
    assert run.summary["causes"] == {"agent error": 3, "time-out": 1, "no grasp": 1}
    assert "KeyError: 'my own bug'" in raised["detail"] and "troublemaker.py" in raised["detail"]
    assert hung["cause"] == "time-out" and "troublemaker.py" in hung["detail"]
    assert "SIGSEGV" in crashed["detail"] and "An action is a dict" in malformed["detail"] and "detail" not in declined


def test_a_crash_within_a_table_keeps_its_earlier_picks(own_folder):
    run = run_suite("trio", agent="troublemaker:DiesAtSecondPick", painted=True, trials=1, workers=1)
    assert [trial["cause"] for trial in run.trials] == ["no grasp", "agent error"]
    assert run.summary["cleared"] == 0


def test_an_own_estimator_that_finds_nothing_is_not_detected(own_folder):
    run = run_suite("graspa", estimator="troublemaker:Blind", painted=True, trials=1, workers=0)
    assert run.summary["causes"] == {"not detected": 1} and run.picture(0, "overlay").exists()


def test_a_failures_command_repeats_it(own_folder, graspgym):
    run = run_suite("graspa", pose_error=(60, 0), trials=3, workers=0, **ORACLE)
    failure = [trial for trial in run.trials if not trial["success"]][-1]
    assert failure["cause"] == "wrong pose" and failure["pose_error"]["translation"] == pytest.approx(0.06, abs=1e-4)
    command = run.report.read_text().split("<code>")[-2].split("</code>")[0]
    assert graspgym(*shlex.split(command)[1:], "--workers", 0, "--out", "again")[0] == 0
    assert Run.open("again").trials == [failure | {"index": 0}]


def test_the_last_table_is_finished(tmp_path):
    run = run_suite("trio", trials=4, workers=0, out=tmp_path, **ORACLE)
    assert run.summary["episodes"] == 2 and run.summary["trials"] >= 6 and run.summary["cleared"] == 1


def test_graspas_scores_reach_the_terminal_the_summary_and_the_report(graspgym, tmp_path):
    flags = "--protocol graspa --isolation --agent oracle --painted --trials 1 --workers 0"
    status, text = graspgym("run", "graspa", *flags.split(), "--out", tmp_path)
    run = Run.open(tmp_path)
    assert status == 0 and "S5" in text and "graspa" in run.summary and "S5 stability" in run.report.read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("graspo", "Valid names: graspa, trio"),
        ("graspa --agent orakle", "Did you mean 'oracle'"),
        ("graspa --estimator magic", "Valid names: geometric"),
        ("graspa --objects banana bananna", "Unknown object 'bananna'"),
        ("graspa --robot ur10", "ur5"),
        ("graspa --layout 7", "0, 1"),
        ("graspa --trials 0", "--trials must be"),
        ("pile --layout 1", "for the graspa suite"),
        ("graspa --set gripper.forse=3", "Did you mean 'force'"),
        ("graspa --backend real --workers 2", "one robot"),
        ("graspa --backend real --agent oracle", "true poses"),
        ("graspa --backend real", "cell file"),
        ("graspa --agent nowhere:Agent", "Can't load the agent"),
        ("graspa --resume", "No run under runs/"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing_behind(own_folder, graspgym, tmp_path, arguments, message):
    status, text = graspgym("run", "--workers", 0, "--painted", *arguments.split())
    assert status == 1 and message in text and "Traceback" not in text
    assert not list(tmp_path.glob("runs/*"))


def test_a_factory_that_raises_stops_the_run_with_its_traceback(own_folder, graspgym):
    status, text = graspgym("run", "graspa", "--painted", "--agent", "troublemaker:broken", "--workers", 0)
    assert status == 1 and "troublemaker.py" in text and "no licence file" in text


def test_help_loads_no_heavy_library():
    code = "import sys, graspgym.benchmarks.cli as cli; cli._application(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded and not {"numpy", "torch", "open3d", "rich"} & set(loaded)
