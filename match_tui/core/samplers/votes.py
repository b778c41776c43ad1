"""The sampler of `adaptive`, for listeners and speakers alike. docs/adaptive.md derives it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats
from match_tui.core.sampler import Feedback
from match_tui.core.series import TINY


@dataclass(frozen=True)
class Votes:
    """Ranks arms by the signs of their rewards, which have no units and no heavy tails.

    Signs alone would trust advice that is mostly a little good and sometimes ruinous, so an arm
    whose rewards add up to a clear loss is vetoed.

    The belief is four fading sums, [4, arms, episodes]: of 1, sign(r), r and |r|.
    """

    own: int
    speaks: bool = False  # a speaker never chooses its own arm
    prior_votes: float = 3.0  # for each unit of the prior's log odds against its own arm
    exploration: float = 0.05  # a draw's standard deviation, in standard errors
    fading: float = 0.02  # of an arm's sums, each time it is credited
    grace: float = 10.0  # a loss of this many typical rewards is put down to luck
    veto: float = 10.0

    def start(self, arms: int, episodes: int) -> Floats:
        return np.zeros((4, arms, episodes))

    def draw(self, sums: Floats, prior: Floats, available: Bools, rng: Generator) -> Floats:
        draws, error = self.estimate(sums, prior)
        error *= self.exploration * rng.standard_normal(error.shape, np.float32)
        draws += error
        if self.speaks:
            draws[self.own] = -np.inf
        return draws

    def learn(self, sums: Floats, feedback: Feedback) -> None:
        credited = feedback.credited.astype(float)
        reward = credited * feedback.value
        sums *= 1 - self.fading * credited
        sums[0] += credited
        sums[1] += np.sign(reward)
        sums[2] += reward
        sums[3] += np.abs(reward)

    def estimate(self, sums: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """The mean vote, less any veto, and its standard error."""
        count, votes, net, gross = sums
        share = 1 / (count + 1)
        log_prior = np.log(prior + 1e-9)
        mean = (votes + self.prior_votes * (log_prior - log_prior[self.own])) * share
        mean += self.veto * np.minimum(net / (gross + TINY) + self.grace * share, 0)
        return mean, np.sqrt(share)
