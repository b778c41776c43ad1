"""Tells a voice with a policy from one that picks at random, by listening alone.

Each command is paired with a random action of the listener's own drawing. If the voice is random
too, either of the two is equally likely to lie nearer to any third action. A policy's commands lean
towards, or away from, the listener's own action and the voice's last command.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from match_tui.core.arrays import Array, Floats

PRIOR_PAIRS = 3.0  # the precision of the prior on a policy's lean
SETTLED = 0.01  # a random voice ever falls below this chance in at most that share of cases


@dataclass(slots=True)
class NoiseTest:
    """A sign test for each of the two anchors, [anchors, arms, episodes]."""

    pairs: Floats
    leans: Floats
    chance: Floats  # [arms, episodes]: that the voice is noise, from even odds

    @classmethod
    def start(cls, arms: int, episodes: int) -> Self:
        pairs, leans = np.zeros((2, 2, arms, episodes))
        return cls(pairs, leans, np.full((arms, episodes), 0.5))

    def add(self, leans: Floats) -> None:
        """It ends once a policy has shown itself, since its leans may cancel in other states."""
        leans = leans * (self.chance > SETTLED)
        self.pairs += np.abs(leans)
        self.leans += leans
        pairs = self.pairs + PRIOR_PAIRS
        log_bayes_factor = (self.leans**2 / pairs - np.log(pairs / PRIOR_PAIRS)).sum(axis=0) / 2
        self.chance = 1 / (1 + np.exp(log_bayes_factor))


def lean(commands: Array, random_action: Array, anchor: Array) -> Floats:
    """+1 where a command lies nearer to the anchor than the random action does, −1 if further."""
    return np.sign(_distance(random_action[None], anchor) - _distance(commands, anchor))


def _distance(first: Array, second: Array) -> Floats:
    """[arms or 1, ..., episodes] in, [arms, episodes] out."""
    if first.dtype == object:
        return _each_distance(first, second).astype(float)
    gaps = (first - second) ** 2 if first.dtype.kind == "f" else (first != second) * 1.0
    return gaps.sum(axis=tuple(range(1, gaps.ndim - 1)))


def _plain_distance(first: Any, second: Any) -> float:
    if type(first) is type(second) is tuple:
        return sum(map(_plain_distance, first, second))
    return (first - second) ** 2 if type(first) is type(second) is float else first != second


_each_distance = np.frompyfunc(_plain_distance, 2, 1)
