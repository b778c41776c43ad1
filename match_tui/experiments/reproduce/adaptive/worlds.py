"""Teams in which every agent plays: the built-in worlds, the kitchen, and two published worlds."""

from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Floats
from match_tui.core.errors import UserError
from match_tui.experiments.reproduce.adaptive.cases import Case
from match_tui.outside.member import Member
from match_tui.scenarios.base import Scenario
from match_tui.scenarios.cartpole import Cartpole
from match_tui.scenarios.generic import Generic
from match_tui.scenarios.gridworld import Gridworld
from match_tui.scenarios.kitchen import CLASSIC, Overcooked
from match_tui.scenarios.outside import Outside
from match_tui.scenarios.reference import Reference

OPEN_ROOM = "\n".join(["XXXXXPXXXXXXXXXX", "O1.............X", *["X..............X"] * 12])
OPEN_ROOM += "\nX.............2S\nXXXXXXXDXXXXXXXX"


class CheckedGrid(Gridworld, frozen=True, kw_only=True):
    """Nobody vouches for the agents' critics."""

    def build(self) -> Scenario:
        built = super().build()
        agents: Any = built.agents
        agents = [replace(each, critic=replace(each.critic, reliability=0.5)) for each in agents]
        return replace(built, agents=agents)


def generated_grid(seed: int) -> Gridworld:
    """A map of 5 to 12 cells a side, with either kind of pit, and 2 to 8 agents of any skill."""
    rng = np.random.default_rng(seed)
    while True:
        size = rng.integers(5, 13, 2).tolist()
        tiles = rng.choice(np.array([*".o#"]), size, p=[0.7, 0.24, 0.06])
        tiles[0, 0], tiles[-1, -1] = "S", "E"
        case = Gridworld(
            seed=seed,
            map="\n".join(map("".join, np.rot90(tiles, int(rng.integers(4))))),
            skills=tuple(rng.random(rng.integers(2, 9)).round(2).tolist()),
            pits="restart" if rng.random() < 0.25 else "slip",
        )
        try:
            case.build()
        except UserError:  # the exit is cut off
            continue
        return case


def forage(side: int, seen: Floats, rng: Generator) -> int:
    """Walks to the leftmost food if `side` is 0, or to the rightmost if it is −1, and loads it."""
    *foods, here, teammate = [complex(column, row) for row, column, _ in seen.reshape(-1, 3)]
    if not (foods := sorted((f for f in foods if f.real >= 0), key=lambda f: (f.real, f.imag))):
        return 0
    if abs(foods[side] - here) == 1:
        return 5
    ahead = [here + step for step in (-1j, 1j, -1, 1)]
    costs = [abs(foods[side] - cell) + 9 * (cell in (teammate, *foods)) for cell in ahead]
    return 1 + int(np.argmin(costs + rng.gumbel(0, 0.2, 4)))  # noise breaks a deadlock


def spread(convention: Any, seen: Floats) -> int:
    """Steers to the landmark of its own rank along x or y, to the nearest, or to a fixed one."""
    landmarks, teammates = seen[4:10].reshape(3, 2), seen[10:14].reshape(2, 2)
    by_rank = landmarks.argsort(axis=0)[(teammates < 0).sum(axis=0), [0, 1]]
    chosen = {"x": by_rank[0], "y": by_rank[1], "nearest": np.hypot(*landmarks.T).argmin()}
    x, y = landmarks[chosen.get(convention, convention)] - seen[:2] / 3
    return int(np.argmax([0.05, -x, x, -y, y]))


def _published(name: str, env: str, *policies: Any, trials: int = 8, **options: Any) -> list[Case]:
    team = Outside(env=env, seats=tuple(map(Member, policies)), practice_steps=5000, **options)
    return (
        [Case(name, [team], trials, [(1, 1), (2, 10)])] if find_spec(env.partition(":")[0]) else []
    )


def _cooks(name: str, layouts: tuple[str, ...], *cooks: str) -> Case:
    teams = [Overcooked(layout=layout, cooks=cooks) for layout in layouts]
    return Case(name, teams, 16, [(1, 1), (2, 3)])


_PAIRS = enumerate(product(range(1, 5), repeat=2))
_LEFT, _RIGHT, _SPREAD = partial(forage, 0), partial(forage, -1), "mpe2:mpe/simple_spread-v4"
_TOGETHER, _APART = (f"lbforaging:Foraging-8x8-2p-3f{kind}-v3" for kind in ("-coop", ""))
_LIGHT_FOOD = {"max_player_level": 1, "max_food_level": 1}

BUILT_IN = (
    Case("grid", [Gridworld()]),
    Case("grid, best agent", [Gridworld()], seats=(3,)),
    Case("grid, restart pits", [Gridworld(pits="restart")]),
    Case("grid, own values", [Gridworld(critic="own")]),
    Case("grid, checked critic", [CheckedGrid()], 500, [(1, 1), (2, 5)]),
    Case("grid, four equals", [Gridworld(skills=(0.8,) * 4)]),
    Case("grid, specialists", [Gridworld(specialists=True)], 500, [(1, 1), (5, 5)]),
    Case("grid, generated", [generated_grid(seed) for seed in range(1000, 1012)], 200),
    Case("Cart Pole", [Cartpole(listener=a, speaker=b, seed=seed) for seed, (a, b) in _PAIRS], 200),
    Case("reference", [Reference()]),
    Case("malicious", [Reference(malicious=True)], episodes=[(1, 1), (5, 5)], seats=(0, 1)),
    Case("generic", [Generic()]),
)
CONVENTIONS = (
    _cooks("cooks that fit", CLASSIC, "passer"),
    _cooks("default cooks, open room", (OPEN_ROOM,)),
    _cooks("cooks that clash", ("ring", "circuit")),
    *_published(
        "foragers that fit", _APART, _LEFT, _RIGHT, trials=96, args=_LIGHT_FOOD, max_steps=10
    ),
    *_published("foragers that clash", _TOGETHER, _LEFT, _RIGHT),
    *_published("forager and idler", _TOGETHER, _LEFT, lambda seen: 0),
    *_published("spread, fixed roles", _SPREAD, *(partial(spread, n) for n in range(3))),
    *_published("spread, clashing", _SPREAD, *(partial(spread, c) for c in ("x", "y", "nearest"))),
)
