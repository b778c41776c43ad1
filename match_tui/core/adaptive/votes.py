"""What the critic makes of each teammate's commands: overall, and in each situation."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.arrays import TINY, Bools, Floats

TANH_VARIANCE = 0.4  # of tanh(z), for a standard normal z


@dataclass(slots=True)
class Votes:
    """A vote is from −1 to 1. Arrays are [arms, episodes], but for the last two."""

    count: Floats
    total: Floats
    followed: Floats  # steps
    rare_losses: Floats  # the sum of what lay past the outlier bound, in typical advantages
    advantages: Floats  # [episodes]: how many have been seen
    sizes: Floats  # [episodes]: the sum of their absolute values, each cut to the bound

    @classmethod
    def start(cls, arms: int, episodes: int) -> Self:
        return cls(*np.zeros((4, arms, episodes)), *np.zeros((2, episodes)))

    @property
    def typical_advantage(self) -> Floats:
        return (self.sizes + TINY) / (self.advantages + TINY**0.5)

    def add(self, votes: Floats, voters: Floats, fading: float) -> None:
        kept = 1 - fading * voters
        self.count *= kept
        self.count += voters
        self.total *= kept
        self.total += votes

    def add_gaps(self, gaps: Floats) -> None:
        self.advantages += np.count_nonzero(gaps, axis=0)
        self.sizes += np.abs(gaps).sum(axis=0)

    def from_gaps(self, gaps: Floats) -> Floats:
        """The votes of a Q critic, from each option's Q less that of the agent's own action."""
        return np.tanh(gaps / self.typical_advantage)

    def add_losses(self, advantage: Floats, followed: Bools, constants: Constants) -> None:
        """A vote is blind to how much was lost, so a rare disaster is counted apart."""
        size, typical = np.abs(advantage), self.typical_advantage
        bound = constants.outlier * typical
        if (outliers := (size > bound) & (self.sizes > 0)).any():
            self.rare_losses += followed * (outliers * np.minimum(advantage, 0) / typical)
            size = np.where(outliers, bound, size)
        self.followed += followed
        self.advantages += followed.any(axis=0)
        self.sizes += size

    def estimate(self, log_odds: Floats, own: int, constants: Constants) -> tuple[Floats, Floats]:
        """Each arm's mean vote less the own arm's, and its variance.

        A prior of p is worth about 2p − 1, which is half of its log odds, in each neutral vote.
        """
        share = np.reciprocal(self.count + constants.prior_votes)
        mean = (self.total + constants.prior_votes / 2 * log_odds) * share
        mean += self.rare_losses / (self.followed + constants.prior_votes)
        variance = share + share[own]
        variance[own] = 0
        return mean - mean[own], variance


@dataclass(slots=True)
class SituationModel:
    """A linear model of how each arm's votes differ from their mean, by the observation."""

    seen: Floats  # [episodes]: observations so far
    mean: Floats  # [features, episodes]
    variance: Floats
    present: Floats  # the latest observation, standardised
    weights: Floats  # [arms, features, episodes]
    count: Floats  # [arms, episodes]: of votes

    @classmethod
    def start(cls, arms: int, features: int, episodes: int) -> Self:
        shapes = (), (features,), (features,), (features,), (arms, features), (arms,)
        return cls(*(np.zeros((*shape, episodes), np.float32) for shape in shapes))

    def observe(self, features: Floats) -> None:
        self.seen += 1
        rate, offset = 1 / self.seen, features - self.mean
        self.mean += rate * offset
        self.variance += rate * offset * offset
        self.variance *= 1 - rate
        self.present = self.standardised(features)

    def standardised(self, features: Floats) -> Floats:
        return np.tanh((features - self.mean) / np.sqrt(self.variance + 1e-30), dtype=np.float32)

    def predict(self, standardised: Floats, constants: Constants) -> Floats:
        """Shrunk as by James and Stein, to nothing where chance could explain the weights."""
        features, power = len(standardised), np.einsum("af...,af...->a...", *[self.weights] * 2)
        by_chance = features * TANH_VARIANCE * (self.count + 1) * self._rate(constants) ** 2
        kept = np.maximum(1 - by_chance / (power + 1e-20), 0)
        return np.einsum("af...,f...->a...", self.weights, standardised) * kept

    def learn(self, residuals: Floats, voters: Floats, constants: Constants) -> None:
        """One step of least mean squares, at a rate that falls as votes gather."""
        errors = residuals - voters * np.einsum("afe,fe->ae", self.weights, self.present)
        self.count += voters
        self.weights += (self._rate(constants) * errors).astype(np.float32)[:, None] * self.present

    def _rate(self, constants: Constants) -> Floats:
        return 1 / TANH_VARIANCE / (self.count + constants.situation_votes * len(self.mean))
