"""Weighing a pose's cues into the log odds that it is right.

The weights are the same for every object and camera. `graspgym.benchmarks.estimate_fit` fits them on simulated frames.
"""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from .evidence import CUES

SCALE_FILE = Path(__file__).with_name("scale.json")


@dataclass(frozen=True, eq=False)
class Scale:
    """A sum of terms, each linear in the cues: the first as it is, then in turn as a bonus and as a penalty.

    Every weight has its cue's sign in `CUES`, so better evidence never lowers the odds, however unusual the frame.
    """

    weights: np.ndarray
    """(cues + 1, terms); the last row is constant."""

    @property
    def signs(self) -> np.ndarray:
        return np.resize((1.0, -1.0), self.weights.shape[1] - 1)

    def terms(self, cues: np.ndarray) -> np.ndarray:
        return cues @ self.weights[:-1] + self.weights[-1]

    def log_odds(self, cues: np.ndarray) -> np.ndarray:
        terms = self.terms(cues)
        # A smooth max(term, 0) or min(term, 0).
        return terms[:, 0] + (terms[:, 1:].sum(axis=1) + np.sqrt(terms[:, 1:] ** 2 + 1) @ self.signs) / 2

    def as_json(self) -> str:
        rows = zip([*CUES, "constant"], self.weights.round(3).tolist(), strict=True)
        return "{\n" + ",\n".join(f' "{name}": {row}' for name, row in rows) + "\n}\n"


@cache
def shipped_scale() -> Scale:
    rows = json.loads(SCALE_FILE.read_bytes())
    return Scale(np.array([rows[name] for name in [*CUES, "constant"]]))
