"""Whom to command: the teammate that has lately followed most."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.adaptive.constants import Constants
from match_tui.core.arrays import Bools, Floats, jitter, log_odds
from match_tui.core.sampler import Feedback


@dataclass(slots=True)
class ReplyCounts:
    """Arrays are [arms, episodes]."""

    count: Floats
    total: Floats


@dataclass(frozen=True)
class Obedience:
    """A speaker stays with a listener that follows, so that the listener can finish its trial."""

    own: int
    constants: Constants = Constants()  # noqa: RUF009  (it is frozen)

    def start(self, arms: int, episodes: int) -> ReplyCounts:
        return ReplyCounts(*np.zeros((2, arms, episodes)))

    def draw(self, replies: ReplyCounts, prior: Floats, available: Bools, rng: Generator) -> Floats:
        draws = self.estimate(replies, prior)[0] + jitter(available.shape, rng)
        draws[self.own] = -np.inf
        return draws

    def learn(self, replies: ReplyCounts, feedback: Feedback) -> None:
        credited = feedback.credited * 1.0
        kept = 1 - self.constants.fading * credited
        replies.count = kept * replies.count + credited
        replies.total = kept * replies.total + credited * feedback.value

    def estimate(self, replies: ReplyCounts, prior: Floats) -> tuple[Floats, Floats]:
        share = np.reciprocal(replies.count + 1)
        return (replies.total + log_odds(prior, self.own)) * share, np.sqrt(share)
