"""Scores in the built-in worlds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.experiments.estimate import Estimate
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.adaptive.ablation import without
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Settings
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.reference import Reference

NOTE = (
    "Scores in the built-in worlds are first episodes, over 5,000 trials (Cart Pole: 200 for each"
    " of the 16 pairs). Beside a malicious agent, only the good ones count."
)


@dataclass(frozen=True)
class Case:
    """The score is the mean over `teams`, in the last shot."""

    name: str
    teams: Sequence[Settings]
    trials: int = 5000
    seats: tuple[int, ...] = ()  # whose scores count, if not the whole team's
    shots: int = 1

    def scores(self, lab: Lab, changes: Sequence[dict[str, Any]]) -> Floats:
        """The score with each of these changes to the settings, [changes, trials]."""
        runs = [replace(team, **change) for change in changes for team in self.teams]
        seats = list(self.seats) or slice(None)
        found = [r.scores[:, -1, seats].mean(1) for r in lab.trials(runs, self.trials, self.shots)]
        return np.reshape(found, (len(changes), -1, self.trials)).mean(axis=1)


_PAIRS = enumerate(product(range(1, 5), repeat=2))

CASES = (
    Case("grid", [Gridworld()]),
    Case("grid, best agent", [Gridworld()], seats=(3,)),
    Case("grid, restart pits", [Gridworld(pits="restart")]),
    Case("grid, own values", [Gridworld(critic="own")]),
    Case("grid, four equals", [Gridworld(skills=(0.8,) * 4)]),
    Case("Cart Pole", [Cartpole(listener=a, speaker=b, seed=seed) for seed, (a, b) in _PAIRS], 200),
    Case("reference", [Reference()]),
    Case("malicious", [Reference(malicious=True)], seats=(0, 1)),
    Case("malicious, 5th", [Reference(malicious=True)], seats=(0, 1), shots=5),
    Case("generic", [Generic()]),
)


def tables(lab: Lab) -> list[Table]:
    rivals, parts = ("none", "thompson", "exp4", "oracle"), ("votes", "trend")
    changes = [{"method": method} for method in ("adaptive", *rivals)] + [*map(without, parts)]
    scores: list[list[Value]] = []
    ablated: list[list[Value]] = []
    for case in CASES:
        ours, *others = case.scores(lab, changes)
        means = [float(each.mean()) for each in others]
        scores.append([case.name, Estimate.of(ours), *means[: len(rivals)]])
        ablated.append([case.name, *(mean - float(ours.mean()) for mean in means[len(rivals) :])])
    return [
        Table("Built-in worlds", ("", "adaptive", *rivals), scores, decimals=2),
        Table(
            "What leaving a part out adds", ("", *(f"no {p}" for p in parts)), ablated, decimals=2
        ),
    ]
