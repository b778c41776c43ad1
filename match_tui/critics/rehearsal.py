"""One agent plays alone on fresh instances. No teammate's policy is called.

Its policy takes every seat that it can command, and the others act at random. When it spars, it
slips into stretches of random actions, which show where bad advice leads.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator, SeedSequence

from match_tui.core.agent import Agent, Policy
from match_tui.core.arrays import Array, Bools, Ints, one_hot
from match_tui.core.loop import Loop
from match_tui.core.mind import Mind
from match_tui.core.samplers.fixed import Ranked
from match_tui.core.world import World

STEPS, EPISODES, FIRST_EPISODES, LONGEST_EPISODE = 20_000, 192, 24, 1000

OWN, RANDOM, SPARRING = range(3)
ROTA = np.array([OWN, SPARRING, RANDOM, SPARRING, OWN, SPARRING])
SLIP_CHANCES, RECOVERY_CHANCE = np.array([0.01, 0.03, 0.05, 0.07, 0.04]), 0.2


@dataclass(frozen=True)
class Rehearsal:
    world: World[Any]
    random_policies: Sequence[Policy]
    seed: int
    max_steps: int  # of a real episode
    reward_scale: float
    batch: int  # the most episodes at once

    @property
    def horizon(self) -> int:
        return min(self.max_steps, LONGEST_EPISODE)

    def batches(self, spent: Callable[[], int], share: float = 1) -> Iterator[Ints]:
        """The numbers of episodes to play side by side, until a `share` of `STEPS` is `spent`.

        Each player rehearses in turn, so a large team shares the budget of two.
        """
        share *= min(2 / self.world.players, 1)
        played, wanted = 0, max(int(share * FIRST_EPISODES), len(ROTA))
        while wanted > played // 2 or played < len(ROTA):
            size = max(min(wanted, self.batch), 1)
            yield played + np.arange(size)
            played += size
            wanted = min(int(share * STEPS * played / max(spent(), 1)), EPISODES) - played

    def start(self, policy: Policy, seat: int, numbers: Ints) -> Loop:
        seats = self.world.seats
        agents = [Agent("", random) for random in self.random_policies]
        agents[seat] = Agent("", policy)
        leader = Ranked.only(seat, seats)
        minds = [Mind(other, leader, Ranked.only(other, seats)) for other in range(seats)]
        minds[seat] = Mind(seat, leader, Ranked((0.0,) * seats), broadcast=True)
        # A longer key than any game's, and the same for all seats, so that they meet the same luck.
        seed = SeedSequence(self.seed, spawn_key=(int(numbers[0]), 0, 0, 0))
        options = None, self.horizon, self.reward_scale
        return Loop(self.world, agents, minds, len(numbers), seed, *options)


def score_alone(rehearsal: Rehearsal, policy: Policy, seat: int) -> float:
    """The team's mean score when this policy leads it."""
    loops: list[Loop] = []
    for numbers in rehearsal.batches(lambda: sum(loop.joint_steps for loop in loops)):
        loops.append(rehearsal.start(policy, seat, numbers))
        loops[-1].run()
    return float(np.hstack([loop.scores[: rehearsal.world.players] for loop in loops]).mean())


class Sparring:
    """A loop in which one player's actions are replaced by random ones, as the rota has it."""

    def __init__(self, rehearsal: Rehearsal, policy: Policy, seat: int, numbers: Ints) -> None:
        self.policy, self.random_policies = policy, rehearsal.random_policies
        kinds = ROTA[numbers % len(ROTA)]
        self.slip = SLIP_CHANCES[numbers % len(SLIP_CHANCES)] * (kinds == SPARRING)
        self.slip[kinds == RANDOM] = 1
        self.stay = np.where(kinds == RANDOM, 1, 1 - RECOVERY_CHANCE)
        self.slipping = np.zeros(len(numbers), bool)
        # Teammates will stray from its habits too, so the players take turns to slip.
        self.players = np.where(kinds == RANDOM, seat, numbers // 2 % rehearsal.world.players)
        self.loop = rehearsal.start(self, seat, numbers)

    def __call__(self, view: Any, wanted: Bools, rng: Generator) -> Array:
        chances, episodes = np.where(self.slipping, self.stay, self.slip), self.loop.batch.episodes
        self.slipping = rng.random(len(chances)) < chances
        slips = wanted & self.slipping[episodes] & one_hot(self.players[episodes], len(wanted))
        actions = self.policy(view, wanted, rng).copy()
        for seat in np.flatnonzero(slips.any(axis=1)).tolist():
            alone = slips & one_hot(np.array([seat]), len(wanted))
            random = self.random_policies[seat](view, alone, rng)
            actions[seat][..., slips[seat]] = random[seat][..., slips[seat]]
        return actions
