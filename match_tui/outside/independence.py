"""Checks that an environment's instances don't affect each other, as they do if they share a state.

A few steps are tried at the start. To find what shows later, a counted episode is played again.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.random import default_rng

from match_tui.core.arrays import Array, take
from match_tui.core.errors import UserError
from match_tui.outside.guard import (
    blamed,
)
from match_tui.outside.hidden_state import check_functions, undoing_draws
from match_tui.outside.observations import TeamView, digest
from match_tui.outside.simulators import Instances
from match_tui.outside.world import OutsideState, OutsideWorld

STEPS = 3
REPEATS = 5  # of a difference, which may be luck in an environment that ignores its seed
SHARED = (
    "an episode of the environment goes differently alone and beside another, so its instances "
    "share a simulator or a variable. To play one episode at a time, name a function that always "
    "returns the same instance, as it does under @functools.cache"
)


@dataclass
class Trial:
    """The first steps of a batch of episodes."""

    views: list[TeamView] = field(default_factory=list)  # of no more than `STEPS` steps
    actions: list[Array] = field(default_factory=list)
    told: list[str] = field(default_factory=list)  # hashes of what the first episode was told


def check_at_start(world: OutsideWorld) -> bool:
    """Refuse a function that hides a state, and say whether the instances are independent.

    A lent instance isn't touched. Any other takes only the actions of the seats' own policies.
    """
    views: list[TeamView] = []
    independent = True
    if not world.environment.lent:
        with _trying_out(world):
            independent = _is_independent(world, views)
    check_functions(world.seating, views)
    return independent


def check_batch(world: OutsideWorld, state: OutsideState) -> None:
    """Refuse a finished batch if its episodes affected each other."""
    batch, shared = state.simulator, False
    if not (isinstance(batch, Instances) and batch.first_steps):
        return
    with suppress(UserError), blamed("the environment"):
        if batch.repeats_alone():
            return
    # It may only ignore its seed, or sample a space that its instances share.
    with _trying_out(world):
        shared = _is_disturbed(world, _play(world, 1, state.view.time), world, 2, [])
    if shared:
        raise UserError(SHARED)


@contextmanager
def _trying_out(world: OutsideWorld) -> Iterator[None]:
    """An error is passed over. If it matters it happens in a game too, which keeps its trace."""
    functions = [role.function for role in world.seating.roles if role.function.uses_globals]
    with undoing_draws(functions), suppress(UserError):
        yield


def _is_independent(world: OutsideWorld, views: list[TeamView]) -> bool:
    """Whether an episode goes the same way in a used instance, and beside another episode.

    `views` is given what the players observe in the first trial and in the last.
    """
    used, steps = copy(world), 0 if world.seating.one_at_a_time else STEPS
    used.kept = world.simulator(1)
    alone = _play(used, 1, steps)
    views += alone.views
    used.reset(1, default_rng(1))
    if _is_disturbed(world, alone, used, 1, views):
        return False
    used.kept = None  # which closes its instance
    in_batches = steps and world.environment.kind != "vector"
    return not (in_batches and _is_disturbed(world, alone, world, 2, views))


def _is_disturbed(
    world: OutsideWorld, alone: Trial, other: OutsideWorld, episodes: int, views: list[TeamView]
) -> bool:
    """Whether `alone` repeats in a new instance, but not among these episodes of `other`."""

    def repeats(world: OutsideWorld, episodes: int) -> bool:
        again = _play(world, episodes, len(alone.actions), like=alone)
        views[len(alone.views) :] = again.views
        return again.told == alone.told

    return all(not repeats(other, episodes) and repeats(world, 1) for _ in range(REPEATS))


def _play(world: OutsideWorld, episodes: int, steps: int, like: Trial | None = None) -> Trial:
    """The first episode repeats the actions of `like`, for as long as it is told the same."""
    trial, state = Trial(), world.reset(episodes, default_rng(0))
    reward, itself = [0.0], np.eye(world.seats, dtype=bool)[..., None]
    for time in range(steps + 1):
        if time <= STEPS:
            trial.views.append(state.view)
        trial.told.append(digest([take(state, 0).digest(), reward, state.playing[:, 0]]))
        strayed = like and like.told[time] != trial.told[time]
        if time == steps or strayed or not state.playing[:, 0].any():
            break
        policies = enumerate(agent.policy for agent in world.seating.agents)
        rng, wanted = default_rng([0, time]), itself & state.playing
        actions = np.array(
            [policy(state.view, wanted[seat], rng)[seat] for seat, policy in policies]
        )
        if like:
            actions[:, 0] = like.actions[time][:, 0]
        trial.actions.append(actions)
        for env in state.simulator.envs if world.environment.kind != "vector" else ():
            world.environment.seed(env, time)  # a space that instances share and sample is harmless
        after = world.step(state, actions, None, default_rng(time))
        state, reward = after.state, after.reward[:, 0].tolist()
    return trial
