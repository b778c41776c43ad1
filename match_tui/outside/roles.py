"""An environment's agents: what each is, and what it was last told."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gymnasium import spaces

from match_tui.outside.actions import Actions


@dataclass(frozen=True)
class Role:
    """One of an environment's agents."""

    key: Any  # what the environment calls it
    observations: spaces.Space[Any]
    actions: Actions

    def understands(self, other: "Role") -> bool:
        """Whether a policy made for this role can stand in the other's place."""
        return (self.actions.space, self.observations) == (other.actions.space, other.observations)


@dataclass(slots=True)
class Percept:
    """What one agent was last told. Nothing in it is shared with the environment."""

    observation: Any
    mask: Any
    stuck: bool  # its mask allows nothing
    reward: float
    terminated: bool
    playing: bool


# One for each role; None for an agent that has yet to join.
Percepts = Sequence[Percept | None]
