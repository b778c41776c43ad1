"""A mean with its 95% interval. Every interval that match-tui shows comes from here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from match_tui.core.arrays import Array, Floats

Interval = tuple[float, float]

NORMAL_FROM = 1000  # trials; Student's t is then within 0.2% of the normal, which needs no scipy
# Few trials mostly miss a rare outcome, and so understate both the spread and the skewness.
SPREAD_ALLOWANCE, SKEW_ALLOWANCE = 3, 3
ROUNDING = 1e-12  # scores that differ by less than this share of their size are the same


class Estimate(Struct, frozen=True, omit_defaults=True):
    value: float
    ci95: Interval | None = None  # None unless the trials vary
    constant: int = 0  # the number of trials, if there are several and all gave `value`
    is_difference: bool = False

    @classmethod
    def of(cls, trials: Array) -> Estimate:
        """The mean of independent trials, such as episodes or participants."""
        return Moments.of(np.asarray(trials, float)[None]).estimates()[0]

    @classmethod
    def over(
        cls, trials: int, value: float, ci95: Interval | None, is_difference: bool = False
    ) -> Estimate:
        """Several trials have no interval only if they all gave `value`."""
        return cls(value, ci95, trials if trials > 1 and not ci95 else 0, is_difference)

    @classmethod
    def paired(cls, first: Array, second: Array) -> Estimate:
        """The mean of `first - second`, where each trial gave one of each."""
        rows = np.array([first, second, np.subtract(first, second)], float)
        return Moments.of(rows).estimates(differences={2: (0, 1)})[2]

    @property
    def numbers(self) -> tuple[float, float | None, float | None]:
        return (self.value, *self.ci95) if self.ci95 else (self.value, None, None)


@dataclass(frozen=True)
class Moments:
    """Running statistics of several scores, in constant memory. Each array is [scores]."""

    count: int = 0
    mean: Floats | float = 0.0
    squares: Floats | float = 0.0  # the sums of the deviations' squares and cubes
    cubes: Floats | float = 0.0
    lowest: Floats | float = np.inf
    highest: Floats | float = -np.inf

    @classmethod
    def of(cls, trials: Floats) -> Moments:
        """From [scores, trials]."""
        mean = trials.mean(axis=1)
        deviations = trials - mean[:, None]
        squares = deviations * deviations
        sums = squares.sum(axis=1), (squares * deviations).sum(axis=1)
        return cls(trials.shape[1], mean, *sums, trials.min(axis=1), trials.max(axis=1))

    def __add__(self, other: Moments) -> Moments:
        """Chan's and Pébay's update, which stays exact where sums of powers would cancel."""
        a, b, shift = self.count, other.count, other.mean - self.mean
        total = a + b
        spread = shift**2 * a * b / total
        skew = spread * (a - b) + 3 * (a * other.squares - b * self.squares)
        return Moments(
            total,
            self.mean + shift * b / total,
            self.squares + (other.squares + spread),
            self.cubes + other.cubes + skew * shift / total,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )

    @property
    def deviation(self) -> Floats:
        return np.sqrt(np.asarray(self.squares) / max(self.count - 1, 1))

    def estimates(self, differences: Mapping[int, tuple[int, int]] = {}) -> list[Estimate]:
        """Student's intervals, widened for few trials, and by Johnson's (1978) term for skewness.

        `differences` maps the index of a difference to the indices of its two sides.
        """
        n, t = self.count, _student(self.count)
        mean, lowest, highest = np.array([self.mean, self.lowest, self.highest])
        size = np.maximum(highest, -lowest)
        for row, sides in differences.items():
            size[row] = size[list(sides)].max()
        varies = highest - lowest > ROUNDING * size
        error = self.deviation / n**0.5
        skewness = self.cubes * n**0.5 / np.where(varies, self.squares, 1) ** 1.5
        tail = SKEW_ALLOWANCE * skewness * (2 * t * t + 1) / (6 * n**0.5)
        reach = t * (1 + SPREAD_ALLOWANCE / n)
        below, above = error * (reach - np.minimum(tail, 0)), error * (reach + np.maximum(tail, 0))

        # A constant side of a difference may have missed outcomes that the other side had. At 95%,
        # an outcome that none of n trials had has a chance of at most `unseen`, about 3/n.
        unseen = 1 - 0.05 ** (1 / n)
        for row, (first, second) in differences.items():
            if not (varies[first] and varies[second]):
                below[row] += unseen * max(highest[first] - lowest[second], 0)
                above[row] += unseen * max(highest[second] - lowest[first], 0)

        numbers = zip(mean.tolist(), (mean - below).tolist(), (mean + above).tolist(), strict=True)
        return [
            Estimate.over(n, value, (low, high) if varies[row] else None, row in differences)
            for row, (value, low, high) in enumerate(numbers)
        ]


def iqm_scores(trials: Floats) -> Callable[[Floats], Floats]:
    """Maps `trials` to scores whose mean and interval are those of their interquartile mean.

    Its error is that of the winsorised trials (Yuen, 1974). If those don't vary, it takes the
    error of the mean, which is larger. This reorders `trials` in place.
    """
    n, cut = len(trials), len(trials) // 4  # as `scipy.stats.trim_mean` rounds
    trials.partition([cut, n - cut - 1])
    middle, kept = trials[cut : n - cut], n - 2 * cut
    low, high, iqm = float(middle[0]), float(middle[-1]), float(middle.mean())
    if low == high:
        shift = iqm - float(trials.mean())
        return lambda scores: scores + shift
    winsorised = iqm + cut * (low + high - 2 * iqm) / n
    stretch = (n * (n - 1) / max(kept * (kept - 1), 1)) ** 0.5 * _student(kept) / _student(n)
    return lambda scores: iqm + stretch * (scores.clip(low, high) - winsorised)


def _student(trials: int) -> float:
    if not 2 <= trials < NORMAL_FROM:
        return NormalDist().inv_cdf(0.975)
    from scipy.special import stdtrit

    return float(stdtrit(trials - 1, 0.975))
