"""What an agent found out about itself by playing alone. `critics/practice.py` finds it out."""

from dataclasses import dataclass
from typing import Self

from match_tui.core.arrays import Bools, Floats
from match_tui.core.critic import Critic

NEAR_LIMIT = 0.1  # of the way from random play to the limit
SOLO_DEVIATION = 0.3  # that of a uniform draw from the span
OPTIMISM, CAUTION = 0.5, 0.8


@dataclass(frozen=True)
class Practice:
    """Returns are undiscounted. In a team, the agent's own policy played every seat that it can."""

    mean: float  # of its own returns
    deviation: float
    random: float  # the mean return of random actions
    best: float  # the highest return that it takes to be within reach
    limit: float  # the most that an episode can pay, or inf where that can't be told
    length: float  # of its own episodes, in steps
    solo: bool  # the world has no other player
    whole: bool  # its episodes weren't cut short, so they compare with real ones
    critic: Critic | None
    size: float  # the mean absolute advantage under that critic
    vote: float  # the mean sign of its own advantages, which their skew moves from 0
    steps: int  # that it all took

    @property
    def span(self) -> float:
        """The range of returns, in which worth is measured."""
        return self.best - min(self.random, self.mean)

    def unbeatable(self, score: Floats) -> Bools:
        """Whether a voice with this mean return leaves too little room for a better one."""
        return (self.limit - score < NEAR_LIMIT * (self.limit - self.random)) & self.solo


@dataclass(frozen=True)
class Expectations:
    """What an agent expects of a voice that it has yet to hear, in spans."""

    stranger: float = 0.0  # the worth of one with a policy
    deviation: float = 0.6
    noise: float = -0.2  # the worth of one that picks at random
    optimism: float = 0.0  # in standard deviations: a doubted critic must see a voice followed
    caution: float = CAUTION  # the lead of its own voice in its first episode

    @classmethod
    def of(cls, practice: Practice | None) -> Self:
        if practice is None:
            return cls()
        lead = (practice.mean - practice.random) / (practice.span or 1)
        if not practice.solo:
            # Self-play says little of how it does beside strangers, so it expects equals.
            return cls(noise=-lead, optimism=OPTIMISM, caution=0)
        # A stranger is anywhere in the span, so the further up the agent is, the less it risks.
        # What lies above its mean by mere luck is no room for a better policy.
        luck = practice.deviation / (practice.span or 1)
        headroom = max(1 - max(lead, 0) - luck**2, 0)
        optimism, caution = 2 * headroom * OPTIMISM, max(1 - 2 * headroom, 0) * CAUTION
        return cls(headroom - 0.5, SOLO_DEVIATION, -lead, optimism, caution)
