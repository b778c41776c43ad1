"""What a bandit sampler must do. It sees its own belief and nothing of any teammate."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats

Belief = TypeVar("Belief")


@dataclass(slots=True)
class Feedback:
    """Rewards for a bandit. Values outside `credited` are finite and mean nothing."""

    credited: Bools  # [arms, episodes]
    value: Floats  # [episodes], or [arms, episodes] if the arms earned different rewards


class Sampler(Protocol[Belief]):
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


class Posterior(ABC):
    """A sampler whose estimate is a Gaussian belief in each arm's gain over the agent's own."""

    @abstractmethod
    def explain(self, belief: Any, prior: Floats) -> tuple[Floats, Floats, dict[str, Floats]]:
        """The estimate, its standard deviation, and what it is made of, by name. For display."""
