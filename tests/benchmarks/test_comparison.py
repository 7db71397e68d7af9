import json

PICKED, SLIPPED = ("can", None), ("can", "slipped")


def test_runs_are_paired_on_the_trials_that_they_share(made_up_run, graspgym):
    before = made_up_run("before", [SLIPPED] * 8 + [PICKED] * 12 + [SLIPPED] * 5, agent="old")
    after = made_up_run("after", [PICKED] * 19 + [("can", "missed")], agent="new")
    status, text = graspgym("compare", before.folder, after.folder)
    assert status == 0
    for expected in (
        "old → new",
        "12 of 20 before, 19 of 20 after",
        "+35.0 points",
        "p = 0.039, better",
        "can: missed",
    ):
        assert expected in text
    [comparison] = json.loads(graspgym("compare", before.folder, after.folder, "--json")[1])["comparisons"]
    assert [old["episode"] for old, _ in comparison["changed"]] == [*range(8), 19]


def test_runs_on_other_scenes_are_not_comparable(made_up_run, graspgym):
    first, same = made_up_run("first", [PICKED] * 5), made_up_run("same", [PICKED] * 5)
    seeded, other = made_up_run("seeded", [PICKED] * 5, seed=1), made_up_run("other", [("[red]mug", None)] * 5)
    status, text = graspgym("compare", first.folder, seeded.folder, other.folder, same.folder)
    assert status == 1 and text.count("not comparable") == 2 and text.count("no clear difference") == 1
    assert "seed is 0 in one and 1 in the other" in text and "meshes differ ([red]mug, can)" in text


def test_a_folder_that_is_no_run_is_named(tmp_path, graspgym):
    status, text = graspgym("compare", tmp_path, tmp_path)
    assert status == 1 and f"{tmp_path} is not the folder of a finished run" in text
