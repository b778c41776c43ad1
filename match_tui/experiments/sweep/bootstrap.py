"""Means, interquartile means and their differences, with 95% bootstrap intervals.

Resampling a million trials 2,000 times would take a minute a cell. So trials are dealt into at
most `BLOCKS` blocks, each kept as a histogram, and scipy resamples the blocks. Trials are
independent, so this estimates the same intervals; with few trials, a block is one trial.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct

from match_tui.core.arrays import Floats, Ints
from match_tui.experiments.results import Interval

if TYPE_CHECKING:
    from scipy.sparse import csr_array

RESAMPLES = 2000
BLOCKS = 500
BINS = 32  # around each quartile
FEW = 10  # trials; the percentiles of fewer hold the truth too seldom
PIECE = 50_000  # trials binned at a time


class Estimate(Struct, frozen=True):
    value: float
    ci95: Interval | None  # a single trial has none


class Averages(Struct, frozen=True):
    mean: Estimate
    iqm: Estimate  # the mean of the middle half


@dataclass(frozen=True)
class Blocks:
    """How many scores each block has in each bin, and their sum.

    Both are sparse [bins, blocks], since most trials lie in the three wide bins.
    """

    counts: "csr_array"
    sums: "csr_array"

    @classmethod
    def of(cls, scores: Floats) -> "Blocks":
        from scipy.sparse import csr_array

        count = len(scores)
        blocks, cut, order = min(count, BLOCKS), count // 4, np.argsort(scores)
        # A resample's quartile lies within 2√n ranks of the sample's, which is 4.6 standard errors.
        # Only there must bins be fine.
        near = np.rint(np.linspace(-2, 2, BINS + 1) * count**0.5).astype(int)
        edges = np.unique(np.clip([cut + near, count - cut + near], 0, count))
        counts, sums = np.zeros((2, (len(edges) + 1) * blocks))
        for first in range(0, count, PIECE):
            trials = order[first : first + PIECE]
            bins = np.searchsorted(edges, first + np.arange(len(trials)), side="right")
            places = bins * blocks + trials % blocks
            counts += np.bincount(places, minlength=len(counts))
            sums += np.bincount(places, scores[trials], minlength=len(sums))
        return cls(csr_array(counts.reshape(-1, blocks)), csr_array(sums.reshape(-1, blocks)))

    def averages(self, weights: Floats) -> Floats:
        """The mean and the IQM, [2, resamples], when blocks count `weights` [blocks, resamples]."""
        counts, sums = self.counts @ weights, self.sums @ weights
        upto = counts.cumsum(axis=0)
        total = upto[-1]
        cut = total // 4  # as `scipy.stats.trim_mean` rounds
        middle = np.diff(upto.clip(cut, total - cut), axis=0, prepend=cut[None])
        kept = (sums * middle / np.maximum(counts, 1)).sum(axis=0)
        return np.array([sums.sum(axis=0) / total, kept / (total - 2 * cut)])


def compare(
    samples: Sequence[Blocks], pairs: Sequence[tuple[int, int]] = ()
) -> tuple[list[Averages], list[Averages]]:
    """Averages of each sample, and of sample a less sample b for each pair (a, b).

    All samples are resampled alike, which pairs trial k of one with trial k of another.
    """
    blocks = samples[0].counts.shape[1]

    def with_differences(each: list[Floats]) -> Floats:
        return np.array([*each, *(each[a] - each[b] for a, b in pairs)])

    def statistic(chosen: Ints, axis: int) -> Floats:
        flat = chosen * len(chosen) + np.arange(len(chosen))[:, None]
        weights = np.bincount(flat.ravel(), minlength=flat.size).reshape(blocks, -1).astype(float)
        return with_differences([sample.averages(weights) for sample in samples])

    # These are exact, since the sample's own quartiles lie between bins.
    values = statistic(np.arange(blocks)[None], -1)[..., 0]
    intervals = [[None, None]] * len(values)
    if blocks > 1:
        intervals = _intervals(statistic, values, blocks).tolist()
    averages = [
        Averages(*map(Estimate, pair, (ends and tuple(ends) for ends in both)))
        for pair, both in zip(values.tolist(), intervals, strict=True)
    ]
    return averages[: len(samples)], averages[len(samples) :]


def _intervals(statistic: Callable[[Ints, int], Floats], values: Floats, blocks: int) -> Floats:
    """The two ends for each of `values`, on a new last axis."""
    from scipy.special import ndtr, stdtrit
    from scipy.stats import bootstrap

    # Resamples vary less than samples do, so the interval spans as many errors as Student's.
    errors = (blocks / (blocks - 1)) ** 0.5 * stdtrit(blocks - 1, 0.975)
    resampled = bootstrap(
        (np.arange(blocks),),
        statistic,
        n_resamples=RESAMPLES,
        batch=250,
        confidence_level=2 * ndtr(errors) - 1,
        method="percentile",
        rng=0,
    )
    if blocks < FEW:
        return values[..., None] + errors * resampled.standard_error[..., None] * [-1, 1]
    return np.stack(resampled.confidence_interval, axis=-1)
