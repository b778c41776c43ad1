"""What a bandit sampler must do. It sees its own belief and nothing of any teammate."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats


@dataclass(slots=True)
class Feedback:
    """Rewards for a bandit. Only the arms in `credited` earn their `value`."""

    credited: Bools  # [arms, episodes]
    value: Floats  # [episodes], or [arms, episodes] if the arms earned different rewards


class Sampler[Belief](Protocol):
    """A bandit with one arm for each seat.

    The sampler holds settings only. What it learns lives in a belief: an array, or a dataclass
    of arrays, with the episode axis last, which the loop can slice, save and show.
    """

    def start(self, arms: int, episodes: int) -> Belief:
        """The belief before any experience."""

    def draw(self, belief: Belief, prior: Floats, available: Bools, rng: Generator) -> Floats:
        """A score for each arm, [arms, episodes]. The largest available one wins; −inf never.

        `prior` sums to 1 over the arms and is [arms, episodes] or [arms, 1]. Scores outside
        `available` are ignored, so they need not be computed.
        """

    def learn(self, belief: Belief, feedback: Feedback) -> None:
        """Update the belief in place."""

    def estimate(self, belief: Belief, prior: Floats) -> tuple[Floats, Floats]:
        """Each arm's estimate and its uncertainty, on the scale of the draws. For display."""


@dataclass(frozen=True)
class Explanation:
    """A `Posterior`'s belief, for display. Arrays are [arms, episodes]."""

    parts: dict[str, Floats]  # by name; they add up to the estimate
    deviation: Floats
    here: Floats  # the estimate in the present situation
    advantages: Floats | None  # of the last step's options, if a Q critic judged them all
    plan: str  # what the agent of the first episode is doing, and why


class Posterior(ABC):
    """An incoming sampler that sees its agent's situation, and whose estimate is a Gaussian belief
    in each arm's gain over the agent's own."""

    @abstractmethod
    def hear(
        self, belief: Any, prior: Floats, offered: Bools, view: Any, options: Array | None
    ) -> None:
        """Take in the view and the actions on offer, once a step, before `draw`."""

    @abstractmethod
    def explain(self, belief: Any, prior: Floats) -> Explanation: ...

    def interrupt(self, belief: Any, episodes: Bools) -> None:
        """These episodes have been reset before their end, so they have no return."""
        return

    def speaks(self, belief: Any) -> Bools | bool:
        """Whether the agent has reason to command anyone now."""
        return True

    def preferred(self, belief: Any, prior: Floats, situations: Floats) -> Floats | None:
        """One episode's score for each arm in each of `situations` [features, n], as [arms, n]."""
        return None
