"""Intervals and paired tests for success rates. Picks from one table are alike, so the episode is the unit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

Tally = Mapping[int, tuple[int, int]]
"""For each episode: its successes and its trials."""

_Z = NormalDist().inv_cdf(0.975)
_SIGN_FLIPS = 20_000


def tally(trials: Iterable[Mapping[str, Any]]) -> dict[int, tuple[int, int]]:
    counts: dict[int, tuple[int, int]] = {}
    for trial in trials:
        successes, total = counts.get(trial["episode"], (0, 0))
        counts[trial["episode"]] = successes + trial["success"], total + 1
    return counts


def success_interval(episodes: Tally) -> tuple[float, float]:
    """Wilson's 95% interval, on the number of independent trials that the episodes are worth."""
    if not episodes:
        return 0.0, 1.0
    successes, totals = np.array(list(episodes.values())).T
    rate, count = successes.sum() / totals.sum(), _effective_trials(successes, totals)
    middle = rate + _Z**2 / (2 * count)
    half_width = _Z * np.sqrt(rate * (1 - rate) / count + _Z**2 / (4 * count**2))
    low, high = np.array([middle - half_width, middle + half_width]) / (1 + _Z**2 / count)
    return float(low) if rate > 0 else 0.0, float(high) if rate < 1 else 1.0


def _effective_trials(successes: np.ndarray, totals: np.ndarray) -> float:
    """Korn and Graubard's effective sample size, kept between the number of episodes and that of trials."""
    episodes, trials = len(totals), totals.sum()
    if episodes in (1, trials):
        return episodes
    from scipy.special import stdtrit

    rate = successes.sum() / trials
    variance = episodes / (episodes - 1) * np.sum((successes - rate * totals) ** 2) / trials**2
    worth = min(trials, rate * (1 - rate) / variance) if variance > 0 else trials
    return max(episodes, worth * (stdtrit(trials - 1, 0.975) / stdtrit(episodes - 1, 0.975)) ** 2)


@dataclass(frozen=True)
class Difference:
    value: float
    """The second success rate less the first."""
    interval: tuple[float, float]
    p_value: float
    """Two-sided."""


def paired_difference(first: Tally, second: Tally) -> Difference:
    """Over the episodes in both. With one trial in each, the test is McNemar's exact one."""
    shared = sorted(first.keys() & second.keys())
    (wins_a, totals_a), (wins_b, totals_b) = (
        np.array([run[episode] for episode in shared]).T for run in (first, second)
    )
    rate_a, rate_b = wins_a.sum() / totals_a.sum(), wins_b.sum() / totals_b.sum()
    residuals = (wins_b - rate_b * totals_b) / totals_b.sum() - (wins_a - rate_a * totals_a) / totals_a.sum()
    # Half a changed episode each way keeps the interval from vanishing when nothing changed.
    half_width = _Z * np.sqrt(np.sum(residuals**2) + 1 / len(shared) ** 2)
    value = float(rate_b - rate_a)
    pooled = (wins_a.sum() + wins_b.sum()) / (totals_a.sum() + totals_b.sum())
    changes = (wins_b - wins_a) - pooled * (totals_b - totals_a)
    return Difference(value, (max(-1.0, value - half_width), min(1.0, value + half_width)), _sign_flip_test(changes))


def _sign_flip_test(changes: np.ndarray) -> float:
    """How often swapping the two runs at random, episode by episode, gives as large a total."""
    from scipy.special import bdtr

    changes = changes[np.abs(changes) > 1e-9]
    sizes, counts = np.unique(np.abs(changes).round(9), return_counts=True)
    if len(sizes) <= 1:
        return min(1.0, 2 * float(bdtr(min((changes > 0).sum(), (changes < 0).sum()), len(changes), 0.5)))
    totals = (2 * np.random.default_rng(0).binomial(counts, 0.5, (_SIGN_FLIPS, len(counts))) - counts) @ sizes
    return float((1 + np.sum(np.abs(totals) >= abs(changes.sum()) - 1e-6)) / (1 + _SIGN_FLIPS))
