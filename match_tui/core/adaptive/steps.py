"""What the critic makes of each voice, step by step.

Votes are the signs of advantages. They are quick, and score even a voice that wasn't followed, but
they lean on the critic's every detail and are blind to how much was won or lost. Advantages
themselves add up to the return over a stretch with one voice, however poor the critic.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from match_tui.core.adaptive.evidence import Testimony
from match_tui.core.adaptive.practice import Practice
from match_tui.core.adaptive.tally import Source, Tally, gap
from match_tui.core.arrays import Floats

PRIOR_VOTES = 3.0  # neutral ones
FADING, SLOW_FADING = 0.03, 0.003  # of votes and of advantages, with each that is added
OUTLIER = 15.0  # typical advantages, past which a sign can't stand for one
STEP_PRECISION = 0.4  # of a typical advantage, in its own units
OWN_STEPS = 200.0  # a proven critic's word that the agent's own advantages are 0 counts as so many
SELF_PLAY_STEPS = 5.0  # an advantage known from practice has no noise, so it counts as several
SIZE = 0.7  # a mean advantage of so many typical ones is worth a span, if practice doesn't say more
MOST = 1.5


@dataclass(slots=True)
class Steps:
    votes: Tally
    advantages: Tally  # where the voice was followed, less what its votes stand for
    sizes: Tally  # [episodes]: of all those advantages, without sign or outliers

    @classmethod
    def start(cls, arms: int, episodes: int) -> Self:
        return cls(Tally.start(arms, episodes), Tally.start(arms, episodes), Tally.start(episodes))

    def add(self, heard: Testimony, own: int, credence: float, practice: Practice | None) -> None:
        if heard.followed is None:
            return
        advantages = usual = heard.followed * heard.value
        if heard.votes is not None and heard.voters is not None:
            kept = 1 - FADING * credence * heard.credited
            self.votes.add(credence * heard.voters, credence * heard.votes, kept)
            bound = np.where(self.sizes.total, OUTLIER * self._size(practice), np.inf)
            usual = np.minimum(np.maximum(advantages, -bound), bound)
            advantages = advantages - credence * usual
        steps = heard.followed
        if practice and not practice.solo and heard.obeyed is not None:
            # While it is obeyed, its own way would be self-play, whose advantage is 0. Two agents
            # who have each given way would otherwise compare with their clash, and stay so.
            steps = steps.copy()
            steps[own] += (
                SELF_PLAY_STEPS * (1 - steps[own]) * heard.obeyed.sum(0) / (len(steps) - 1)
            )
        self.advantages.add(steps, advantages, 1 - SLOW_FADING * steps)
        self.sizes.count += heard.followed.sum(axis=0)
        self.sizes.total += np.abs(usual).sum(axis=0)

    def sources(
        self, own: int, credence: float, practice: Practice | None
    ) -> tuple[Source, Source]:
        """What the votes say of each voice's worth, and what the advantages say."""
        votes, voters = gap(self.votes.total, self.votes.count + PRIOR_VOTES, own)
        count = self.advantages.count + 1e-9
        count[own] += OWN_STEPS * credence**2
        gains, steps = gap(self.advantages.total, count, own)
        unit = size = self._size(practice)
        if practice:
            # An advantage in every step of an episode adds up to its gain in return.
            unit = np.maximum(size, practice.span / practice.length / SIZE)
            steps *= np.minimum(unit / size, 100) ** 2
        gains = np.minimum(np.maximum(gains / (SIZE * unit) + credence * votes, -MOST), MOST)
        return (votes, voters), (gains, STEP_PRECISION * steps)

    def _size(self, practice: Practice | None) -> Floats:
        """The typical advantage. Practice counts as a few steps."""
        steps, size = (5, practice.size) if practice else (1e-9, 0)
        return (self.sizes.total + (steps * size + 1e-100)) / (self.sizes.count + steps)
