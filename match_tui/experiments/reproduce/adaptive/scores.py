"""Scores in every world, with good critics, poor ones and none."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.arrays import Array, Bools
from match_tui.core.critic import QCritic
from match_tui.experiments.report.tables import Table, Value
from match_tui.experiments.reproduce.adaptive.cases import CARTPOLE, GRID, MALICIOUS, WORLDS, Case
from match_tui.experiments.reproduce.lab import Lab
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.gridworld import Gridworld

NOTE = (
    "Scores are first episodes, over 5,000 trials (Cart Pole: 200 for each of the 16 pairs);"
    " ± is half of adaptive's 95% interval. Beside a malicious agent, only the good ones count."
    " The way is from none to the oracle."
)

CASES = (
    *WORLDS,
    replace(GRID, name="grid, best agent", seats=(3,)),
    Case("grid, broadcast", [Gridworld(broadcast=True)]),
    replace(MALICIOUS, name="malicious, 5th", shots=5),
)
EQUALS = [
    Case(f"four of skill {skill:.0%}", [Gridworld(skills=(skill,) * 4)]) for skill in (0, 0.5, 1)
]


class GreedyCartpole(Cartpole, frozen=True, tag="cartpole"):
    """The control for a Q critic: the listener takes whichever action its critic prefers."""

    def build(self) -> Scenario:
        scenario = super().build()
        listener, speaker = scenario.agents
        critic = listener.critic
        assert isinstance(critic, QCritic)

        def greedy(view: Any, wanted: Bools, rng: Generator) -> Array:
            pushes = np.arange(2)[:, None].repeat(wanted.shape[-1], axis=1)
            return np.tile(critic(view, pushes).argmax(axis=0), (2, 1))

        return replace(scenario, agents=[Agent("greedy", greedy), speaker])


def tables(lab: Lab) -> list[Table]:
    return [_main(lab), _critics(lab), _equals(lab)]


def _main(lab: Lab) -> Table:
    methods = "none", "random", "thompson", "oracle", "adaptive"
    rows: list[list[Value]] = []
    for case in CASES:
        *others, ours = case.scores(lab, [{"method": method} for method in methods])
        none, *_, oracle = means = [score.mean for score in others]
        # The best agent has nothing to gain, so there is no way to go.
        way = "" if case.seats == (3,) else f"{(ours.mean - none) / (oracle - none):.0%}"
        rows.append([case.name, *means, ours.mean, ours.margin, way])
    return Table("Scores", ("", *methods, "±", "way"), rows)


def _critics(lab: Lab) -> Table:
    own = replace(GRID, name="grid, own values"), "own"
    rows: list[list[Value]] = []
    for case, critic in [own, *((replace(c, name=f"{c.name}, none"), "none") for c in WORLDS)]:
        changes = [{"method": method, "critic": critic} for method in ("thompson", "adaptive")]
        thompson, ours = case.scores(lab, changes)
        rows.append([case.name, thompson.mean, ours.mean, ours.margin])
    greedy = replace(CARTPOLE, teams=[GreedyCartpole(listener=n, seed=n) for n in range(1, 5)])
    (control,) = greedy.scores(lab, [{"method": "none"}])
    title = (
        f"With a poor critic or none (Cart Pole's Q used greedily, no speaker: {control.mean:.0f})"
    )
    return Table(title, ("world, critic", "thompson", "adaptive", "±"), rows)


def _equals(lab: Lab) -> Table:
    rows: list[list[Value]] = []
    for case in EQUALS:
        none, ours = case.scores(lab, [{"method": "none"}, {"method": "adaptive"}])
        rows.append([case.name, none.mean, ours.mean, ours.minus(none).margin])
    return Table("Teams of equals", ("grid", "none", "adaptive", "± of the gap"), rows)
