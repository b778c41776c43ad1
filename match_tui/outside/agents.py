"""A seat's functions as the parts of the loop's `Agent`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from match_tui.core.arrays import Array, Bools, Floats, Ints
from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions
from match_tui.outside.callers import Caller
from match_tui.outside.functions import Function
from match_tui.outside.observations import Observations
from match_tui.outside.views import TeamView


@dataclass(frozen=True)
class SeatPolicy:
    """Calls the policy once for all that is wanted: the seat's own actions and its commands."""

    policy: Caller
    command: Caller | None
    blank: Array  # [seats, 1]: what stands where no action is wanted, or none is legal

    def __call__(self, view: TeamView, wanted: Bools, rng: Generator) -> Array:
        actions, policy = self.blank.repeat(wanted.shape[1], axis=1), self.policy
        asked = {}
        for listener in range(len(policy.players)):
            step, mask = view.steps[listener], wanted[listener]
            if step.observations.allowed is not None:
                mask = mask & step.can_act[view.rows]
            if not len(episodes := mask.nonzero()[0]):
                continue
            if self.command and listener != policy.seat:
                actions[listener, episodes] = self.command.ask(view, {listener: episodes}, rng)
            else:
                asked[listener] = episodes
        if asked:
            answers, done = policy.ask(view, asked, rng), 0
            for listener, episodes in asked.items():
                actions[listener, episodes] = answers[done : (done := done + len(episodes))]
            if policy.seat in asked:
                self._check_own(view, asked[policy.seat], actions[policy.seat])
        for (caller, _), memory in view.memories.items():
            if caller in (policy, self.command) and caller.function.every_step:
                memory.answers()
        return actions

    def _check_own(self, view: TeamView, episodes: Ints, actions: Array) -> None:
        """A command against the listener's mask is merely not carried out. This has no way out."""
        policy = self.policy
        player, allowed = policy.players[policy.seat], view.steps[policy.seat].observations.allowed
        if allowed is None or player.may_ignore_mask or policy.function.ignores_mask:
            return
        legal = player.actions.allows(actions[episodes], allowed[view.rows[episodes]])
        if not legal.all():
            with policy.blamed(view.time):
                raise UserError(
                    f"the action {actions[episodes][~legal][0]} is illegal: the action mask "
                    "forbids it. A policy with a parameter called `mask` is given the mask"
                )


@dataclass
class RandomActions(Function):
    actions: Actions

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, None]:
        return self.actions.random(rng, seen.allowed, len(seen)), None


# Critics and priors are also asked just for the screen, so they mustn't use the game's streams.


@dataclass(frozen=True)
class SeatCritic:
    """Both kinds are 0 for an agent with no future, whose observation may be anything."""

    critic: Caller

    def value(self, view: TeamView) -> Floats:
        seat, values = self.critic.seat, np.zeros(len(view.rows))
        if len(episodes := view.steps[seat].has_future[view.rows].nonzero()[0]):
            values[episodes] = self.critic.ask(view, {seat: episodes}, default_rng(view.time))[:, 0]
        return values

    def worth(self, view: TeamView, actions: Array) -> Floats:
        seat, values = self.critic.seat, np.zeros(actions.shape)
        asked = view.steps[seat].can_act[view.rows] & is_action(actions)
        if asked.any():
            natives = self.critic.players[seat].actions.native(actions[asked])
            rng = default_rng(view.time + 1)
            answers = self.critic.ask(view, {seat: asked.nonzero()[1]}, rng, action=natives)
            values[asked] = answers[:, 0]
        return values


@dataclass(frozen=True)
class SeatPrior:
    prior: Caller
    seats: int

    def __call__(self, view: TeamView) -> Floats:
        prior, weights = self.prior, np.ones((self.seats, len(view.rows)))
        step = view.steps[prior.own]
        present = step.has_future if prior.function.remembers else step.joined
        if len(episodes := present[view.rows].nonzero()[0]):
            given = prior.ask(view, {prior.own: episodes}, default_rng(view.time))
            weights[:, episodes] = given.T
        return weights / weights.sum(axis=0)


def is_action(actions: Array) -> Bools:
    if actions.dtype != object:
        return np.ones(actions.shape, bool)
    return np.not_equal(actions, np.array(None))


def finite_numbers(each: int, answers: Any) -> Floats:
    """[answers, each]."""
    if not isinstance(answers, np.ndarray):
        if any(answer is None for answer in answers):
            raise UserError("it returned None")
        answers = [a.tolist() if hasattr(a, "detach") else a for a in answers]
    numbers = np.array(answers, float).reshape(len(answers), -1)
    if numbers.shape[1] != each:
        raise UserError(f"the wrong shape: it returned {numbers.shape[1]} numbers, not {each}")
    if not np.isfinite(numbers).all():
        raise UserError(f"it returned {numbers[~np.isfinite(numbers)][0]}")
    return numbers


def prior_weights(seats: int, answers: Any) -> Floats:
    weights = finite_numbers(seats, answers)
    if (weights < 0).any() or not weights.sum(axis=1).all():
        raise UserError("its weights must not be negative, or all zero")
    return weights
