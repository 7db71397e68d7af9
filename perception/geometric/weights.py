"""The weights that turn a pose's cues into the log odds that it is right.

They are the same for every object and camera. `graspgym.benchmarks.verifier.fit` fits them on simulated frames.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np

from ...core.files import write_atomically
from .evidence import CUES

_FILE = Path(__file__).with_name("weights.json")
_NAMES = (*CUES, "constant")


@cache
def cue_weights() -> np.ndarray:
    """One for each cue, then a constant."""
    by_name = json.loads(_FILE.read_bytes())
    return np.array([by_name[name] for name in _NAMES])


def replace_cue_weights(weights: np.ndarray) -> None:
    write_atomically(_FILE, json.dumps(dict(zip(_NAMES, weights.round(2).tolist(), strict=True)), indent=1) + "\n")
    cue_weights.cache_clear()
