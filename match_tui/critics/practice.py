"""An agent plays alone on fresh instances, to learn how good it is and to fit its critics.

Its policy takes every seat that it can command, and the others act at random. No teammate's policy
is called: random actions stand in for the commands that it will get.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import SeedSequence, default_rng

from match_tui.core.adaptive.least_squares import (
    DISCOUNT,
    Basis,
    Transitions,
    fit_advantages,
    fit_value,
)
from match_tui.core.adaptive.returns import Practice, PracticeReturns
from match_tui.core.agent import Agent, Policy
from match_tui.core.arrays import Array, Floats, Ints, finite, one_hot, pick
from match_tui.core.critic import ActionFeatures, Critic, QCritic, ValueCritic
from match_tui.core.loop import Loop, Proposal
from match_tui.core.mind import following
from match_tui.core.world import World
from match_tui.progress import Advance

MOST_EPISODES, LONGEST_EPISODE = 2000, 1000
HIDDEN, CURIOSITY = 192, 2.0  # the critics' features, and Q's bonus while it is improved
OFFERS = 3  # random actions that the critic may choose in place of the agent's own

# How an episode is played. In one that slips, stretches of random actions show where they lead.
OWN, SLIPPING, RANDOM, CRITIC, CRITIC_SLIPPING = range(5)
SLIP_CHANCES, RECOVERY_CHANCE = (0.01, 0.03, 0.07), 0.2
# Shares of the steps: first without the critic, then to improve it, and last to check it.
FIRST_SHARE, IMPROVING_SHARES, CHECKING_SHARE = 0.28, (0.15,) * 4, 0.12


@dataclass(frozen=True)
class Solo:
    """One agent's place in a world, without its teammates."""

    world: World[Any]
    seat: int
    policy: Policy
    random_policies: Sequence[Policy]
    seed: int
    max_steps: int
    reward_scale: float
    width: int  # the most episodes side by side

    def start(self, episodes: int, horizon: int, stream: int = 0) -> Loop:
        agents = [Agent("", random) for random in self.random_policies]
        agents[self.seat] = Agent("", self.policy)
        minds = [following(self.seat, seat, len(agents)) for seat in range(len(agents))]
        # A longer key than any game's, and the same for all seats, so that they meet the same luck.
        seed = SeedSequence(self.seed, spawn_key=(stream, 0, 0, 0))
        return Loop(self.world, agents, minds, episodes, seed, None, horizon, self.reward_scale)


@dataclass(frozen=True)
class Inputs:
    """What the critics are fitted to. The agent's own V is one more input, with its own weight."""

    view: Callable[[Any], Array] | None
    action: ActionFeatures | None
    critic: Critic | None

    def __bool__(self) -> bool:
        return self.view is not None or isinstance(self.critic, ValueCritic)

    def of_view(self, view: Any) -> Floats:
        """[episodes, inputs]."""
        parts = [self.view(view)] if self.view else []
        parts += [self.critic(view)[None]] if isinstance(self.critic, ValueCritic) else []
        return finite(np.concatenate(parts, dtype=np.float32).T)

    def of_actions(self, actions: Array) -> Floats:
        """[options, ..., episodes] in, [episodes, options, action features] out."""
        if self.action is None:
            return np.zeros((actions.shape[-1], len(actions), 0), np.float32)
        return self.action(actions)


@dataclass(frozen=True)
class _Fitted:
    inputs: Inputs
    basis: Basis
    weights: Floats

    def value(self, view: Any) -> Floats:
        return self.basis.dot(self.inputs.of_view(view), self.weights).astype(float)

    def action_values(self, view: Any, actions: Array) -> Floats:
        return np.einsum("ea,eoa->oe", self.value(view), self.inputs.of_actions(actions))


def practise(solo: Solo, inputs: Inputs, steps: int, advance: Advance) -> Practice | None:
    """It takes about `steps` steps. None if the agent never got to play."""
    play = _Rollouts(
        solo, inputs, min(solo.max_steps, LONGEST_EPISODE, max(steps // 12, 1)), advance
    )
    play.round((OWN, SLIPPING, RANDOM), FIRST_SHARE * steps)
    if not (play.transitions().taken == 0).any():
        return None
    q = inputs.critic if isinstance(inputs.critic, QCritic) else None
    if play.unbeatable():
        q = None  # no plan can gain, so there is nothing more to learn
    elif play.shared_reward() or not (q or (inputs and inputs.action)):
        play.round((OWN, SLIPPING, SLIPPING), (1 - FIRST_SHARE) * steps)
    elif q:
        play.round((CRITIC,), CHECKING_SHARE * steps, q)
    else:
        for share in IMPROVING_SHARES:
            play.round((CRITIC_SLIPPING,), share * steps, play.fitted_action_value(CURIOSITY))
        play.round((CRITIC,), CHECKING_SHARE * steps, q := play.fitted_action_value())
    return play.practice(q)


class _Rollouts:
    """The episodes of one agent's practice so far."""

    def __init__(self, solo: Solo, inputs: Inputs, horizon: int, advance: Advance) -> None:
        self.solo, self.inputs, self.horizon, self.advance = solo, inputs, horizon, advance
        self.rng = default_rng([solo.seed, solo.seat])
        self.rows: list[tuple[Array, ...]] = []
        self.rewards: list[Floats] = []  # [its own and its teammates' mean, steps]
        self.kinds: Ints = np.zeros(0, int)
        self.steps, self.commands_everyone = 0, True

    def round(self, kinds: Sequence[int], steps: float, q: QCritic | None = None) -> None:
        """Play whole episodes of these kinds in turn, until most of `steps` are taken."""
        begun, played, length = self.steps, 0, float(self.horizon)
        while (left := steps - self.steps + begun) > 0.15 * steps and played < MOST_EPISODES / 4:
            width = min(max(int(left / length), len(kinds) - played, 1), self.solo.width)
            self._play(np.take(kinds, played + np.arange(width), mode="wrap"), q)
            played += width
            if played < len(kinds):
                begun = self.steps  # every kind must be played once, however long that takes
            length = max((self.steps - begun) / played, 1)

    def transitions(self) -> Transitions:
        episodes, *columns = map(np.concatenate, zip(*self.rows, strict=True))
        order = np.argsort(episodes, kind="stable")
        self.rows = [tuple(column[order] for column in (episodes, *columns))]
        return Transitions(*self.rows[0])

    def unbeatable(self) -> bool:
        """Where every step pays the same, nobody can do better than last until the time limit."""
        steps, (paid, _) = self.transitions(), np.hstack(self.rewards)
        lasted = not steps.terminated[self.kinds[steps.episodes] == OWN].any()
        alone = self.solo.world.players == 1 and self.horizon == self.solo.max_steps
        return bool(alone and lasted and paid.min() == paid.max() > 0)

    def shared_reward(self) -> bool:
        own, others = rewards = np.hstack(self.rewards)
        alike = np.ptp(rewards, axis=1).all() and np.corrcoef(rewards)[0, 1] > 0.5
        team = self.solo.world.players > 1 and self.commands_everyone
        return bool(team and (alike or np.array_equal(own, others)))

    def fitted_action_value(self, curiosity: float = 0) -> QCritic:
        steps = self.transitions()
        basis = Basis.around(steps.inputs, HIDDEN, self.rng)
        weights = fit_advantages(basis(steps.inputs), steps, curiosity)
        return QCritic(_Fitted(self.inputs, basis, weights).action_values, DISCOUNT)

    def practice(self, q: QCritic | None) -> Practice:
        steps, kinds = self.transitions(), self.kinds
        returns, lengths = (
            np.bincount(steps.episodes, each, len(kinds))
            for each in (steps.rewards, steps.taken >= 0)
        )
        own = kinds == OWN
        summary = None
        if self.horizon == self.solo.max_steps or lengths[own].max() < self.horizon:
            by_kind = returns[own], returns[kinds == RANDOM], returns[kinds == CRITIC]
            summary = PracticeReturns(*by_kind, returns.min(), returns.max())
        value, error = self._fitted_value(steps) if self.inputs else (None, 0.0)
        length = max(lengths[own].mean(), 1)
        flags = self.unbeatable(), self.shared_reward()
        return Practice(self.steps, summary, value, q, *flags, length, error)

    def _fitted_value(self, steps: Transitions) -> tuple[ValueCritic, float]:
        """V, and the deviation of the sum of its advantages from the start of an episode."""
        basis = Basis.around(steps.inputs, HIDDEN, self.rng)
        weights = fit_value(features := basis(steps.inputs), steps)
        values, on_policy = features @ weights, steps.taken == 0
        future = DISCOUNT * np.roll(values, -1) * ~steps.terminated
        advantages = (steps.rewards + future - values) * on_policy
        sums = np.cumsum(advantages)
        sums -= (sums - advantages)[np.searchsorted(steps.episodes, steps.episodes)]
        critic = ValueCritic(_Fitted(self.inputs, basis, weights).value, DISCOUNT)
        return critic, float(np.sqrt(np.mean(sums[on_policy] ** 2)))

    def _play(self, kinds: Ints, q: QCritic | None) -> None:
        seat, players, first = self.solo.seat, self.solo.world.players, len(self.kinds)
        loop, self.kinds = (
            self.solo.start(len(kinds), self.horizon, first),
            np.r_[self.kinds, kinds],
        )
        self.commands_everyone &= bool(loop.links()[seat, :players].all())
        slips = np.isin(kinds, (SLIPPING, CRITIC_SLIPPING))
        chance = np.where(kinds == RANDOM, 1, slips * self.rng.choice(SLIP_CHANCES, len(kinds)))
        stay = np.where(kinds == RANDOM, 1, 1 - RECOVERY_CHANCE)
        # Teammates will stray from the policy too, so any player may be the one that slips.
        slipper = np.where(slips, self.rng.integers(players, size=len(kinds)), seat)
        slipping, seen = np.zeros(len(kinds), bool), self._seen(loop)
        while not loop.done:
            live, counted = loop.batch.episodes, loop.joint_steps
            slipping = self.rng.random(len(kinds)) < np.where(slipping, stay, chance)
            proposal = loop.propose()
            offers, taken = self._act(loop, proposal, np.where(slipping, slipper, -1)[live], q)
            steps = loop.resolve(proposal).steps
            step, after = steps[seat], self._seen(loop)
            row = first + live, seen, offers, taken, step.reward, step.terminated
            self.rows.append(tuple(column[step.offered[seat]] for column in row))
            if step.ended.any():
                row = first + live, after, offers, taken * 0 - 1, step.reward * 0, step.terminated
                self.rows.append(tuple(column[step.ended] for column in row))
            others = sum(each.reward for each in steps[:players] if each is not step)
            both = np.array([step.reward, others / max(players - 1, 1) + step.reward * 0])
            self.rewards.append(both[:, step.offered[seat]])
            self.advance(loop.joint_steps - counted)
            loop.prune()
            seen = after[np.searchsorted(live, loop.batch.episodes)]
        self.steps += loop.joint_steps

    def _act(
        self, loop: Loop, proposal: Proposal, slipper: Ints, q: QCritic | None
    ) -> tuple[Floats, Ints]:
        """Put the critic's choices and the slips into the mail. Give the offers, and which won."""
        seat, commands = self.solo.seat, proposal.mail.commands
        wanted = one_hot(np.array([seat]), len(commands)) & loop.batch.playing
        random, view = self.solo.random_policies[seat], loop.views[seat]
        drawn = (random(view, wanted, self.rng)[seat] for _ in range(OFFERS))
        offers = np.array([commands[seat, seat], *drawn])
        taken = q(loop.own_views[seat], offers).argmax(axis=0) if q else np.zeros_like(slipper)
        taken[slipper == seat] = 1
        commands[seat, seat] = pick(offers, one_hot(taken, len(offers)))
        for other in set(slipper.tolist()) - {-1, seat}:
            slips = slipper == other
            commands[seat, other][..., slips] = commands[other, other][..., slips]
            taken[slips] = 1  # the step is off the policy all the same
        return self.inputs.of_actions(offers), taken

    def _seen(self, loop: Loop) -> Floats:
        if not self.inputs:
            return np.zeros((len(loop.batch.episodes), 0), np.float32)
        return self.inputs.of_view(loop.own_views[self.solo.seat])
