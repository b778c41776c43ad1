"""A sampler of your own: Boltzmann exploration over running means.

match-tui run gridworld --add-method examples/softmax_sampler.py:softmax --method thompson,softmax
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui import Bools, Brief, Feedback, Floats, Mind, advantage


@dataclass
class Belief:
    """All that changes, as [arms, episodes], so that the loop can slice and copy it."""

    means: Floats
    counts: Floats


@dataclass(frozen=True)
class Softmax:
    """Picks an arm with a chance in proportion to prior^p · exp(e · mean)."""

    prior_strength: float
    experience_strength: float  # the inverse of the temperature

    def start(self, arms: int, episodes: int) -> Belief:
        return Belief(np.zeros((arms, episodes)), np.zeros((arms, episodes)))

    def draw(self, belief: Belief, prior: Floats, available: Bools, rng: Generator) -> Floats:
        # The largest of logits plus Gumbel noise is a softmax draw among whichever arms are on
        # offer, so there is nothing to mask or normalise.
        return self._logits(belief, prior) + rng.gumbel(size=belief.means.shape)

    def learn(self, belief: Belief, feedback: Feedback) -> None:
        belief.counts += feedback.credited
        error = np.where(feedback.credited, feedback.value - belief.means, 0)
        belief.means += error / np.maximum(belief.counts, 1)

    def estimate(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        return self._logits(belief, prior), self.experience_strength / np.sqrt(1 + belief.counts)

    def _logits(self, belief: Belief, prior: Floats) -> Floats:
        log_prior = np.log(np.maximum(prior, 1e-12))  # a prior may be 0
        return self.prior_strength * log_prior + self.experience_strength * belief.means


def softmax(brief: Brief) -> Mind:
    # One sampler serves both bandits, since it holds no state.
    sampler = Softmax(*brief.chosen_strengths(1.0, 4.0))
    return Mind(brief.seat, incoming=sampler, outgoing=sampler, evidence=advantage(brief.critic))
