"""The sampler of `adaptive`, for listeners and speakers alike. docs/adaptive.md explains it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats
from match_tui.core.sampler import Feedback
from match_tui.core.series import ONE, TINY

# As arrays, since NumPy converts a Python number at every use: a quarter of one episode's time.
ZERO, LEAST_PRIOR = map(np.array, (0.0, 1e-9))


@dataclass(slots=True)
class Sums:
    """Over an arm's rewards r, older ones counting less. All are [arms, episodes]."""

    recent: Floats  # Σ 1
    votes: Floats  # Σ sign(r)
    # These three fade slowly, so as to remember a rare disaster.
    count: Floats  # Σ 1
    net: Floats  # Σ r
    gross: Floats  # Σ |r|


@dataclass(frozen=True)
class Votes:
    """Ranks arms by the signs of their rewards, which have no units and no heavy tails.

    Signs alone would trust advice that is mostly a little good and sometimes ruinous, so an arm
    whose rewards add up to a clear loss is vetoed.
    """

    own: int
    speaks: bool = False  # a speaker never chooses its own arm
    signs: bool = True  # else plain means, which are better for rewards with no noise
    prior_votes: float = 3.0  # for each unit of the prior's log odds against its own arm
    exploration: float = 0.05  # a draw's standard deviation, in standard errors
    fading: float = 0.03  # each time an arm is credited
    slow_fading: float = 0.003
    grace: float = 22.0  # a net loss of this many typical rewards is put down to luck
    veto: float = 0.3  # what each further one costs

    def __post_init__(self) -> None:
        for name in ("prior_votes", "exploration", "fading", "slow_fading", "grace", "veto"):
            object.__setattr__(self, name, np.array(getattr(self, name)))  # as for ZERO

    def start(self, arms: int, episodes: int) -> Sums:
        return Sums(*np.zeros((5, arms, episodes)))

    def draw(self, sums: Sums, prior: Floats, available: Bools, rng: Generator) -> Floats:
        draws, error = self.estimate(sums, prior)
        error *= self.exploration * rng.standard_normal(error.shape)
        draws += error
        if self.speaks:
            draws[self.own] = -np.inf
        return draws

    def learn(self, sums: Sums, feedback: Feedback) -> None:
        credited = feedback.credited.astype(float)
        reward = credited * feedback.value
        kept, long_kept = ONE - self.fading * credited, ONE - self.slow_fading * credited
        sums.recent = kept * sums.recent + credited
        sums.votes = kept * sums.votes + np.sign(reward)
        sums.count = long_kept * sums.count + credited
        sums.net = long_kept * sums.net + reward
        sums.gross = long_kept * sums.gross + np.abs(reward)

    def estimate(self, sums: Sums, prior: Floats) -> tuple[Floats, Floats]:
        """The mean vote, less any veto, and its standard error."""
        mean_reward = sums.net / (sums.gross + TINY)  # in typical rewards, as is all below
        votes = sums.votes if self.signs else mean_reward * sums.recent
        share = np.reciprocal(sums.recent + ONE)
        log_prior = np.log(prior + LEAST_PRIOR)
        mean = (votes + self.prior_votes * (log_prior - log_prior[self.own])) * share
        loss = np.minimum(mean_reward * sums.count + self.grace, ZERO)
        loss[self.own] = 0  # an agent can always fall back on itself
        mean += self.veto * loss
        return mean, np.sqrt(share)
