"""The worlds that methods are compared in, and the score that counts in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Settings
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.reference import Reference


class Score:
    def __init__(self, trials: Floats) -> None:
        low, high = Estimate.of(trials).ci95 or (0, 0)
        self.trials, self.mean, self.margin = trials, float(trials.mean()), (high - low) / 2

    def minus(self, other: "Score") -> "Score":
        return Score(self.trials - other.trials)


@dataclass(frozen=True)
class Case:
    """The score is the mean over `teams`, in the last shot."""

    name: str
    teams: Sequence[Settings]
    trials: int = 5000
    seats: tuple[int, ...] = ()  # whose scores count, if not the whole team's
    shots: int = 1

    def scores(self, lab: Lab, changes: Sequence[dict[str, Any]]) -> list[Score]:
        """The score with each of these changes to the settings."""
        runs = [replace(team, **change) for change in changes for team in self.teams]
        seats = list(self.seats) or slice(None)
        found = [r.scores[:, -1, seats].mean(1) for r in lab.trials(runs, self.trials, self.shots)]
        return list(map(Score, np.reshape(found, (len(changes), -1, self.trials)).mean(axis=1)))


_PAIRS = enumerate(product(range(1, 5), repeat=2))

GRID = Case("grid", [Gridworld()])
RESTART = Case("restart pits", [Gridworld(pits="restart")])
CARTPOLE = Case(
    "Cart Pole", [Cartpole(listener=a, speaker=b, seed=seed) for seed, (a, b) in _PAIRS], 200
)
REFERENCE = Case("reference", [Reference()])
MALICIOUS = Case("malicious", [Reference(malicious=True)], seats=(0, 1))
GENERIC = Case("generic", [Generic()])
WORLDS = GRID, RESTART, CARTPOLE, REFERENCE, MALICIOUS, GENERIC
