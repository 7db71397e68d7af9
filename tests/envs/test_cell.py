import pickle
import re

import numpy as np
import pytest

from graspgym.core.errors import InputError
from graspgym.envs import Cell, Setup, cell_template, load_cell

VERSION_1 = """format_version = 1
[robot]
model = "ur5e"
[camera]
position = [0, 0.5, 0.5]
fx = 600
fy = 590.5
[gripper]
finger_width = 0.01
[[obstacles]]
size = [0.5, 0.01, 0.1]
position = [0, 0.2, 0.05]
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(content):
        path = tmp_path / "my cell.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_cell(path)

    return write_and_load


def test_a_version_1_file_reaches_the_setup(load):
    setup = pickle.loads(pickle.dumps(Setup(load(VERSION_1), {})))
    assert (setup.robot.name, setup.robot.gripper.finger_width) == ("ur5e", 0.01)
    assert (setup.intrinsics.fx, setup.intrinsics.fy, len(setup.fixtures)) == (600, 590.5, 2)
    np.testing.assert_allclose(setup.camera_pose(setup.robot.home).translation, (0, 0.5, 0.5))


def test_the_template_shows_the_defaults_and_every_key(load):
    assert load(cell_template()).model_dump() == Cell().model_dump()
    for table, keys in Cell().model_dump(exclude={"obstacles", "real"}).items():
        for key in keys:
            assert re.search(rf"^(# )?{key} = ", cell_template(), re.MULTILINE), f"{table}.{key}"


def test_windows_saves_give_the_same_cell(load):
    assert load(VERSION_1.replace("\n", "\r\n").encode("utf-8-sig")) == load(VERSION_1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[griper]\nforce = 1", "Did you mean 'gripper'"),
        ("[gripper]\nforse = 1", "Did you mean 'force'"),
        ("[gripper]\nforce = '40'", "gripper.force"),
        ("[gripper]\nforce = nan", "gripper.force"),
        ("[table]\nsize = [900, 600]", "table.size"),
        ("[robot]\nmodel = 'ur6'", "Valid names: ur5"),
        ("[camera]\npose = [[2,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,0,1]]", "rigid"),
        ("[limits]\nworkspace_min = [2, 0, 0]", "below"),
        ("format_version = 2", "format_version"),
        ("[robot", "line 1|end of document"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(load, text, message):
    with pytest.raises(InputError, match=f"my cell.toml.*({message})"):
        load(text)


def test_mangled_files_raise_nothing_but_input_errors(load, rng):
    uncommented = re.sub(r"(?m)^# (?!pose)(?=\w+ = |\[\[)", "", cell_template())
    lines, refused = [line for line in uncommented.splitlines() if line and not line.startswith("#")], 0
    for _ in range(150):
        mangled, line = lines.copy(), rng.integers(len(lines))
        value = rng.choice(["-1", "0", "1e99", "inf", "[]", "[1]", "'x'", "true", "{a = 1}", "0.05", "[0, 0, 0]"])
        mangled[line] = re.sub("=.*", f"= {value}", mangled[line])
        try:
            setup = Setup(load("\n".join(mangled)), {})
            assert np.isfinite(setup.camera_pose(setup.views[0]).matrix).all()
        except InputError:
            refused += 1
    assert 50 < refused < 150


def test_a_real_robot_starts_slowly_unless_the_file_says_otherwise():
    limits = Cell().changed({"limits.tool_speed": 0.2}).cautious().limits
    assert (limits.tool_speed, limits.joint_speed) == (0.2, 0.5)
