import pytest

from graspgym.benchmarks.cli import main
from graspgym.benchmarks.records import SUMMARY, Run, RunWriter, Trial, write_versioned
from graspgym.benchmarks.summary import summarize


@pytest.fixture
def graspgym(capsys):
    """Runs the command line in this process, and returns its exit status and all that it printed."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def made_up_run(tmp_path):
    """Writes a run's folder from (object, cause) pairs, one to an episode. A cause of None is a success."""

    def make(name, outcomes, pictures=None, detail=None, **settings):
        (tmp_path / name).mkdir()
        writer = RunWriter(tmp_path / name)
        for episode, (target, cause) in enumerate(outcomes):
            error = {"surface": 0.03 if cause else 0.001, "translation": 0.01, "rotation": 0.1}
            record = {"episode": episode, "object": target, "success": not cause, "cause": cause, "pose_error": error}
            writer.add_trial(
                Trial(record | {"detail": detail}, {"estimate": 0.2, "motion": 0.1}, (cause and pictures) or {})
            )
            writer.end_episode(episode, {})
        facts = {
            "title": name,
            "command": "graspgym run graspa",
            "settings": {"suite": "graspa", "seed": 0} | settings,
            "objects": {target: {"source": "test", "hash": "0", "size": [0.1] * 3} for target, _ in outcomes},
            "versions": {},
            "notes": [],
            "seconds": 1.0,
        }
        write_versioned(writer.folder / SUMMARY, summarize(writer.trials, writer.episodes) | facts)
        return Run.open(writer.folder)

    return make
