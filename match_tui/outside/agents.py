"""A seat's functions as the parts of the loop's `Agent`. What they return is checked here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from match_tui.core.arrays import Array, Bools, Floats, Ints
from match_tui.core.errors import UserError
from match_tui.outside.functions import Function
from match_tui.outside.guard import blamed
from match_tui.outside.memory import States
from match_tui.outside.observations import Observations
from match_tui.outside.views import Player, TeamView, own_player

POLICY, COMMAND = "policy", "command function"


@dataclass(frozen=True)
class Caller:
    """Asks one of a seat's functions about players, and blames it for what goes wrong."""

    function: Function
    seat: int
    name: str  # the seat's
    part: str  # what the function is to the seat
    players: Sequence[Player]
    check: Callable[[Any], Array] | None = None  # for answers that aren't actions

    @property
    def own(self) -> int:
        return own_player(self.seat, self.players)

    def ask(self, view: TeamView, asked: dict[int, Ints], rng: Generator, **more: Any) -> Array:
        """Checked answers about these episodes of these players, one after the other."""
        rows = {player: view.rows[episodes] for player, episodes in asked.items()}
        if not self.function.remembers:
            return self._call(view, rows, rng, None, more)[0]
        return np.concatenate([self.recall(view, player)[at] for player, at in rows.items()])

    def recall(self, view: TeamView, player: int) -> Array:
        return view.memories[self.seat, self.part, player].answers()

    def advance(self, player: int, view: TeamView, states: States) -> Array:
        """Show a function with a state this step of every episode in which the player is there."""
        step = view.steps[player]
        present = step.has_future if self.check else step.can_act
        present = present & view.steps[self.own].joined if self.part == COMMAND else present
        answers, started = np.empty(0), states.started[view.episodes]
        for group in (present & started, present & ~started):
            if len(rows := np.flatnonzero(group)):
                episodes = view.episodes[rows]
                given, state = self._call(
                    view, {player: rows}, states.rng, states.get(episodes), {}
                )
                with blamed(self.culprit(view.time)):
                    states.set(episodes, state)
                if not len(answers):
                    answers = np.ones((len(present), *given.shape[1:]), given.dtype)
                answers = answers.astype(np.result_type(answers, given), copy=False)
                answers[rows] = given
        return answers

    def culprit(self, time: int) -> str:
        # V is asked about a step once it is over, and everything else before.
        step = time + (self.part != "critic" or self.function.takes_action)
        return f"seat {self.seat + 1} ({self.name}), step {step}: the {self.part}"

    def _call(
        self, view: TeamView, rows: dict[int, Ints], rng: Generator, state: Any, more: Any
    ) -> tuple[Array, Any]:
        player = self.players[self.own]
        with blamed(self.culprit(view.time)):
            seen = Observations.joined([view.steps[each].take(at) for each, at in rows.items()])
            if self.part == COMMAND:
                ((listener, at),) = rows.items()
                player = self.players[listener]
                more = {"speaker": view.steps[self.own].take(at), "listener": player.key}
            answers, state = self.function(seen, rng, state, **more)
            return (self.check or player.plain_actions)(answers), state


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
        for caller in (policy, self.command):
            if caller and caller.function.every_step:
                for seat, part, player in view.memories:
                    if (seat, part) == (caller.seat, caller.part):
                        caller.recall(view, player)
        return actions

    def _check_own(self, view: TeamView, episodes: Ints, actions: Array) -> None:
        """A command against the listener's mask is merely not carried out. This has no way out."""
        policy = self.policy
        player, allowed = policy.players[policy.seat], view.steps[policy.seat].observations.allowed
        if allowed is None or player.may_ignore_mask or policy.function.ignores_mask:
            return
        legal = player.actions.allows_actions(actions[episodes], allowed[view.rows[episodes]])
        if not legal.all():
            raise UserError(
                f"{policy.culprit(view.time)}: the action {actions[episodes][~legal][0]} is "
                "illegal: the action mask forbids it. A policy with a parameter called `mask` is "
                "given the mask"
            )


class RandomActions(Function):
    def __init__(self, player: Player) -> None:
        self.actions = player.actions

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, None]:
        return self.actions.random_actions(rng, seen.allowed, len(seen)), None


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
            natives = self.critic.players[seat].actions.native_actions(actions[asked])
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
            if (given < 0).any() or not given.sum(axis=1).all():
                culprit = prior.culprit(view.time)
                raise UserError(f"{culprit}: its weights must not be negative, or all zero")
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
