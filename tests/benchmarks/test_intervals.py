import numpy as np
import pytest
from scipy.stats import binomtest

from graspgym.benchmarks.intervals import paired_difference, success_interval


def singles(outcomes):
    return {episode: (int(won), 1) for episode, won in enumerate(outcomes)}


def tables(rng, shift=0.0):
    """Thirty tables of five picks, each table with a difficulty of its own. The mean rate is 0.75 + `shift`."""
    return {episode: (rng.binomial(5, np.clip(rng.beta(1.5, 0.5) + shift, 0, 1)), 5) for episode in range(30)}


@pytest.mark.parametrize(("successes", "trials"), [(0, 10), (7, 10), (50, 50), (238, 250), (1, 1)])
def test_independent_trials_get_wilsons_interval(successes, trials):
    expected = binomtest(successes, trials).proportion_ci(method="wilson")
    assert success_interval(singles(np.arange(trials) < successes)) == pytest.approx(expected)


def test_tables_that_go_all_or_nothing_count_once_each():
    assert success_interval({i: (5 * (i < 7), 5) for i in range(10)}) == pytest.approx(
        binomtest(7, 10).proportion_ci(method="wilson")
    )


def test_the_interval_covers_the_truth_though_picks_share_tables(rng):
    intervals = np.array([success_interval(tables(rng)) for _ in range(600)])
    assert 0.93 <= np.mean((intervals[:, 0] <= 0.75) & (intervals[:, 1] >= 0.75)) <= 0.99


def test_single_trials_get_mcnemars_exact_test():
    difference = paired_difference(singles([1] * 2 + [0] * 10 + [1] * 38), singles([0] * 2 + [1] * 48))
    assert difference.value == pytest.approx(0.16)
    assert difference.p_value == pytest.approx(binomtest(2, 12).pvalue)
    assert 0 < difference.interval[0] < 0.05 and 0.27 < difference.interval[1] < 0.32


def test_no_change_still_has_an_interval():
    difference = paired_difference(singles([1] * 50), singles([1] * 50))
    assert (difference.value, difference.p_value) == (0, 1)
    assert difference.interval == pytest.approx((-0.04, 0.04), abs=0.005)


def test_the_paired_test_keeps_its_level_and_finds_a_real_change(rng):
    assert np.mean([paired_difference(tables(rng), tables(rng)).p_value < 0.05 for _ in range(150)]) <= 0.08
    assert paired_difference(tables(rng), tables(rng, shift=-0.5)).p_value < 0.01
