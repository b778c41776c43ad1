"""Gives a changed episode of an experiment the random numbers that its original had.

The episodes of a batch share their random streams, so what one draws depends on how the others go
and on when they are pruned. The original batch therefore plays beside the changed one, whose other
episodes repeat its actions.
"""

from typing import Any, cast

import numpy as np

from match_tui.core.arrays import Array
from match_tui.core.loop import Loop
from match_tui.core.world import Transition, World


def follow_original(loop: Loop, episode: int, original: Loop) -> None:
    """From now on, all episodes of `loop` but one act as in the original."""
    loop.world = cast(World[Any], _Follower(loop, episode, original))


class _Follower:
    """The loop's world, with the other episodes' actions replaced."""

    def __init__(self, loop: Loop, episode: int, original: Loop) -> None:
        self._loop, self._world, self._episode, self._original = loop, loop.world, episode, original

    def __getattr__(self, name: str) -> Any:
        return getattr(self._world, name)

    def step(self, state: Any, actions: Array, *rest: Any) -> Transition[Any]:
        original, episodes = self._original, self._loop.batch.episodes
        while original.time <= self._loop.time and not original.done:
            original.prune()
            taken = original.resolve(original.propose()).choices.actions
        # The batches differ once the original episode has ended, and then nothing is left to match.
        if original.time > self._loop.time and np.array_equal(original.batch.episodes, episodes):
            np.copyto(actions, taken, where=episodes != self._episode)
        return self._world.step(state, actions, *rest)
