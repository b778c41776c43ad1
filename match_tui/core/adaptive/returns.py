"""Whole episodes' returns, by the voice that was followed in them. They need no critic."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from match_tui.core.adaptive.evidence import Ending
from match_tui.core.adaptive.practice import Practice
from match_tui.core.adaptive.tally import Tally, gap
from match_tui.core.arrays import TINY, Floats

FADING = 0.1  # in each episode that a voice is followed
LEAST_NOISE = 0.07  # of a return, in spans
SOLO_EPISODES, TEAM_EPISODES = 10, 1  # what practice counts as, among the agent's own returns


@dataclass(slots=True)
class Returns:
    """Arrays are [arms, episodes]. The last two follow from the others and from practice."""

    tally: Tally
    squares: Floats
    held: Floats  # episodes for which each voice has been followed, in all
    worth: Floats  # what they say of each voice, in spans
    precision: Floats

    @classmethod
    def start(cls, arms: int, episodes: int) -> Self:
        return cls(Tally.start(arms, episodes), *np.zeros((4, arms, episodes)))

    def add(self, ending: Ending, own: int, practice: Practice | None) -> None:
        shares = ending.shares * ending.ended
        self.held += shares
        # Mixing policies can wreck them all, so a shared episode says little of any.
        weight = shares * shares
        kept = 1 - FADING * weight
        self.tally.add(weight, weight * ending.returns, kept)
        self.squares = kept * self.squares + weight * ending.returns**2

        sums = np.array([self.tally.count + 1e-9, self.tally.total, self.squares])
        if practice and practice.whole:
            moments = 1, practice.mean, practice.mean**2 + practice.deviation**2
            episodes = SOLO_EPISODES if practice.solo else TEAM_EPISODES
            sums[:, own] += episodes * np.array(moments)[:, None]
        count, total, squares = sums
        gaps, samples = gap(total, count, own)
        widest = (np.abs(gaps) * (samples > 0.01)).max(axis=0)
        span = np.maximum(widest, practice.span if practice else 0) + np.sqrt(TINY)
        scatter = np.maximum(squares - total**2 / count, 0).sum(axis=0)
        variance = scatter / (np.maximum(count - 1, 0).sum(axis=0) + 1) / span**2
        self.worth = np.clip(gaps / span, -1, 1)
        self.precision = samples / (np.minimum(variance, 1) + LEAST_NOISE**2)
