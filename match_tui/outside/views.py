"""An environment's players, what each is told in a step, and what the loop hands round of that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions
from match_tui.outside.batches import Listed, Stacked, Values
from match_tui.outside.observations import Observations


@dataclass(frozen=True)
class Player:
    """One of an environment's agents."""

    key: Any  # what the environment calls it
    observations: spaces.Space[Any]
    actions: Actions
    # An environment with `action_masks()` is also played by algorithms that never ask for it.
    may_ignore_mask: bool = False
    alone: bool = False  # it is the only agent of a Gymnasium environment
    other_reading: str = ""  # advice for a policy whose actions have another shape

    def understands(self, other: "Player") -> bool:
        """Whether a policy made for this player can stand in the other's place."""
        return (self.actions.space, self.observations) == (other.actions.space, other.observations)

    def observes(self, values: Values, masks: Values | None) -> Observations:
        blank = isinstance(masks, Listed) and all(mask is None for mask in masks.items)
        if masks is None or blank or not self.actions.options:
            return Observations(values)
        return Observations(values, masks, self.actions.allowed(masks))

    def plain(self, answers: Any) -> Array:
        try:
            return self.actions.plain(answers)
        except UserError as error:
            advice = self.other_reading
            if not advice and type(answers[0]) is tuple and len(answers[0]) == 2:
                advice = (
                    "If it returns a state too, give the model itself, or a class that keeps it"
                )
            if advice and "wrong shape" in str(error):
                raise UserError(f"{error}. {advice}") from None
            raise


def own_player(seat: int, players: Sequence[Player]) -> int:
    """An adviser observes the one player that it advises."""
    return seat if seat < len(players) else 0


class TimeStep:
    """What one player was last told, with a row for each episode. It never changes.

    It is no dataclass, so that the loop doesn't copy it to drop finished episodes.
    """

    __slots__ = ("_taken", "can_act", "has_future", "joined", "observations")

    def __init__(self, observations: Observations, has_future: Bools, joined: Bools) -> None:
        self.observations, self.joined = observations, joined
        self.has_future = has_future  # it plays on, or was truncated in this very step
        allowed = observations.allowed
        self.can_act = has_future if allowed is None else has_future & allowed.any(axis=1)
        self._taken = b"", observations

    @classmethod
    def of_array(cls, observations: Array, has_future: Bools) -> "TimeStep":
        """For a batched world with no masks. The episode axis of `observations` comes first."""
        return cls(Observations(Stacked(observations)), has_future, np.ones_like(has_future))

    def take(self, rows: Ints) -> Observations:
        """Policies and critics mostly ask for the same rows, which are then stacked only once."""
        if len(rows) == len(self.joined) and (len(rows) == 1 or (rows[1:] > rows[:-1]).all()):
            return self.observations
        if self._taken[0] != (key := rows.tobytes()):
            self._taken = key, self.observations.take(rows)
        return self._taken[1]


@dataclass(slots=True)
class TeamView:
    """A speaker reads a listener's observation to stand in its place, so all seats share one view.

    What a listener judges by is cut down to its own part.
    """

    time: int
    episodes: Ints  # which of the batch's they are
    rows: Ints  # where they are in the time steps
    steps: dict[int, TimeStep]  # by player
    memories: dict[tuple[Any, int], Any]  # by `Caller`, and the player that it observes
