import tracemalloc

import numpy as np
import pytest
from scipy import stats

from match_tui.experiments.sweep.bootstrap import Blocks, compare


def iqm(scores, axis=-1):
    return stats.trim_mean(scores, 0.25, axis=axis)


def plain_bootstrap(statistic, *samples):
    count = len(samples[0])
    level = 2 * stats.norm.cdf((count / (count - 1)) ** 0.5 * stats.t.ppf(0.975, count - 1)) - 1
    options = {"n_resamples": 2000, "confidence_level": level, "method": "percentile", "rng": 0}
    return tuple(stats.bootstrap(samples, statistic, **options).confidence_interval)


def test_values_by_hand():
    [averages], _ = compare([Blocks.of(np.array([100.0, 1, 2, 3, 4, 5, 6, -9]))])
    assert (averages.mean.value, averages.iqm.value) == (14.0, 3.5)


def test_one_trial_has_no_interval_and_equal_trials_a_point():
    [one], _ = compare([Blocks.of(np.array([3.0]))])
    [equal], _ = compare([Blocks.of(np.full(700, 500.0))])
    assert (one.iqm.value, one.mean.ci95, one.iqm.ci95) == (3.0, None, None)
    assert equal.mean.ci95 == equal.iqm.ci95 == (500.0, 500.0)


@pytest.mark.parametrize("trials", [10, 13, 50])
def test_few_trials_give_exactly_the_plain_bootstrap(trials):
    scores = np.random.default_rng(trials).exponential(size=trials)
    [averages], _ = compare([Blocks.of(scores)])
    assert averages.mean.ci95 == pytest.approx(plain_bootstrap(np.mean, scores))
    assert averages.iqm.ci95 == pytest.approx(plain_bootstrap(iqm, scores))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.lognormal(size=n),
        lambda rng, n: rng.normal(size=n) - 300 * (rng.random(n) < 0.01),
        lambda rng, n: 1.0 * (rng.random(n) < 0.5),
        lambda rng, n: np.minimum(rng.exponential(900, n), 500),
    ],
    ids=["skewed", "rare disasters", "won or lost", "capped"],
)
def test_many_trials_come_close_to_the_plain_bootstrap(draw):
    scores = draw(np.random.default_rng(1), 3001)
    [averages], _ = compare([Blocks.of(scores)])
    for ours, statistic in ((averages.mean, np.mean), (averages.iqm, iqm)):
        low, high = plain_bootstrap(statistic, scores)
        assert ours.value == pytest.approx(statistic(scores))
        assert ours.ci95 == pytest.approx((low, high), abs=0.1 * (high - low))


@pytest.mark.parametrize("trials", [2, 3, 7])
def test_under_ten_trials_the_mean_has_students_interval(trials):
    scores = np.random.default_rng(trials).exponential(size=trials)
    [averages], _ = compare([Blocks.of(scores)])
    low, high = stats.ttest_1samp(scores, 0).confidence_interval()
    assert averages.mean.ci95 == pytest.approx((low, high), abs=0.03 * (high - low))


@pytest.mark.parametrize("trials", [2, 5, 10])
def test_intervals_of_few_trials_hold_the_truth_as_often_as_they_claim(trials):
    samples = np.random.default_rng(4).normal(size=(1000, trials))
    averages, _ = compare(list(map(Blocks.of, samples)))
    for name in ("mean", "iqm"):
        low, high = np.transpose([getattr(each, name).ci95 for each in averages])
        assert 0.93 <= np.mean((low < 0) & (high > 0)) <= 0.98  # the IQM errs on the safe side


def test_a_difference_is_paired():
    rng = np.random.default_rng(2)
    first = rng.normal(scale=100, size=5000)
    second = first + rng.normal(1, 1, size=5000)
    _, [difference] = compare([Blocks.of(first), Blocks.of(second)], [(1, 0)])
    paired = stats.ttest_rel(second, first).confidence_interval()
    assert difference.mean.ci95 == pytest.approx(tuple(paired), abs=0.005)


def test_millions_of_trials_take_the_memory_of_one_copy():
    scores = np.random.default_rng(3).normal(size=2_000_000)
    tracemalloc.start()
    [averages], _ = compare([Blocks.of(scores)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    low, high = averages.mean.ci95
    assert high - low == pytest.approx(2 * 1.96 / len(scores) ** 0.5, rel=0.1)
    assert averages.iqm.value == pytest.approx(iqm(scores))
    assert peak < 1.5 * scores.nbytes
