"""A mean with its 95% interval. Every interval that match-tui shows comes from here."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from match_tui.core.arrays import Array, Floats

Interval = tuple[float, float]

NORMAL_FROM = 1000  # trials; Student's t is then within 0.2% of the normal, which needs no scipy
DIFFERING = 3  # trials that must differ from the best score, and from the worst
# Few trials mostly miss a rare outcome, and so understate both the spread and the skewness.
SPREAD_ALLOWANCE, SKEW_ALLOWANCE = 3, 3
FEW = 100  # trials; beyond, an outcome that none had is too rare to shift a difference

NO_INTERVAL = (
    "No interval (-) where the trials can't support one: they are too few, or nearly all score the"
    " same, so a rarer outcome may have been missed."
)


class Estimate(Struct, frozen=True):
    value: float
    ci95: Interval | None = None  # None where the trials can't support one

    @classmethod
    def of(cls, trials: Array) -> "Estimate":
        """The mean of independent trials, such as episodes or participants."""
        return Moments.of(np.asarray(trials, float)[None]).estimates()[0]

    @classmethod
    def paired(cls, first: Array, second: Array) -> "Estimate":
        """The mean of `first - second`, where each trial gave one of each."""
        return cls.of(np.subtract(first, second)).between(cls.of(first), cls.of(second), len(first))

    def between(self, first: "Estimate", second: "Estimate", trials: int) -> "Estimate":
        """This as their difference, in which one side's noise hides what the other has missed."""
        return self if trials >= FEW or (first.ci95 and second.ci95) else Estimate(self.value)

    @property
    def numbers(self) -> tuple[float, float | None, float | None]:
        return (self.value, *self.ci95) if self.ci95 else (self.value, None, None)


@dataclass(frozen=True)
class Moments:
    """All that the estimates of several scores need, in constant memory. Arrays are [scores]."""

    count: int = 0
    mean: Floats | float = 0.0
    squares: Floats | float = 0.0  # the sums of the deviations' squares and cubes
    cubes: Floats | float = 0.0
    ends: Floats | float = -np.inf  # [2, scores]: the best score, and minus the worst
    ties: Array | int = 0  # how many trials have each of those

    @classmethod
    def of(cls, trials: Floats) -> "Moments":
        """From [scores, trials]."""
        mean, ends = trials.mean(axis=1), np.array([trials.max(axis=1), -trials.min(axis=1)])
        ties = np.array([trials == ends[0, :, None], trials == -ends[1, :, None]]).sum(axis=2)
        deviations = trials - mean[:, None]
        squares = deviations * deviations
        cubes = (squares * deviations).sum(axis=1)
        return cls(trials.shape[1], mean, squares.sum(axis=1), cubes, ends, ties)

    def __add__(self, other: "Moments") -> "Moments":
        """Chan's and Pébay's update, which stays exact where sums of powers would cancel."""
        a, b, shift = self.count, other.count, other.mean - self.mean
        total, ends = a + b, np.maximum(self.ends, other.ends)
        spread = shift**2 * a * b / total
        skew = spread * (a - b) + 3 * (a * other.squares - b * self.squares)
        return Moments(
            total,
            self.mean + shift * b / total,
            self.squares + (other.squares + spread),
            self.cubes + other.cubes + skew * shift / total,
            ends,
            self.ties * (self.ends == ends) + other.ties * (other.ends == ends),
        )

    @property
    def deviation(self) -> Floats:
        return np.sqrt(np.asarray(self.squares) / max(self.count - 1, 1))

    def estimates(self) -> list[Estimate]:
        """Student's intervals, widened, and more towards a long tail by Johnson's (1978) term."""
        n, t = self.count, _student(self.count)
        error = self.deviation / n**0.5
        supported = (error > 0) & (n - np.max(self.ties, axis=0) >= min(DIFFERING, n - 1))
        skewness = self.cubes * n**0.5 / np.where(supported, self.squares, 1) ** 1.5
        tail = SKEW_ALLOWANCE * skewness * (2 * t * t + 1) / (6 * n**0.5)
        reach = t * (1 + SPREAD_ALLOWANCE / n)
        below, above = error * (reach - np.minimum(tail, 0)), error * (reach + np.maximum(tail, 0))
        numbers = np.transpose([self.mean, self.mean - below, self.mean + above]).tolist()
        return [
            Estimate(mean, (low, high) if has_interval else None)
            for (mean, low, high), has_interval in zip(numbers, supported, strict=True)
        ]


def iqm_scores(trials: Floats) -> Callable[[Floats], Floats]:
    """Maps `trials` to scores whose mean and interval are those of their interquartile mean.

    Its error is that of the winsorised trials (Yuen, 1974). This reorders `trials` in place.
    """
    n, cut = len(trials), len(trials) // 4  # as `scipy.stats.trim_mean` rounds
    trials.partition([cut, n - cut - 1])
    middle, kept = trials[cut : n - cut], n - 2 * cut
    low, high, iqm = float(middle[0]), float(middle[-1]), float(middle.mean())
    winsorised = iqm + cut * (low + high - 2 * iqm) / n
    stretch = (n * (n - 1) / max(kept * (kept - 1), 1)) ** 0.5 * _student(kept) / _student(n)
    return lambda scores: iqm + stretch * (scores.clip(low, high) - winsorised)


def _student(trials: int) -> float:
    if not 2 <= trials < NORMAL_FROM:
        return NormalDist().inv_cdf(0.975)
    from scipy.special import stdtrit

    return float(stdtrit(trials - 1, 0.975))
