"""Tells a teammate with a policy from one that commands at random, by listening alone.

Each command is paired with a random action that the listener draws. If the teammate is random too,
either of the two is equally likely to lie nearer to any third action. A policy's commands lie
nearer to, or further from, two such anchors: the listener's own action and the previous command.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.evidence import Experience


@dataclass(slots=True)
class NoiseTest:
    """A sign test for each anchor, [anchors, arms, episodes]."""

    pairs: Floats
    total: Floats
    chance: Floats  # [arms, episodes]: that the teammate is random, from even odds

    @classmethod
    def start(cls, arms: int, episodes: int) -> Self:
        pairs, total = np.zeros((2, 2, arms, episodes))
        return cls(pairs, total, np.full((arms, episodes), 0.5))

    def add(
        self, step: Experience, previous: Array | None, goes_on: Bools, constants: Constants
    ) -> None:
        """`previous` holds the last step's options, in the episodes that `goes_on` marks."""
        # The test ends once a policy has shown itself, since its signs may cancel elsewhere.
        tested = step.offered & (self.chance > constants.noise_chance**3)
        tested[step.own] = False
        if step.random_action is None or not tested.any():
            return
        at_random, options = step.random_action()[None], step.options
        anchors = (options[step.own][None], tested), (previous, tested & goes_on)
        for row, (anchor, counted) in enumerate(anchors):
            if anchor is not None:
                signs = np.sign(_distance(at_random, anchor) - _distance(options, anchor)) * counted
                self.pairs[row] += np.abs(signs)
                self.total[row] += signs
        pairs = self.pairs + constants.prior_votes
        log_bayes_factors = (self.total**2 / pairs - np.log(pairs / constants.prior_votes)) / 2
        self.chance = 1 / (1 + np.exp(log_bayes_factors.sum(axis=0)))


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
