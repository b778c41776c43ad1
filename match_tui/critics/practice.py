"""An agent plays alone on fresh instances, to learn how good it is and to fit a critic.

Its policy takes every seat that it can command, and the others act at random. No teammate's policy
is called. In some episodes it acts at random itself, and in some it spars: it slips into stretches
of random actions, so that its critic sees where bad advice leads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator, SeedSequence, default_rng

from match_tui.core.adaptive.practice import Practice
from match_tui.core.agent import Agent, Policy
from match_tui.core.arrays import Array, Bools, Floats, Ints, one_hot
from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.core.loop import Loop
from match_tui.core.mind import Mind
from match_tui.core.samplers.fixed import Ranked
from match_tui.core.world import World
from match_tui.critics.least_squares import DISCOUNT, LinearValue, Transitions, fit_value

STEPS, EPISODES, FIRST_EPISODES, LONGEST_EPISODE = 20_000, 192, 24, 1000
MOST_FEATURES, MOST_NUMBERS = 1500, 25_000_000  # of the critic's inputs: in a step, and in all

OWN, RANDOM, SPARRING = range(3)
ROTA = np.array([OWN, SPARRING, RANDOM, SPARRING, OWN, SPARRING])
SLIP_CHANCES, RECOVERY_CHANCE = np.array([0.01, 0.03, 0.05, 0.07, 0.04]), 0.2

Features = Callable[[Any], Array]  # from a listener's view to [features, episodes]


@dataclass(frozen=True)
class Rehearsal:
    """A world in which one agent at a time can play alone."""

    world: World[Any]
    random_policies: Sequence[Policy]
    seed: int
    max_steps: int
    reward_scale: float
    batch: int  # the most episodes at once

    def start(self, policy: Policy, seat: int, episodes: int, first: int) -> Loop:
        seats = self.world.seats
        agents = [Agent("", random) for random in self.random_policies]
        agents[seat] = Agent("", policy)
        leader = Ranked.only(seat, seats)
        minds = [Mind(other, leader, Ranked.only(other, seats)) for other in range(seats)]
        minds[seat] = Mind(seat, leader, Ranked((0.0,) * seats), broadcast=True)
        # A longer key than any game's, and the same for all seats, so that they meet the same luck.
        seed = SeedSequence(self.seed, spawn_key=(first, 0, 0, 0))
        steps = min(self.max_steps, LONGEST_EPISODE)
        return Loop(self.world, agents, minds, episodes, seed, None, steps, self.reward_scale)

    def rounds(self, played: Callable[[], int], steps: int = STEPS) -> Any:
        """Batches of episodes, as (first, size), until `played` has about reached `steps`."""
        first, size = 0, min(FIRST_EPISODES, self.batch)
        while size > 0:
            yield first, size
            first += size
            left = (steps - played()) * first // max(played(), 1)
            size = min(
                max(left * (left > first // 2), len(ROTA) - first), EPISODES - first, self.batch
            )


def score_alone(rehearsal: Rehearsal, policy: Policy, seat: int) -> float:
    """The team's mean score when this policy leads it."""
    loops: list[Loop] = []
    for first, size in rehearsal.rounds(lambda: sum(loop.joint_steps for loop in loops)):
        loops.append(rehearsal.start(policy, seat, size, first))
        loops[-1].run()
    return float(np.hstack([loop.scores[: rehearsal.world.players] for loop in loops]).mean())


def practise(
    rehearsal: Rehearsal,
    policy: Policy,
    seat: int,
    critic: Critic | None,
    features: Features | None,
) -> Practice | None:
    """None if the agent never got to play. A view that can't be encoded goes into no critic."""
    value = critic if isinstance(critic, ValueCritic) else None
    try:
        return _practise(rehearsal, policy, seat, critic, _Inputs(features, value))
    except _Unencodable:
        return _practise(rehearsal, policy, seat, critic, _Inputs(None, value))


def _practise(
    rehearsal: Rehearsal, policy: Policy, seat: int, critic: Critic | None, inputs: "_Inputs"
) -> Practice | None:
    log = _Log(rehearsal.world, seat, inputs)
    for first, size in rehearsal.rounds(
        lambda: max(log.steps, log.numbers * STEPS // MOST_NUMBERS)
    ):
        sparring = _Sparring(rehearsal, policy, seat, first + np.arange(size))
        sparring.loop = rehearsal.start(sparring, seat, size, first)
        log.play(sparring.loop, sparring)
    steps = log.transitions()
    kinds = ROTA[np.arange(log.episodes) % len(ROTA)]
    returns, lengths = (np.bincount(steps.episodes, w, log.episodes) for w in (steps.rewards, None))
    if not lengths[kinds == OWN].any():
        return None

    size = vote = 0.0
    if steps.inputs.shape[1] and np.ptp(returns) and not isinstance(critic, QCritic):
        value = fit_value(steps, default_rng(rehearsal.seed))
        critic = ValueCritic(replace(inputs, value=value).worth, DISCOUNT)
        advantages, kind = value.advantages(steps), kinds[steps.episodes]
        size, vote = (
            np.abs(advantages[kind != RANDOM]).mean(),
            np.sign(advantages[kind == OWN]).mean(),
        )
    # Where every step pays the same, nobody can do better than last until the time limit.
    wage = steps.rewards[0] if np.ptp(steps.rewards) == 0 else 0
    horizon = min(rehearsal.max_steps, LONGEST_EPISODE)
    whole = horizon == rehearsal.max_steps or lengths[kinds == OWN].max() < horizon
    return Practice(
        mean=returns[kinds == OWN].mean(),
        deviation=returns[kinds == OWN].std(ddof=1),
        random=returns[kinds == RANDOM].mean(),
        best=returns.max(),
        limit=wage * rehearsal.max_steps if wage > 0 else np.inf,
        length=lengths[kinds == OWN].mean(),
        solo=rehearsal.world.players == 1,
        whole=bool(whole),
        critic=critic,
        size=size,
        vote=vote,
        steps=log.steps,
    )


class _Unencodable(UserError):
    pass


@dataclass(frozen=True)
class _Inputs:
    """The agent's own critic is one more input, so the fit decides how far to believe it."""

    features: Features | None
    critic: ValueCritic | None
    value: LinearValue | None = None

    def __call__(self, view: Any) -> Floats:
        """[episodes, inputs]."""
        try:
            parts = [self.features(view)] if self.features else []
        except UserError as error:
            raise _Unencodable(error) from None
        if parts and len(parts[0]) > MOST_FEATURES:
            raise _Unencodable
        parts += [self.critic(view)[None]] if self.critic else []
        inputs = np.concatenate(parts, dtype=np.float32).T
        return inputs if np.isfinite(inputs).all() else np.nan_to_num(inputs, posinf=0, neginf=0)

    def worth(self, view: Any) -> Floats:
        assert self.value is not None
        return self.value(self(view))


class _Sparring:
    """The agent's policy, with one player's actions replaced by random ones now and then."""

    loop: Loop

    def __init__(self, rehearsal: Rehearsal, policy: Policy, seat: int, numbers: Ints) -> None:
        self.policy, self.random_policies = policy, rehearsal.random_policies
        kinds = ROTA[numbers % len(ROTA)]
        self.slip = SLIP_CHANCES[numbers % len(SLIP_CHANCES)] * (kinds == SPARRING)
        self.slip[kinds == RANDOM] = 1
        self.stay = np.where(kinds == RANDOM, 1, 1 - RECOVERY_CHANCE)
        self.slipping = np.zeros(len(numbers), bool)
        # Teammates will stray from its habits too, so the players take turns to slip.
        self.players = np.where(kinds == RANDOM, seat, numbers // 2 % rehearsal.world.players)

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


class _Log:
    def __init__(self, world: World[Any], seat: int, inputs: _Inputs) -> None:
        self.world, self.seat, self.inputs = world, seat, inputs
        self.views: list[Floats] = []
        self.columns: list[tuple[Array, ...]] = []
        self.rows = self.numbers = self.steps = self.episodes = 0

    def play(self, loop: Loop, sparring: _Sparring) -> None:
        rows = self._keep(loop.views[self.seat], len(loop.batch.episodes))
        while not loop.done:
            episodes = loop.batch.episodes
            step = loop.resolve(loop.propose()).steps[self.seat]
            before, rows[episodes] = (
                rows[episodes],
                self._keep(loop.views[self.seat], len(episodes)),
            )
            own = ~sparring.slipping[episodes]
            columns = (
                before,
                rows[episodes],
                step.reward,
                step.terminated,
                own,
                self.episodes + episodes,
            )
            self.columns.append(tuple(column[step.offered[self.seat]] for column in columns))
            loop.prune()
        self.steps, self.episodes = self.steps + loop.joint_steps, self.episodes + len(rows)

    def transitions(self) -> Transitions:
        inputs, self.views = np.concatenate(self.views), []
        return Transitions(inputs, *map(np.concatenate, zip(*self.columns, strict=True)))

    def _keep(self, view: Any, episodes: int) -> Ints:
        """Store a view's inputs, and give their rows."""
        inputs = np.empty((episodes, 0), np.float32)
        if self.inputs.features or self.inputs.critic:
            inputs = self.inputs(self.world.own_view(view, self.seat))
        self.views.append(inputs)
        self.rows, self.numbers = self.rows + episodes, self.numbers + inputs.size
        return np.arange(self.rows - episodes, self.rows)
