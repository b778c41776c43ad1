"""A run's scores, gathered shard by shard."""

from typing import Any

import numpy as np
from msgspec import Struct, structs

from match_tui.core.arrays import Floats
from match_tui.core.errors import UserError
from match_tui.experiments.estimate import Estimate, Interval, Moments
from match_tui.experiments.shards import ShardResult

MAX_KEPT = 50_000_000  # scores in a result, at 8 bytes each


class Scores(Struct, frozen=True, kw_only=True):
    """Mean scores, with 95% intervals where the trials support them."""

    team_mean: float
    team_ci95: Interval | None
    agent_means: tuple[float, ...]
    agent_ci95: tuple[Interval | None, ...]
    agent_std: tuple[float, ...]

    @property
    def team(self) -> Estimate:
        return Estimate(self.team_mean, self.team_ci95)


class Result(Scores, frozen=True, kw_only=True, dict=True):
    """One method's scores over all shots, and for each shot. The fields are its JSON."""

    method: str
    episodes: int  # independent trials
    steps: int  # joint steps of episodes that were still running
    by_shot: tuple[Scores, ...]

    @property
    def scores(self) -> Floats:
        """Each episode's scores, [trials, shots, players]."""
        if "_scores" not in vars(self):
            raise UserError(f"only `evaluate` keeps episodes' scores, and up to {MAX_KEPT:,}")
        return vars(self)["_scores"]

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), vars(self)  # msgspec would pickle the fields alone


class ScoreTotals:
    """Takes constant memory, unless it is to keep the scores of so many trials."""

    def __init__(self, keep: int = 0) -> None:
        self.keep, self.count, self.steps = keep, 0, 0
        self._moments: dict[int, Moments] = {}  # of all shots, and then of each
        self._kept: Floats | None = None

    def add(self, shard: ShardResult) -> None:
        shots, players, trials = shard.scores.shape
        if not self.count and 0 < self.keep * shots * players <= MAX_KEPT:
            self._kept = np.empty((self.keep, shots, players))
        if self._kept is not None:
            self._kept[self.count : self.count + trials] = shard.scores.transpose(2, 0, 1)
        # A shot at a time, since a copy of a thousand would be large.
        for shot, scores in enumerate([shard.scores.mean(axis=0), *shard.scores]):
            added = Moments.of(np.vstack([scores.mean(axis=0), scores]))
            self._moments[shot] = self._moments.get(shot, Moments()) + added
        self.count, self.steps = self.count + trials, self.steps + shard.steps

    def result(self, method: str) -> Result:
        overall, *by_shot = map(_scores, self._moments.values())
        counts: dict[str, Any] = {"episodes": self.count, "steps": self.steps}
        result = Result(method=method, by_shot=tuple(by_shot), **counts, **structs.asdict(overall))
        if self._kept is not None:
            vars(result)["_scores"] = self._kept
        return result


def _scores(moments: Moments) -> Scores:
    team, *agents = moments.estimates()
    return Scores(
        team_mean=team.value,
        team_ci95=team.ci95,
        agent_means=tuple(agent.value for agent in agents),
        agent_ci95=tuple(agent.ci95 for agent in agents),
        agent_std=tuple(moments.deviation[1:].tolist()),
    )


def describe_trials(trials: int, shots: int) -> str:
    return f"{trials:,} " + (f"trials of {shots} episodes" if shots > 1 else "episodes")
