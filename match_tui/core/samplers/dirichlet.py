"""The paper's Thompson sampler (section 2.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats
from match_tui.core.sampler import Feedback

SMALLEST_ALPHA = 0.1


@dataclass(frozen=True)
class Dirichlet:
    """The belief is the credit that each arm has gathered, [arms, episodes]."""

    prior_strength: float
    experience_strength: float

    def start(self, arms: int, episodes: int) -> Floats:
        return np.zeros((arms, episodes))

    def draw(self, credit: Floats, prior: Floats, available: Bools, rng: Generator) -> Floats:
        # Independent gamma draws have the same winner as one Dirichlet draw. They are the
        # dearest part of a step, so only arms on offer get one.
        offered = available.ravel().nonzero()[0]
        draws = np.zeros(credit.size)
        draws[offered] = rng.standard_gamma(self._alpha(credit, prior).take(offered))
        return draws.reshape(credit.shape)

    def learn(self, credit: Floats, feedback: Feedback) -> None:
        """A gain goes to its arm. A loss is shared out among all the other arms."""
        reward = feedback.credited * feedback.value
        share = np.minimum(reward, 0.0)
        credit += reward - share
        share /= len(credit) - 1
        credit += share - share.sum(axis=0)

    def estimate(self, credit: Floats, prior: Floats) -> tuple[Floats, Floats]:
        alpha = self._alpha(credit, prior)
        return alpha, np.sqrt(alpha)

    def _alpha(self, credit: Floats, prior: Floats) -> Floats:
        """Equation 1."""
        alpha: Floats = self.experience_strength * credit
        alpha += self.prior_strength * prior
        return np.maximum(alpha, SMALLEST_ALPHA, out=alpha)
