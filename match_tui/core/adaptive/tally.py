"""A running mean for each voice, in which older values count less."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from match_tui.core.arrays import Array, Floats

Source = tuple[Floats, Floats]  # a mean and its precision, each [arms, episodes or 1]


@dataclass(slots=True)
class Tally:
    """Arrays are [arms, episodes]."""

    count: Floats
    total: Floats

    @classmethod
    def start(cls, *shape: int) -> Self:
        return cls(*np.zeros((2, *shape)))

    def add(self, count: Array, total: Floats, kept: Floats) -> None:
        self.count *= kept
        self.count += count
        self.total *= kept
        self.total += total


def gap(total: Floats, count: Floats, own: int) -> Source:
    """Each arm's mean less the own arm's, and the number of samples that this is as sure as."""
    mean = total / count
    return mean - mean[own], count * count[own] / (count + count[own])
