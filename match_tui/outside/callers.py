"""Asks a seat's function about players, checks its answers, and blames it for what goes wrong."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Ints
from match_tui.outside.functions import Function
from match_tui.outside.guard import blamed
from match_tui.outside.observations import Observations
from match_tui.outside.views import Player, TeamView, own_player

POLICY, COMMAND, CRITIC = "policy", "command function", "critic"


@dataclass(frozen=True, eq=False)
class Caller:
    function: Function
    seat: int
    name: str  # the seat's
    part: str  # what the function is to the seat
    players: Sequence[Player]
    check: Callable[[Any], Array] | None = None  # in place of that of the player's actions

    @property
    def own(self) -> int:
        return own_player(self.seat, self.players)

    def ask(self, view: TeamView, asked: dict[int, Ints], rng: Generator, **more: Any) -> Array:
        """Answers about these episodes of these players, one after the other."""
        rows = {player: view.rows[episodes] for player, episodes in asked.items()}
        if not self.function.remembers:
            return self.call(view, rows, rng, None, **more)[0]
        return np.concatenate(
            [view.memories[self, each].answers()[at] for each, at in rows.items()]
        )

    def call(
        self, view: TeamView, rows: dict[int, Ints], rng: Generator, state: Any, **more: Any
    ) -> tuple[Array, Any]:
        """The answers about these rows of the players' time steps, and the next state."""
        player = self.players[self.own]
        with self.blamed(view.time):
            seen = Observations.joined([view.steps[each].take(at) for each, at in rows.items()])
            if self.part == COMMAND:
                ((listener, at),) = rows.items()
                player = self.players[listener]
                more = {"speaker": view.steps[self.own].take(at), "listener": player.key}
            answers, state = self.function(seen, rng, state, **more)
            return (self.check or player.plain)(answers), state

    def blamed(self, time: int) -> AbstractContextManager[None]:
        # V is asked about a step once it is over, and everything else before.
        step = time + (self.part != CRITIC or self.function.takes_action)
        return blamed(f"seat {self.seat + 1} ({self.name}), step {step}: the {self.part}")
