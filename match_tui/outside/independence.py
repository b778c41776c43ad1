"""Refuses an environment whose instances disturb each other.

Finding out takes random actions, so it is done only where agents practise.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.random import default_rng

from match_tui.core.errors import UserError
from match_tui.outside.environment import ONE_AT_A_TIME
from match_tui.outside.guard import seeded
from match_tui.outside.observations import digest
from match_tui.outside.simulators import Instances

STEPS = 3
REPEATS = 6  # of a difference, which is luck in an environment that ignores its seed


def refuse_if_dependent(simulator: Callable[[int], Instances]) -> None:
    """`simulator` makes one for so many episodes."""

    def opening(episodes: int) -> list[str] | None:
        with suppress(Exception):  # if it matters, it will happen in the game too
            return _opening(simulator(episodes))
        return None

    alone, beside = opening(1), opening(2)
    if alone and beside and alone != beside:
        again = ((1, alone),) * REPEATS + ((2, beside),) * REPEATS
        if all(opening(episodes) == before for episodes, before in again):
            raise UserError(
                "the environment's instances share a state, such as one simulator: an episode "
                f"goes differently beside another. {ONE_AT_A_TIME}"
            )


def _opening(simulator: Instances) -> list[str]:
    """What the first episode's players are told in a few steps of random play."""
    simulator.reset(default_rng(0))
    told = []
    for time in range(STEPS):
        if not simulator.playing[:, 0].any():
            break
        live = np.flatnonzero(simulator.playing.any(axis=0))
        for env in simulator.envs:  # a generator that they share does no harm
            simulator.environment.seed(env, time)
        actions = [
            [
                player.actions.random(
                    default_rng(time), simulator.observations(seat, row).allowed, 1
                )
                for row in live[:, None]
            ]
            for seat, player in enumerate(simulator.players)
        ]
        with seeded(time):
            simulator.step(live, np.array(actions)[..., 0], simulator.playing[: len(actions), live])
        told.append(digest([[seen[0] for seen in simulator.seen], simulator.reward[:, 0]]))
    return told
