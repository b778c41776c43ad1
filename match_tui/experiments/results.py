"""Means and intervals, gathered shard by shard in constant memory."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from msgspec import Struct

from match_tui.core.arrays import Floats
from match_tui.experiments.shards import ShardResult

Interval = tuple[float, float]

# From here on Student's t is within 0.2% of the normal, and not worth the import of scipy.
NORMAL_FROM = 1000


class Scores(Struct, frozen=True, kw_only=True):
    """Mean scores with 95% intervals, which a single trial doesn't have."""

    team_mean: float
    team_ci95: Interval | None
    agent_means: tuple[float, ...]
    agent_ci95: tuple[Interval | None, ...]
    agent_std: tuple[float, ...]


class Result(Scores, frozen=True, kw_only=True):
    """One method's scores over all shots, and for each shot."""

    method: str
    episodes: int  # independent trials
    steps: int  # joint steps of episodes that were still running
    by_shot: tuple[Scores, ...]


@dataclass
class Tally:
    """Running moments, [all shots and then each, team and then each player]."""

    count: int = 0
    steps: int = 0
    mean: Floats | float = 0.0
    squares: Floats | float = 0.0  # the sum of squared deviations

    def add(self, shard: ShardResult) -> None:
        """Chan's update, which stays exact where sums of squares would cancel."""
        # A shot at a time, since a copy of a thousand would be large.
        shots = shard.scores.mean(axis=0), *shard.scores
        mean, variance = np.stack([_moments(scores) for scores in shots], axis=1)
        added = shard.scores.shape[-1]
        total, shift = self.count + added, mean - self.mean
        self.squares += added * variance + shift**2 * self.count * added / total
        self.mean += shift * added / total
        self.count, self.steps = total, self.steps + shard.steps

    def result(self, method: str) -> Result:
        deviation = np.sqrt(self.squares / max(self.count - 1, 1))
        overall, *by_shot = map(self._scores, np.asarray(self.mean).tolist(), deviation.tolist())
        totals = {name: getattr(overall, name) for name in Scores.__struct_fields__}
        return Result(
            method=method, episodes=self.count, steps=self.steps, by_shot=tuple(by_shot), **totals
        )

    def _scores(self, means: list[float], deviations: list[float]) -> Scores:
        team, *agents = (
            interval(*pair, self.count) for pair in zip(means, deviations, strict=True)
        )
        return Scores(
            team_mean=means[0],
            team_ci95=team,
            agent_means=tuple(means[1:]),
            agent_ci95=tuple(agents),
            agent_std=tuple(deviations[1:]),
        )


def _moments(scores: Floats) -> Floats:
    """The mean and variance of the team and of each player, from [players, episodes]."""
    scores = np.vstack([scores.mean(axis=0), scores])
    return np.array([scores.mean(axis=1), scores.var(axis=1)])


def interval(mean: float, deviation: float, count: int) -> Interval | None:
    """The 95% interval of a mean."""
    if count < 2:
        return None
    if count >= NORMAL_FROM:
        quantile = NormalDist().inv_cdf(0.975)
    else:
        from scipy.special import stdtrit

        quantile = float(stdtrit(count - 1, 0.975))
    margin = quantile * deviation / count**0.5
    return mean - margin, mean + margin
