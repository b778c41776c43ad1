"""What functions with a state remember, for each episode and each player that they observe.

A function sees every one of that player's observations once, in order, whenever and however often
it is asked. It has a generator of its own, so asking can't change a game either.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Ints
from match_tui.core.errors import UserError
from match_tui.outside.batches import Stacked, leaves, map_leaves
from match_tui.outside.views import TeamView

# Observations wait for a function until it is asked, or until they take up this much.
MAX_WAITING_BYTES = 100_000_000


class States:
    """One function's states for a batch of episodes. The batch axis comes first."""

    def __init__(self, episodes: int, rng: Generator) -> None:
        self.started, self.rng = np.zeros(episodes, bool), rng
        self.arrays: Any = None

    def get(self, episodes: Ints) -> Any:
        return Stacked(self.arrays).take(episodes).stacked if self.started[episodes[0]] else None

    def set(self, episodes: Ints, state: Any) -> None:
        if self.arrays is None:
            count = len(self.started)
            self.arrays = map_leaves(lambda a: np.zeros((count, *a.shape[1:]), a.dtype), state)
        shapes = [[leaf.shape[1:] for leaf in leaves(each)] for each in (self.arrays, state)]
        if shapes[0] != shapes[1]:
            raise UserError("its state has changed shape, from {} to {}".format(*shapes))
        map_leaves(lambda array, new: array.__setitem__(episodes, new), self.arrays, state)
        self.started[episodes] = True


class Memory:
    """A function's answers at one step, worked out when they are first wanted."""

    __slots__ = ("_answers", "advance", "earlier", "states", "view", "waiting")

    def __init__(
        self,
        advance: Callable[[TeamView, States], Array],
        states: States,
        view: TeamView,
        earlier: "Memory | None" = None,
        size: int = 0,
    ) -> None:
        self.advance, self.states, self.view, self.earlier = advance, states, view, earlier
        self.waiting: int = size + (earlier.waiting if earlier else 0)
        self._answers: Array | None = None
        if self.waiting > MAX_WAITING_BYTES:
            self.answers()

    def answers(self) -> Array:
        """One for each row of the step."""
        behind, memory = [], self
        while memory._answers is None:
            behind.append(memory)
            if memory.earlier is None:
                break
            memory = memory.earlier
        for memory in reversed(behind):
            memory._answers = memory.advance(memory.view, memory.states)
            memory.earlier, memory.waiting = None, 0
        assert self._answers is not None
        return self._answers
