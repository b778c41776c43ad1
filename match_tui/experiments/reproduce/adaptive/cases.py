"""Plays a set of teams under several methods, and gives the mean beside the worst case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from msgspec import structs

from match_tui.core.arrays import Floats
from match_tui.core.mind import following
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.adaptive.teams import Team
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Settings
from match_tui.scenarios.methods import Method
from match_tui.scenarios.team import make_minds, start_loop

SHOTS, TURN = 10, 5  # treacherous advisers turn after so many episodes


@dataclass(frozen=True)
class Case:
    name: str
    teams: Sequence[Settings]
    trials: int = 5000
    episodes: Sequence[tuple[int, int]] = ((1, 1),)  # the first and the last, for each row
    seats: tuple[int, ...] = ()  # whose scores count, if not the whole team's


def scores(lab: Lab, cases: Sequence[Case], methods: Sequence[str | Method]) -> list[Floats]:
    """For each case, [rows, methods, teams, trials]."""
    teams, of = zip(*((team, case) for case in cases for team in case.teams), strict=True)
    played = iter(lab.each(partial(_measure, methods), teams, of))
    return [np.stack([next(played) for _ in case.teams], axis=2) for case in cases]


def table(lab: Lab, title: str, cases: Sequence[Case], *rivals: str) -> Table:
    rows: list[list[Value]] = []
    for case, found in zip(cases, scores(lab, cases, ["adaptive", "none", *rivals]), strict=True):
        for (first, last), by_method in zip(case.episodes, found, strict=True):
            ours, silent, *_ = by_team = by_method.mean(axis=2)
            span = str(first) if first == last else f"{first}-{last}"
            mean, worst = Estimate.of(by_method[0].mean(axis=0)), (ours.min(), min(ours - silent))
            rows.append([case.name, span, mean, *worst, *by_team[1:].mean(axis=1)])
    columns = "", "episodes", "adaptive", "worst team", "worst less none", "none", *rivals
    return Table(title, columns, rows, labels=2, decimals=2)


def play(settings: Settings, methods: Sequence[str | Method], trials: int, shots: int) -> Floats:
    """[methods, shots, players, trials]. All methods meet the same luck, and share the practice."""
    early = late = settings.build()
    if isinstance(settings, Team) and "treacherous" in settings.kinds:
        late = structs.replace(settings, turned=True).build()
    found = np.empty((len(methods), shots, early.world.players, trials))
    for row, method in enumerate(methods):
        name, added = (method, {}) if isinstance(method, str) else ("added", {"added": method})
        scenario = replace(early, methods={**early.methods, **added})
        minds, beliefs = make_minds(scenario, structs.replace(settings, method=name)), None
        for shot in range(shots):
            scenario = early if shot < TURN else late
            loop = start_loop(scenario, settings, trials, 0, shot, beliefs, minds)
            loop.run()
            found[row, shot], beliefs = loop.scores[: early.world.players], loop.beliefs
    return found


def _measure(methods: Sequence[str | Method], settings: Settings, case: Case) -> Floats:
    """[rows, methods, trials]."""
    found = play(settings, methods, case.trials, max(last for _, last in case.episodes))
    found = found[:, :, list(case.seats) or slice(None)].mean(axis=2)
    if isinstance(settings, Team):
        usual = Team(task=settings.task, kinds=("expert", "weak", "random"), seed=settings.seed)
        low, *_, high = _each_alone(usual, case.trials)
        if settings.kinds[0] == "specialised":
            low = _each_alone(settings, case.trials)[-1]
        found = (found - low) / (high - low)
    return np.array([found[:, first - 1 : last].mean(axis=1) for first, last in case.episodes])


@cache
def _each_alone(team: Team, trials: int) -> list[float]:
    """The scores of a team's policies, from the worst to the best."""
    leaders: list[Method] = [
        lambda brief, leader=leader: following(leader, brief.seat, brief.seats)  # type: ignore[misc]
        for leader in range(len(team.kinds))
    ]
    return sorted(play(team, leaders, trials, SHOTS).mean(axis=(1, 2, 3)))
