import json


def test_the_speed_command_prints_ratios_and_the_peer_draws_the_same_scene(graspgym, tmp_path):
    status, text = graspgym("speed", "rendering", "--quick", "--out", tmp_path / "speed.json")
    [case] = json.loads((tmp_path / "speed.json").read_text())["groups"]["rendering"]["cases"]
    assert status == 0 and f"{case['peers'][0]['seconds'] / case['ours']['seconds']:.2f}× as fast" in text
    assert float(case["peers"][0]["note"].split()[3]) < 2


def test_an_unknown_group_lists_the_known_ones(graspgym):
    status, text = graspgym("speed", "renderin")
    assert status == 1 and "meshes" in text and "cases" not in text
