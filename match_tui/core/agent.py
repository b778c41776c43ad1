"""A pre-trained agent: everything that MATCH is added to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.critic import Critic

# From the agent's view to a weight for each seat: [seats, episodes] or [seats, 1], summing to 1.
Prior = Callable[[Any], Floats]


class Policy(Protocol):
    def __call__(self, view: Any, wanted: Bools, rng: Generator, /) -> Array:
        """An action for each seat, [seats, ..., episodes]: the agent's own, and its commands.

        Only those that are `wanted` [seats, episodes] are used; numbers elsewhere must be finite.
        An action is an integer, a vector, or a plain Python value in an object array.
        """


@dataclass(frozen=True)
class Agent:
    """One seat's policy, with what MATCH may use to judge commands and to choose listeners."""

    name: str
    policy: Policy
    critic: Critic | None = None
    command_prior: Prior | None = None
    follow_prior: Prior | None = None
    obeys: bool = True  # False for one that follows nobody, whatever the method
    # Legal actions at random. With these the agent can practise, and so check its critic.
    random_policy: Policy | None = None
