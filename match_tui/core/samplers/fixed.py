"""Samplers that never learn: the baselines that MATCH is measured against."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats
from match_tui.core.sampler import Feedback

NEVER = -np.inf


class Fixed:
    """The belief is all zeros, and only gives the shape."""

    def start(self, arms: int, episodes: int) -> Floats:
        return np.zeros((arms, episodes), np.float32)

    def learn(self, belief: Floats, feedback: Feedback) -> None:
        pass

    def estimate(self, belief: Floats, prior: Floats) -> tuple[Floats, Floats]:
        return belief, belief


class Uniform(Fixed):
    def draw(self, belief: Floats, prior: Floats, available: Bools, rng: Generator) -> Floats:
        return rng.random(available.shape)


@dataclass(frozen=True)
class ByPrior(Fixed):
    """Chooses in proportion to the prior. The arm `last` wins only when it is alone."""

    last: int | None = None

    def draw(self, belief: Floats, prior: Floats, available: Bools, rng: Generator) -> Floats:
        # In a race of exponential clocks, each wins in proportion to its rate.
        draws = prior / rng.standard_exponential(available.shape)
        if self.last is not None:
            draws[self.last] = -1.0
        return draws


@dataclass(frozen=True)
class Ranked(Fixed):
    """Always takes the available arm of highest rank, and no arm ranked `NEVER`."""

    ranks: tuple[float, ...]

    @classmethod
    def only(cls, arm: int, arms: int) -> Ranked:
        return cls(tuple(0.0 if other == arm else NEVER for other in range(arms)))

    def draw(self, belief: Floats, prior: Floats, available: Bools, rng: Generator) -> Floats:
        return belief + np.array(self.ranks)[:, None]
