"""A run's scores: gathered shard by shard, and shown as tables."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from msgspec import Struct, structs

from match_tui.core.arrays import Floats
from match_tui.core.errors import UserError
from match_tui.experiments.estimate import Estimate, Interval, Moments
from match_tui.experiments.report.page import as_html
from match_tui.experiments.report.tables import Table, Value, decimals_for
from match_tui.experiments.shards import ShardResult
from match_tui.files import as_columns, pick_table

MAX_KEPT = 50_000_000  # scores in a result, at 8 bytes each
MEAN = "mean", "mean_low", "mean_high"  # the columns of the team's estimate in a tidy table


class Scores(Struct, frozen=True, kw_only=True):
    """Mean scores, with 95% intervals where the trials vary."""

    team_mean: float
    team_ci95: Interval | None
    agent_means: tuple[float, ...]
    agent_ci95: tuple[Interval | None, ...]
    agent_std: tuple[float, ...]

    @property
    def team(self) -> Estimate:
        return Estimate(self.team_mean, self.team_ci95)

    @property
    def numbers(self) -> tuple[float | None, ...]:
        return *self.team.numbers, *self.agent_means


class Result(Scores, frozen=True, kw_only=True, dict=True):
    """One method's scores over all shots and in each shot, with the fields of `run --json`."""

    method: str
    episodes: int  # independent trials
    steps: int  # joint steps of episodes that were still running
    by_shot: tuple[Scores, ...]

    @property
    def scores(self) -> Floats:
        """Each episode's scores, [trials, shots, players]."""
        if "_scores" not in vars(self):
            raise UserError(f"only `evaluate` keeps episodes' scores, and at most {MAX_KEPT:,}")
        return vars(self)["_scores"]

    @property
    def team(self) -> Estimate:
        return Estimate.over(self.episodes, self.team_mean, self.team_ci95)

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), vars(self)  # msgspec would pickle the fields alone

    def _repr_html_(self) -> str:
        return Results([self])._repr_html_()


class Results(list[Result]):
    """A result for each method. In a notebook it shows as the table of `match-tui run`."""

    def columns(self, table: str = "methods") -> dict[str, list[Any]]:
        """A tidy table for `pandas.DataFrame`: methods, curves or episodes."""
        methods = ([r.method, r.episodes, r.steps, *r.numbers] for r in self)
        curves = ([r.method, n, *s.numbers] for r in self for n, s in enumerate(r.by_shot, 1))
        episodes = (
            [result.method, *row]
            for result in self
            for rows in episode_rows(result.scores.transpose(1, 2, 0))
            for row in rows
        )
        tables: dict[str, tuple[list[str], Iterator[list[Any]]]] = {
            "methods": (["trials", "steps", *MEAN], methods),
            "curves": (["shot", *MEAN], curves),
            "episodes": (["trial", "shot", "team"], episodes),
        }
        names, rows = pick_table(tables, table)
        return as_columns(["method", *names, *agent_columns(self)], rows)

    def table(self, title: str = "Mean scores") -> Table:
        rows: list[list[Value]] = []
        for result in self:
            shots = enumerate(result.by_shot if len(result.by_shot) > 1 else (), 1)
            for name, scores in [(result.method, result), *((f"  shot {n}", s) for n, s in shots)]:
                team = Estimate.over(result.episodes, scores.team_mean, scores.team_ci95)
                rows.append([name, team, *scores.agent_means])
        if self:
            title += f" over {describe_trials(self[0].episodes, len(self[0].by_shot))}"
        agents = (name.replace("_", " ") for name in agent_columns(self))
        decimals = decimals_for([mean for result in self for mean in result.agent_means])
        return Table(title, ("method", "team", *agents), rows, decimals=decimals)

    def _repr_html_(self) -> str:
        return as_html(self.table())


class ScoreTotals:
    """Adds up shards in constant memory, unless it is to keep the scores of `keep` trials."""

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
        # Each shot is added by itself, since a copy of a thousand shots would be large.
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


def agent_columns(results: Iterable[Result]) -> list[str]:
    players = max((len(result.agent_means) for result in results), default=0)
    return [f"agent_{seat + 1}" for seat in range(players)]


def episode_rows(scores: Floats, first_trial: int = 1) -> Iterator[list[tuple[float, ...]]]:
    """For each shot of `scores` [shots, players, trials], rows of trial, shot, team and agents."""
    trials = range(first_trial, first_trial + scores.shape[2])
    for shot, players in enumerate(scores, 1):
        numbers = np.vstack([players.mean(axis=0), players]).tolist()
        yield list(zip(trials, [shot] * len(trials), *numbers, strict=True))


def describe_trials(trials: int, shots: int) -> str:
    plural = "s" * (trials > 1)
    return f"{trials:,} " + (
        f"trial{plural} of {shots} episodes" if shots > 1 else f"episode{plural}"
    )
