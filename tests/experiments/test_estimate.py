from functools import cache

import numpy as np
import pytest
from scipy import stats

from match_tui import evaluate
from match_tui.experiments.estimate import Estimate, Moments, iqm_scores


def widened(trials):
    ends = np.subtract(stats.ttest_1samp(trials, 0).confidence_interval(), trials.mean())
    return tuple(trials.mean() + ends * (1 + 3 / len(trials)))


def iqm(trials):
    return Estimate.of(iqm_scores(trials.copy())(trials))


@pytest.mark.parametrize("half", [1, 4, 900])
def test_symmetric_scores_have_students_interval_widened(half):
    trials = np.random.default_rng(0).normal(size=half)
    trials = np.concatenate([trials, -trials]) + 7
    assert Estimate.of(trials).ci95 == pytest.approx(widened(trials), abs=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_only_the_end_towards_a_long_tail_moves_out(sign):
    trials = np.random.default_rng(0).exponential(size=20)
    low, high = widened(trials)
    johnson = stats.skew(trials) * (2 * 2.093024**2 + 1) / (6 * 20**0.5) * stats.sem(trials)
    ours = sorted(sign * end for end in Estimate.of(sign * trials).ci95)
    assert ours == pytest.approx([low, high + 3 * johnson])


@pytest.mark.parametrize(
    ("trials", "has_interval"),
    [
        ([3], False),
        ([3, 4], True),
        ([0.1] * 700, False),
        ([500] * 48 + [499, 20], False),
        ([0] * 48 + [1, 1], False),
        ([500] * 47 + [499, 20, 300], True),
    ],
)
def test_nearly_constant_scores_have_no_interval(trials, has_interval):
    assert (Estimate.of(trials).ci95 is not None) == has_interval


@pytest.mark.parametrize("sizes", [(3, 1, 20), (900, 900)])
def test_shards_add_up_to_the_whole_however_large_the_mean(sizes):
    trials = 1e9 + np.random.default_rng(0).exponential(size=(2, sum(sizes))).round()
    total = sum(map(Moments.of, np.split(trials, np.cumsum(sizes)[:-1], axis=1)), Moments())
    assert total.squares / total.count == pytest.approx(trials.var(axis=1))
    assert total.cubes / total.count == pytest.approx(stats.moment(trials, 3, axis=1), rel=1e-5)
    assert total.ties[1].tolist() == (trials == 1e9).sum(axis=1).tolist()


def test_the_interquartile_mean_has_yuens_interval():
    assert iqm(np.array([100.0, 1, 2, 3, 4, 5, 6, -9])).value == pytest.approx(3.5)
    trials = np.random.default_rng(0).standard_t(2, size=9)
    trials = np.concatenate([trials, -trials])
    winsorised = stats.mstats.winsorize(trials, (0.25, 0.25))
    margin = stats.t.ppf(0.975, 9) * (winsorised.var() * 18 / (10 * 9)) ** 0.5 * (1 + 3 / 18)
    assert iqm(trials).ci95 == pytest.approx((-margin, margin))


def test_a_difference_is_paired():
    rng = np.random.default_rng(2)
    first = rng.normal(scale=100, size=5000)
    second = first + rng.normal(1, 1, size=5000)
    theirs = stats.ttest_rel(second, first).confidence_interval()
    assert Estimate.paired(second, first).ci95 == pytest.approx(theirs, abs=0.002)
    assert Estimate.paired(first[:20], np.zeros(20)).ci95 is None
    assert Estimate.paired(first, np.zeros(5000)) == Estimate.of(first)


@cache
def population(name):
    rng = np.random.default_rng(1)
    if name == "exponential":
        return rng.exponential(size=9999)
    if name == "seldom won":
        return 1.0 * (rng.random(9999) < 0.1)
    if name == "capped":
        return 500 - rng.exponential(60, 9999) * (rng.random(9999) < 0.1)
    if name == "a rare high score":
        shares = np.array([305, 712, 313, 58, 18, 12, 18, 7, 34, 23])
        return np.repeat(20.0 * np.arange(1, 11), shares)
    scenario, *method = name.split()
    return evaluate(scenario, method=method, episodes=1000)[0].scores.mean(axis=(1, 2))


@pytest.mark.parametrize(
    "name",
    [
        "cartpole",
        "cartpole thompson",
        "cartpole none",
        "gridworld oracle",
        "exponential",
        "seldom won",
        "capped",
        "a rare high score",
    ],
)
def test_the_intervals_that_are_given_hold_the_truth(name):
    scores, rng = population(name), np.random.default_rng(0)
    for trials in 10, 20, 50:
        estimates = Moments.of(rng.choice(scores, (4000, trials))).estimates()
        given = [each.ci95 for each in estimates if each.ci95]
        assert sum(low <= scores.mean() <= high for low, high in given) >= 0.9 * len(given)
    assert given or name == "cartpole"  # whose default method may never drop the pole
