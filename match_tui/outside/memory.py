"""What functions with a state remember, for each episode and each player that they observe.

A function sees every one of that player's observations once, in order, whenever and however often
it is asked. It has a generator of its own, so asking can't change a game either.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Ints
from match_tui.outside.batches import Listed, Stacked, map_leaves
from match_tui.outside.callers import COMMAND, Caller
from match_tui.outside.observations import width
from match_tui.outside.views import TeamView

# Observations wait for a function until it is asked, or until they take up this much.
MAX_WAITING_BYTES = 100_000_000
ITEM_BYTES = 130  # what Python adds to an observation that is an object of its own


class Recurrence:
    """One function's states for one player, in a batch of episodes. It changes as it advances."""

    def __init__(self, caller: Caller, player: int, episodes: int, rng: Generator) -> None:
        self.caller, self.player, self.rng = caller, player, rng
        self.observed = {player, caller.own} if caller.part == COMMAND else {player}
        self.observation_bytes = 4 * (width(caller.players[player].observations) or 1000)
        self.started, self.states = np.zeros(episodes, bool), Stacked(None)

    def advance(self, view: TeamView) -> Array:
        """Show the function this step of every episode in which the player is there."""
        step = view.steps[self.player]
        present = step.has_future if self.caller.check else step.can_act
        present = present & np.all([view.steps[each].joined for each in self.observed], axis=0)
        started = self.started[view.episodes]
        groups = [np.flatnonzero(present & group) for group in (started, ~started)]
        if not (given := [self._call(view, rows) for rows in groups if len(rows)]):
            return np.empty(0)
        answers = np.ones((len(present), *given[0].shape[1:]), given[0].dtype)
        answers[np.concatenate(groups)] = np.concatenate(given)
        return answers

    def _call(self, view: TeamView, rows: Ints) -> Array:
        episodes, count = view.episodes[rows], len(self.started)
        state = self.states.take(episodes).stacked if self.started[episodes[0]] else None
        answers, state = self.caller.call(view, {self.player: rows}, self.rng, state)
        if not self.started.any():
            empty = map_leaves(
                lambda array: np.zeros((count, *array.shape[1:]), array.dtype), state
            )
            self.states = Stacked(empty)
        with self.caller.blamed(view.time):
            self.states.put(episodes, state)
        self.started[episodes] = True
        return answers


class Memory:
    """A function's answers at one step, worked out when they are first wanted."""

    def __init__(self, recurrence: Recurrence, view: TeamView, earlier: "Memory | None") -> None:
        # Just what it observes, so that it keeps nothing else alive.
        steps = {player: view.steps[player] for player in recurrence.observed}
        self.recurrence, self.view = recurrence, replace(view, steps=steps)
        self.earlier = earlier
        self._answers: Array | None = None
        listed = isinstance(steps[recurrence.player].observations.values, Listed)
        size = len(view.rows) * (recurrence.observation_bytes + ITEM_BYTES * listed)
        self.waiting: int = size + earlier.waiting if earlier else 0
        if self.waiting > MAX_WAITING_BYTES:
            self.answers()

    def answers(self) -> Array:
        """One for each row of the step."""
        behind: list[Memory] = []
        memory: Memory | None = self
        while memory and memory._answers is None:
            behind.append(memory)
            memory = memory.earlier
        for memory in reversed(behind):
            memory._answers = self.recurrence.advance(memory.view)
            memory.earlier, memory.waiting = None, 0
        assert self._answers is not None
        return self._answers
