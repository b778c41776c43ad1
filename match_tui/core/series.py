"""Running statistics of one number a step. All arrays are [episodes]."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from match_tui.core.arrays import Bools, Floats

# As arrays, since NumPy converts a Python number at every use.
ONE, TINY, ROUNDING = map(np.array, (1.0, 1e-300, 1e-9))


@dataclass(slots=True)
class Series:
    last: Floats
    total: Floats  # Σ x(t)
    power: Floats  # Σ x(t)²
    lagged: Floats  # Σ x(t)·x(t − 1)
    length: int = 0

    @classmethod
    def start(cls, episodes: int) -> Self:
        return cls(*np.zeros((4, episodes)))

    def add(self, value: Floats) -> None:
        self.length += 1
        self.total = self.total + value
        self.power = self.power + value * value
        self.lagged = self.lagged + value * self.last
        self.last = value

    def sameness(self) -> Floats:
        """The share of the power that a constant explains, from 0 to 1. It takes time to rise."""
        return self.total**2 / ((self.length + 1) * self.power + TINY)

    def echo(self) -> Floats:
        """How much of each value repeats the one before, from −1 to 1."""
        return self.lagged / (self.power + TINY)


@dataclass(slots=True)
class OwnMean:
    """The mean over steps on which an agent went its own way, commanded or not.

    Until there is such a step, the episode's first value stands in.
    """

    mean: Floats
    count: Floats
    started: bool = False

    @classmethod
    def start(cls, episodes: int) -> Self:
        return cls(*np.zeros((2, episodes)))

    def surprise(self, value: Floats, own_way: Bools) -> Floats:
        """How far `value` lies above the mean, which it then joins if it came the own way."""
        if not self.started:
            self.mean, self.started = value.astype(float), True
        gap = value - self.mean
        # Rounding errors have signs too, and they would depend on the reward's units.
        gap = gap * (np.abs(gap) > ROUNDING * np.abs(value))
        self.count = self.count + own_way
        self.mean = self.mean + gap * own_way / np.maximum(self.count, ONE)
        return gap
