import json

import pytest

from graspgym.benchmarks.folders import claimed_folder
from graspgym.benchmarks.records import Run, RunWriter, Trial
from graspgym.core.errors import InputError


def write_tables(folder, sizes):
    writer = RunWriter(folder)
    for episode, size in enumerate(sizes):
        for _ in range(size):
            writer.add_trial(Trial({"episode": episode, "success": True}))
        writer.end_episode(episode, {})
    return writer


def test_a_cut_at_any_byte_leaves_only_whole_episodes(tmp_path):
    whole = write_tables(tmp_path, [2, 0, 3])
    files = {name: (tmp_path / name).read_bytes() for name in ("trials.jsonl", "episodes.jsonl")}
    kept = set()
    for cut_file, content in files.items():
        for length in range(0, len(content) + 1, 3):
            for name in files:
                (tmp_path / name).write_bytes(files[name][: length if name == cut_file else None])
            writer = RunWriter(tmp_path)
            writer.repair()
            assert writer.trials == whole.trials[: sum([2, 0, 3][: len(writer.episodes)])]
            assert [json.loads(line) for line in (tmp_path / "trials.jsonl").read_text().splitlines()] == writer.trials
            kept.add(len(writer.episodes))
    assert kept >= {0, 1, 2}


def test_a_real_robots_picks_are_kept_from_a_table_that_was_cut_short(tmp_path):
    write_tables(tmp_path, [2]).add_trial(Trial({"episode": 1, "success": True}))
    RunWriter(tmp_path).repair(keep_unfinished=True)
    assert [episode["trials"] for episode in RunWriter(tmp_path).episodes] == [2, 1]


def test_a_folder_with_files_is_never_taken(tmp_path):
    (tmp_path / "thesis.tex").write_text("years of work")
    for resume in (False, True):
        with pytest.raises(InputError, match="not empty"), claimed_folder(tmp_path, "graspa", resume):
            pass


def test_two_runs_never_share_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with claimed_folder(None, "graspa") as first, claimed_folder(None, "graspa") as second:
        assert first != second
        with pytest.raises(InputError, match="Another run"), claimed_folder(first, "graspa", resume=True):
            pass


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("summary.json", lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer graspgym"),
        ("summary.json", lambda text: text[:100], "summary.json is damaged"),
        ("summary.json", lambda text: "[]", "summary.json is damaged"),
        ("trials.jsonl", lambda text: text.replace("\n", "\n{oops\n", 1), "trials.jsonl, line 2"),
        ("trials.jsonl", lambda text: text[:-20], "has 2 of the run's 3"),
    ],
)
def test_damaged_or_newer_runs_are_refused(made_up_run, name, damage, message):
    folder = made_up_run("run", [("can", None)] * 3).folder
    (folder / name).write_text(damage((folder / name).read_text()))
    with pytest.raises(InputError, match=message):
        Run.open(folder)


def test_the_assertion_takes_the_interval_into_account(made_up_run):
    run = made_up_run("run", [("can", None)] * 9 + [("can", "slipped")])
    run.assert_success(0.55)
    run.assert_success(0.95, benefit_of_doubt=True)
    with pytest.raises(AssertionError, match=r"(?s)too few trials.*slipped.*run.report\.html"):
        run.assert_success(0.8)
    with pytest.raises(AssertionError, match=r"is below 99\.0%"):
        run.assert_success(0.99, benefit_of_doubt=True)
