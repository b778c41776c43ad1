"""Whom to command: the teammate that has lately followed most. It never stays silent."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.adaptive.tally import Tally
from match_tui.core.arrays import Bools, Floats, jitter, log_odds
from match_tui.core.sampler import Feedback

FADING = 0.05
JITTER = 0.05  # in standard errors


@dataclass(frozen=True)
class Obedience:
    """Staying with a listener that follows lets it hold the voice."""

    own: int

    def start(self, arms: int, episodes: int) -> Tally:
        return Tally.start(arms, episodes)

    def draw(self, replies: Tally, prior: Floats, available: Bools, rng: Generator) -> Floats:
        mean, error = self.estimate(replies, prior)
        draws = mean + error * JITTER * jitter(available.shape, rng)
        draws[self.own] = -np.inf
        return draws

    def learn(self, replies: Tally, feedback: Feedback) -> None:
        credited = feedback.credited * 1.0
        replies.add(credited, credited * feedback.value, 1 - FADING * credited)

    def estimate(self, replies: Tally, prior: Floats) -> tuple[Floats, Floats]:
        share = np.reciprocal(replies.count + 1)
        return (replies.total + log_odds(prior, self.own)) * share, np.sqrt(share)
