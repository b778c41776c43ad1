"""Users' policies in the seats of any world whose players have Gymnasium spaces.

The world keeps a `TeamView` in its state, from `first_view` and then from `next_view`, and shows
it to every seat. Observations that come stacked stay so, with no object for each episode.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Agent
from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.outside.actions import DiscreteActions
from match_tui.outside.agents import (
    RandomActions,
    SeatCritic,
    SeatPolicy,
    SeatPrior,
    finite_numbers,
    prior_weights,
)
from match_tui.outside.callers import COMMAND, CRITIC, POLICY, Caller
from match_tui.outside.functions import Function
from match_tui.outside.loading import Loaded, load_members
from match_tui.outside.member import Member
from match_tui.outside.memory import Memory, Recurrence
from match_tui.outside.views import Player, TeamView, TimeStep, own_player


class Seating:
    """Members beyond the players are advisers of the only one."""

    def __init__(
        self,
        players: Sequence[Player],
        members: Sequence[Member],
        folder: Path,
        may_pass: bool = False,
    ) -> None:
        """With `may_pass`, a player that has no legal action takes None."""
        self.players, self.names = players, [member.name for member in members]
        seats = range(len(members))
        # An adviser has no link to itself, the option of silence: it is there to speak.
        self.links = np.zeros((len(seats), len(seats)), bool)
        for seat, member in enumerate(members):
            understood = map(self.player(seat).understands, players)
            self.links[seat, : len(players)] = member.command is not None or [*understood]
        # Actions are integers where they can be, since the loop is much faster with those.
        spaces = [self.player(seat).actions for seat in seats]
        starts = [each.start for each in spaces if isinstance(each, DiscreteActions)]
        whole = len(starts) == len(seats) and not may_pass
        self.blank = np.array(starts if whole else [None] * len(seats))[:, None]
        self._remembering: list[tuple[Caller, int]] = []  # each with a player that it observes
        loaded = load_members(members, [*map(self.player, seats)], len(players), folder)
        self.agents = [*map(self._agent, seats, loaded)]

    def player(self, seat: int) -> Player:
        return self.players[own_player(seat, self.players)]

    def first_view(self, steps: Sequence[TimeStep], rng: Generator) -> TeamView:
        """It leaves the stream of `rng` as it is."""
        episodes = np.arange(len(steps[0].joined))
        view = TeamView(0, episodes, episodes, dict(enumerate(steps)), {})
        recurrences = (Recurrence(*key, len(episodes), *rng.spawn(1)) for key in self._remembering)
        view.memories = {(r.caller, r.player): Memory(r, view, None) for r in recurrences}
        return view

    def next_view(self, before: TeamView, steps: Sequence[TimeStep]) -> TeamView:
        """`steps` has a row for each episode of `before`."""
        rows = np.arange(len(before.episodes))
        view = TeamView(before.time + 1, before.episodes, rows, dict(enumerate(steps)), {})
        view.memories = {key: Memory(m.recurrence, view, m) for key, m in before.memories.items()}
        return view

    def own_view(self, view: TeamView, seat: int) -> TeamView:
        own = own_player(seat, self.players)
        memories = {
            (caller, player): memory
            for (caller, player), memory in view.memories.items()
            if (caller.seat, player) == (seat, own) and caller.part != COMMAND
        }
        return TeamView(view.time, view.episodes, view.rows, {own: view.steps[own]}, memories)

    def _agent(self, seat: int, loaded: Loaded) -> Agent:
        listeners = np.flatnonzero(self.links[seat]).tolist()
        others = [listener for listener in listeners if listener != seat]
        command = self._caller(loaded.command, seat, COMMAND, others) if loaded.command else None
        played = [each for each in listeners if each == seat or not command]
        # Random actions need no check.
        random = self._caller(
            RandomActions(self.player(seat).actions), seat, POLICY, [], np.asarray
        )
        policy = self._caller(loaded.policy, seat, POLICY, played) if loaded.policy else random
        return Agent(
            self.names[seat],
            SeatPolicy(policy, command, self.blank),
            self._critic(loaded.critic, seat, *loaded.units) if loaded.critic else None,
            self._prior(loaded.command_prior, seat, "command prior"),
            self._prior(loaded.follow_prior, seat, "follow prior"),
            random_policy=SeatPolicy(random, None, self.blank),
        )

    def _critic(self, function: Function, seat: int, discount: float, scale: float) -> Critic:
        if function.takes_action and function.remembers:
            raise UserError(
                f"seat {seat + 1}: a critic with memory must be V, and take no action, since Q is "
                "asked about several actions in a step"
            )
        critic = SeatCritic(
            self._caller(function, seat, CRITIC, [seat], partial(finite_numbers, 1))
        )
        if function.takes_action:
            return QCritic(critic.worth, discount, scale)
        return ValueCritic(critic.value, discount, scale)

    def _prior(self, function: Function | None, seat: int, part: str) -> SeatPrior | None:
        if function is None:
            return None
        seats, own = len(self.links), own_player(seat, self.players)
        check = partial(prior_weights, seats)
        return SeatPrior(self._caller(function, seat, part, [own], check), seats)

    def _caller(
        self, function: Function, seat: int, part: str, observed: list[int], check: Any = None
    ) -> Caller:
        caller = Caller(function, seat, self.names[seat], part, self.players, check)
        if function.remembers:
            self._remembering += [(caller, player) for player in observed]
        return caller
