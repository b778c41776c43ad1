"""The paper's two samplers that track a running mean: ε-greedy and UCB (section 2.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats
from match_tui.core.sampler import Feedback

LEARNING_RATE = 0.2
OPENING_PULLS = 2
FIRST_EPSILON = 0.5
EPSILON_DECAY = 0.8
TIE_BREAK = 1e-12


@dataclass(slots=True)
class Means:
    """All arrays are [arms, episodes]."""

    mean: Floats
    variance: Floats
    pulls: Floats


@dataclass(frozen=True)
class MeanTracker:
    """A constant learning rate lets the means follow teammates who change.

    A speaker's own arm, `silence`, is never updated (section 5.1). It is known to be worth 0 and
    isn't explored, or the speaker would wait for ever to try it.
    """

    prior_strength: float
    experience_strength: float
    silence: int | None = None

    def start(self, arms: int, episodes: int) -> Means:
        return Means(*np.zeros((3, arms, episodes)))

    def learn(self, belief: Means, feedback: Feedback) -> None:
        rate = LEARNING_RATE * feedback.credited
        error = feedback.value - belief.mean
        belief.mean += rate * error
        belief.variance += rate * ((1 - LEARNING_RATE) * error**2 - belief.variance)
        belief.pulls += feedback.credited

    def _theta(self, belief: Means, prior: Floats) -> Floats:
        """Equation 1."""
        return self.prior_strength * prior + self.experience_strength * belief.mean

    def _scores(self, belief: Means, scores: Floats, lot: Floats) -> Floats:
        """Lift arms that still owe their opening pulls above the rest; `lot` breaks ties."""
        top = scores.max(axis=0) + 1 + lot
        owed = (belief.pulls < OPENING_PULLS) & self._unknown(belief)
        return np.where(owed, top, scores + TIE_BREAK * lot)

    def _unknown(self, belief: Means) -> Bools:
        unknown: Bools = np.arange(len(belief.mean))[:, None] != self.silence
        return unknown


class EpsilonGreedy(MeanTracker):
    def draw(self, belief: Means, prior: Floats, available: Bools, rng: Generator) -> Floats:
        epsilon = FIRST_EPSILON * EPSILON_DECAY ** belief.pulls.sum(axis=0)
        lot = rng.random(available.shape)
        exploring = rng.random(epsilon.shape) < epsilon
        return self._scores(belief, np.where(exploring, lot, self._theta(belief, prior)), lot)

    def estimate(self, belief: Means, prior: Floats) -> tuple[Floats, Floats]:
        """The uncertainty is the standard error of a mean with a constant learning rate."""
        error = np.sqrt(belief.variance * LEARNING_RATE / (2 - LEARNING_RATE))
        return self._theta(belief, prior), self.experience_strength * error


class UpperConfidence(MeanTracker):
    def draw(self, belief: Means, prior: Floats, available: Bools, rng: Generator) -> Floats:
        theta, bonus = self.estimate(belief, prior)
        return self._scores(belief, theta + bonus, rng.random(available.shape))

    def estimate(self, belief: Means, prior: Floats) -> tuple[Floats, Floats]:
        """The uncertainty is the exploration bonus, √(ln t / n)."""
        time = np.maximum(belief.pulls.sum(axis=0), 1)
        bonus = np.sqrt(np.log(time) / np.maximum(belief.pulls, 1))
        return self._theta(belief, prior), bonus * self._unknown(belief)
