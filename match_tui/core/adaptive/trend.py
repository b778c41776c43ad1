"""Judges steps by how the reward bends, where the critic is too coarse to see an action's effect.

Where actions work through a velocity, one shows in the next step's reward, and the reward's change
carries over from step to step. What doesn't carry over is the doing of the step before.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from match_tui.core.arrays import TINY, Array, Floats

COARSE = 10.0  # the critic and the trend weigh the same at this ratio of their variances
TRACE = 0.4  # the share of its credit that a step passes to the one before
MOST_VOTES = 1.5  # for a bend as large as the usual change


@dataclass(slots=True)
class Trend:
    """Arrays are [episodes], but for `sides`."""

    reward: Floats
    change: Floats
    power: Floats  # Σ change(t)²
    lagged: Floats  # Σ change(t)·change(t − 1)
    sides: Floats  # [arms, episodes]: who was behind the latest steps

    @classmethod
    def start(cls, arms: int, episodes: int) -> Self:
        reward, change, power, lagged = np.zeros((4, episodes))
        return cls(reward, change, power, lagged, np.zeros((arms, episodes)))

    def judge(self, reward: Floats, sides: Array, steps: Floats) -> tuple[Floats, Floats]:
        """The vote on the steps before this one, and each voice's side in those."""
        change = (reward - self.reward) * (steps > 1)
        self.power += change * change
        self.lagged += change * self.change
        power = self.power + TINY
        bend = change - self.lagged / power * self.change
        vote = MOST_VOTES * np.minimum(np.maximum(bend * np.sqrt(steps / power), -1), 1)
        earlier, self.sides = self.sides, sides + TRACE * self.sides
        self.reward, self.change = reward, change
        return vote, earlier

    def share(self, scatter: Floats) -> Floats:
        """The trend's share of a step's vote, given the advantages' sum of squared deviations."""
        scatter = np.maximum(scatter, 0)
        return (self.power > 0) * scatter / (scatter + COARSE * self.power + TINY)
