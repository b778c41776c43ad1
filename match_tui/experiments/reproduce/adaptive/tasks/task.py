"""What a task is, and the pieces that several share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import gymnasium
import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Ints

Policy = Callable[..., Any]


@dataclass(frozen=True)
class Task:
    name: str
    env: str | Callable[[], gymnasium.Env[Any, Any]]
    strong: Policy
    weak: Policy


@dataclass(frozen=True)
class Sloppy:
    """A policy that takes a share of its actions at random, among the legal ones."""

    policy: Policy
    share: float
    actions: int

    def __call__(self, seen: Any, mask: Any, rng: Generator) -> Any:
        if rng.random() >= self.share:
            return self.policy(seen)
        legal = range(self.actions) if mask is None else np.flatnonzero(mask)
        return int(legal[int(rng.random() * len(legal))])


@dataclass(frozen=True)
class Optimal:
    """The best policy of a toy-text environment, by value iteration on its own table."""

    env: str

    def __call__(self, state: int) -> int:
        return int(_solve(self.env)[state])


@cache
def _solve(env: str, discount: float = 0.99, sweeps: int = 400) -> Ints:
    table = gymnasium.make(env).get_wrapper_attr("P")
    rows = [(s, a, *outcome) for s in table for a in table[s] for outcome in table[s][a]]
    state, action, chance, after, reward, ended = map(np.array, zip(*rows, strict=True))
    worth = np.zeros((len(table), len(table[0])))
    for _ in range(sweeps):
        backup = chance * (reward + discount * worth.max(axis=1)[after] * ~ended)
        worth[:] = 0
        np.add.at(worth, (state, action), backup)
    return worth.argmax(axis=1)
