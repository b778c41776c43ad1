"""Refuses an environment whose episodes would be wrong side by side, each in a new instance."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.random import default_rng

from match_tui.core.errors import UserError
from match_tui.outside.environment import ONE_AT_A_TIME
from match_tui.outside.guard import reseed, seeded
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
                "its instances share a state, such as one simulator: an episode goes differently "
                f"beside another. {ONE_AT_A_TIME}"
            )


def refuse_if_reuse_matters(simulator: Instances) -> None:
    """If all episodes begin alike, one instance mustn't go through several starts."""
    (first, *others), environment = simulator.seen[0], simulator.environment
    if not all(map(digest(first).__eq__, map(digest, others))):
        return
    env, starts = environment.make(), set()
    try:
        for _ in range(3):
            with seeded(0):
                reseed(env, 0)
                starts.add(digest(environment.reset(env, 0)[0]))
    finally:
        environment.close([env])
    if len(starts) > 1:
        raise UserError(
            "how it begins depends on how often it was reset, and not on the seed. Each episode "
            "has a new instance, so all would be the same: choose the start by `reset`'s seed. "
            f"{ONE_AT_A_TIME}"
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
            simulator.step(live, np.array(actions)[..., 0], simulator.playing[:, live])
        told.append(digest([[seen[0] for seen in simulator.seen], simulator.reward[:, 0]]))
    return told
