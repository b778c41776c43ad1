from functools import cache

import numpy as np
import pytest
from scipy import stats

from match_tui import evaluate
from match_tui.experiments.estimate import Estimate, Moments, iqm_scores
from match_tui.experiments.report.tables import with_interval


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


@pytest.mark.parametrize("trials", [[3, 4], [500] * 49 + [499], [0] * 48 + [1, 1]])
def test_trials_that_vary_at_all_have_an_interval(trials):
    assert Estimate.of(trials).ci95 and iqm(np.array(trials, float)).ci95


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate.of([3]), "-"),
        (Estimate.of([0.1] * 700), "all 700 scored 0.100"),
        (Estimate.of([0.1 + 0.2, 0.3]), "all 2 scored 0.300"),
        (Estimate.paired([5, 7, 9], [3, 5, 7]), "all 3 differed by 2.00"),
    ],
)
def test_trials_that_do_not_vary_are_counted(estimate, text):
    assert with_interval(estimate)[1] == text


@pytest.mark.parametrize("trials", [5, 20, 100])
@pytest.mark.parametrize("wins", [1, 2, 4])
def test_a_few_wins_reach_the_exact_binomial_interval(trials, wins):
    exact = stats.binomtest(wins, trials).proportion_ci()
    low, high = Estimate.of(np.arange(trials) < wins).ci95
    assert low <= exact.low and exact.high <= high


@pytest.mark.parametrize("sizes", [(3, 1, 20), (900, 900)])
def test_shards_add_up_to_the_whole_however_large_the_mean(sizes):
    trials = 1e9 + np.random.default_rng(0).exponential(size=(2, sum(sizes))).round()
    total = sum(map(Moments.of, np.split(trials, np.cumsum(sizes)[:-1], axis=1)), Moments())
    assert total.squares / total.count == pytest.approx(trials.var(axis=1))
    assert total.cubes / total.count == pytest.approx(stats.moment(trials, 3, axis=1), rel=1e-5)
    assert np.array_equal([total.lowest, total.highest], [trials.min(axis=1), trials.max(axis=1)])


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


def test_a_gain_over_a_constant_allows_for_outcomes_that_the_constant_side_missed():
    gains = np.tile([0.25, 0.5, 0.25, 0.5], 5)
    low, high = Estimate.of(gains).ci95
    unseen = stats.binomtest(0, 20, alternative="less").proportion_ci().high
    assert Estimate.paired(gains, np.zeros(20)).ci95 == pytest.approx((low - unseen * 0.5, high))
    assert Estimate.paired(np.zeros(20), gains).ci95 == pytest.approx((-high, unseen * 0.5 - low))


@cache
def population(name):
    rng = np.random.default_rng(1)
    made = {
        "exponential": rng.exponential(size=9999),
        "seldom won": 1.0 * (rng.random(9999) < 0.1),
        "capped": 500 - rng.exponential(60, 9999) * (rng.random(9999) < 0.1),
        "foragers": np.repeat([0, 0.17, 0.25, 0.33, 0.5], [2, 1, 1, 2, 14]),
        "rarely high": np.repeat(
            20.0 * np.arange(1, 11), [305, 712, 313, 58, 18, 12, 18, 7, 34, 23]
        ),
    }
    if name in made:
        return made[name]
    scenario, method = name.split()
    return evaluate(scenario, method=method, episodes=1000)[0].scores.mean(axis=(1, 2))


def check_coverage(samples, estimates, truth):
    """Every sample that varies has an interval, and nine in ten of those hold the truth."""
    assert [bool(each.ci95) for each in estimates] == list(np.ptp(samples, axis=1) > 0)
    given = [each.ci95 for each in estimates if each.ci95]
    assert len(given) > len(samples) / 2
    assert sum(low <= truth <= high for low, high in given) >= 0.9 * len(given)


@pytest.mark.parametrize("trials", [10, 20, 50])
@pytest.mark.parametrize(
    "name",
    [
        "cartpole thompson",
        "cartpole none",
        "gridworld thompson",
        "exponential",
        "seldom won",
        "capped",
        "foragers",
        "rarely high",
    ],
)
def test_intervals_of_the_mean_and_the_iqm_hold_the_truth(name, trials):
    scores = population(name)
    samples = np.random.default_rng(0).choice(scores, (3000, trials))
    check_coverage(samples, Moments.of(samples).estimates(), scores.mean())
    winsorised = np.array([iqm_scores(each.copy())(each) for each in samples[:500]])
    check_coverage(samples[:500], Moments.of(winsorised).estimates(), stats.trim_mean(scores, 0.25))


@pytest.mark.parametrize("trials", [10, 20, 50])
@pytest.mark.parametrize("names", [("foragers", "seldom won"), ("cartpole thompson", "capped")])
def test_intervals_of_differences_hold_the_truth(names, trials):
    rng = np.random.default_rng(0)
    first, second = (rng.choice(population(name), (500, trials)) for name in names)
    truth = population(names[0]).mean() - population(names[1]).mean()
    check_coverage(first - second, list(map(Estimate.paired, first, second)), truth)
