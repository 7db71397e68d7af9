import signal

import numpy as np
import pytest

from graspgym.assets.folders import data_folder
from graspgym.core.render import default_renderer

# A shell starts background jobs with Ctrl-C ignored, and several tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def opengl():
    if default_renderer().name != "opengl":
        pytest.skip("needs OpenGL")


@pytest.fixture(scope="session")
def data():
    """Returns a function that gives a path in the data folder, or skips the test without it."""

    def find(relative):
        path = data_folder() / relative
        if not path.exists():
            pytest.skip(f"needs {relative} in GRASPGYM_DATA")
        return path

    return find
