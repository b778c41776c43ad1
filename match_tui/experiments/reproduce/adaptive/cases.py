"""The worlds that methods are compared in, and the score that counts in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from msgspec.structs import replace

from match_tui.experiments.reproduce.findings import Estimate
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Settings
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.reference import Reference


@dataclass(frozen=True)
class Case:
    """The score is the mean over `teams`, in the last shot."""

    name: str
    teams: Sequence[Settings]
    trials: int = 5000
    seats: tuple[int, ...] = ()  # whose scores count, if not the whole team's
    shots: int = 1

    def scores(self, lab: Lab, changes: Sequence[dict[str, Any]]) -> list[Estimate]:
        """The score with each of these changes to the settings."""
        runs = [replace(team, **change) for change in changes for team in self.teams]
        found = []
        for result in lab.trials(runs, self.trials, self.shots):
            last = result.by_shot[-1]
            parts = [Estimate.of_agent(last, seat, self.trials) for seat in self.seats]
            parts = parts or [Estimate.of_team(last, self.trials)]
            # Teammates' scores go together, so the mean of their margins is the safe one.
            mean, margin = sum(p.mean for p in parts), sum(p.margin for p in parts)
            found.append(Estimate(mean / len(parts), margin / len(parts), self.trials))
        size = len(self.teams)
        return [Estimate.average(found[at : at + size]) for at in range(0, len(found), size)]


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
