"""What an experiment reports, and the one rule that says whether it agrees with the paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import hypot, sqrt

from match_tui.core.arrays import Array
from match_tui.experiments.report.charts import Chart, Series
from match_tui.experiments.report.tables import Table
from match_tui.experiments.results import Interval, Scores, interval


@dataclass(frozen=True)
class Estimate:
    """A mean over independent trials. An exact value has no margin."""

    mean: float
    margin: float = 0.0  # half of the 95% interval
    trials: int = 1

    @classmethod
    def of(cls, samples: Array) -> "Estimate":
        mean, trials = float(samples.mean()), len(samples)
        return cls._within(mean, interval(mean, float(samples.std(ddof=1)), trials), trials)

    @classmethod
    def of_team(cls, scores: Scores, trials: int) -> "Estimate":
        return cls._within(scores.team_mean, scores.team_ci95, trials)

    @classmethod
    def of_agent(cls, scores: Scores, seat: int, trials: int) -> "Estimate":
        return cls._within(scores.agent_means[seat], scores.agent_ci95[seat], trials)

    @classmethod
    def average(cls, parts: Sequence["Estimate"]) -> "Estimate":
        """Of independent estimates, each from the same number of trials."""
        mean, margin = sum(part.mean for part in parts), hypot(*(part.margin for part in parts))
        return cls(mean / len(parts), margin / len(parts), parts[0].trials)

    def minus(self, other: "Estimate") -> "Estimate":
        """Less an independent estimate from the same number of trials."""
        return Estimate(self.mean - other.mean, hypot(self.margin, other.margin), self.trials)

    @property
    def interval(self) -> Interval:
        return self.mean - self.margin, self.mean + self.margin

    @classmethod
    def _within(cls, mean: float, bounds: Interval | None, trials: int) -> "Estimate":
        assert bounds is not None, "a single trial has no interval"
        return cls(mean, bounds[1] - mean, trials)


@dataclass(frozen=True)
class Claim:
    what: str
    paper: str  # as it is printed there
    ours: Estimate
    agrees: bool


@dataclass(frozen=True)
class Report:
    title: str
    claims: Sequence[Claim] = ()
    tables: Sequence[Table] = ()
    charts: Sequence[Chart] = ()
    notes: Sequence[str] = ()  # how it was measured, and why it differs


def compare(what: str, paper: str, ours: Estimate, paper_trials: int | None = None) -> Claim:
    """They agree if chance, at the 95% level, and the paper's rounding can explain the gap.

    The paper's number is a mean too: its trials are taken to vary as much as ours do. Without
    `paper_trials` it is taken as exact.
    """
    theirs = ours.margin * sqrt(ours.trials / paper_trials) if paper_trials else 0.0
    rounding = 0.5 * 10.0 ** int(Decimal(paper).as_tuple().exponent)
    gap = abs(ours.mean - float(paper))
    return Claim(what, paper, ours, gap <= hypot(ours.margin, theirs) + rounding)


def positive(what: str, ours: Estimate) -> Claim:
    """For a claim that the paper makes in words: it holds if the whole interval is above 0."""
    return Claim(what, "> 0", ours, ours.interval[0] > 0)


def curve_of(label: str, points: Mapping[float, Estimate] | Mapping[int, Estimate]) -> Series:
    low, high = zip(*(point.interval for point in points.values()), strict=True)
    return Series(label, list(points), [point.mean for point in points.values()], low, high)
