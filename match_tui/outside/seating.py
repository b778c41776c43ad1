"""Users' policies in the seats of any world whose players have Gymnasium spaces.

The world keeps a `TeamView` in its state, from `first_view` and then from `next_view`, and shows
it to every seat. Observations that come stacked stay so, with no object for each episode.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from match_tui.core.agent import Agent
from match_tui.core.arrays import Array, Bools, Floats, Ints
from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.outside.actions import Actions, DiscreteActions
from match_tui.outside.batches import Listed, Stacked, map_leaves
from match_tui.outside.guard import blamed
from match_tui.outside.member import Member
from match_tui.outside.observations import (
    Observations,
    Player,
    TeamView,
    TimeStep,
    features,
    own_player,
    width,
)
from match_tui.outside.policies import Function, Loaded, load_members

POLICY, COMMAND, CRITIC = "policy", "command function", "critic"


@dataclass(frozen=True, eq=False)
class Caller:
    function: Function
    seat: int
    name: str  # the seat's
    part: str  # what the function is to the seat
    players: Sequence[Player]
    check: Callable[[Any], Array] | None = None  # in place of that of the player's actions

    @property
    def own(self) -> int:
        return own_player(self.seat, self.players)

    def ask(self, view: TeamView, asked: dict[int, Ints], rng: Generator, **more: Any) -> Array:
        """Answers about these episodes of these players, one after the other."""
        rows = {player: view.rows[episodes] for player, episodes in asked.items()}
        if not self.function.remembers:
            return self.call(view, rows, rng, None, **more)[0]
        return np.concatenate(
            [view.memories[self, each].answers()[at] for each, at in rows.items()]
        )

    def call(
        self, view: TeamView, rows: dict[int, Ints], rng: Generator, state: Any, **more: Any
    ) -> tuple[Array, Any]:
        """The answers about these rows of the players' time steps, and the next state."""
        player = self.players[self.own]
        with self.blamed(view.time):
            seen = Observations.joined([view.steps[each].take(at) for each, at in rows.items()])
            if self.part == COMMAND:
                ((listener, at),) = rows.items()
                player = self.players[listener]
                more = {"speaker": view.steps[self.own].take(at), "listener": player.key}
            answers, state = self.function(seen, rng, state, **more)
            return (self.check or player.plain)(answers), state

    def blamed(self, time: int) -> AbstractContextManager[None]:
        # V is asked about a step once it is over, and everything else before.
        step = time + (self.part != CRITIC or self.function.takes_action)
        return blamed(f"seat {self.seat + 1} ({self.name}), step {step}: the {self.part}")


# Observations wait for a function until it is asked, or until they take up this much.
MAX_WAITING_BYTES = 100_000_000
ITEM_BYTES = 130  # what Python adds to an observation that is an object of its own


class Recurrence:
    """One function's states for one player, in a batch of episodes. It changes as it advances."""

    def __init__(self, caller: Caller, player: int, episodes: int, rng: Generator) -> None:
        self.caller, self.player, self.rng = caller, player, rng
        self.observed = {player, caller.own} if caller.part == COMMAND else {player}
        self.observation_bytes = 4 * (width(caller.players[player].observations) or 1000)
        self.started, self.states = np.zeros(episodes, bool), Stacked(None)

    def advance(self, view: TeamView) -> Array:
        """Show the function this step of every episode in which the player is there."""
        step = view.steps[self.player]
        present = step.has_future if self.caller.check else step.can_act
        present = present & np.all([view.steps[each].joined for each in self.observed], axis=0)
        started = self.started[view.episodes]
        groups = [np.flatnonzero(present & group) for group in (started, ~started)]
        if not (given := [self._call(view, rows) for rows in groups if len(rows)]):
            return np.empty(0)
        answers = np.ones((len(present), *given[0].shape[1:]), given[0].dtype)
        answers[np.concatenate(groups)] = np.concatenate(given)
        return answers

    def _call(self, view: TeamView, rows: Ints) -> Array:
        episodes, count = view.episodes[rows], len(self.started)
        state = self.states.take(episodes).stacked if self.started[episodes[0]] else None
        answers, state = self.caller.call(view, {self.player: rows}, self.rng, state)
        if not self.started.any():
            empty = map_leaves(
                lambda array: np.zeros((count, *array.shape[1:]), array.dtype), state
            )
            self.states = Stacked(empty)
        with self.caller.blamed(view.time):
            self.states.put(episodes, state)
        self.started[episodes] = True
        return answers


class Memory:
    """A function's answers at one step, worked out when they are first wanted."""

    def __init__(self, recurrence: Recurrence, view: TeamView, earlier: "Memory | None") -> None:
        # Just what it observes, so that it keeps nothing else alive.
        steps = {player: view.steps[player] for player in recurrence.observed}
        self.recurrence, self.view = recurrence, replace(view, steps=steps)
        self.earlier = earlier
        self._answers: Array | None = None
        listed = isinstance(steps[recurrence.player].observations.values, Listed)
        size = len(view.rows) * (recurrence.observation_bytes + ITEM_BYTES * listed)
        self.waiting: int = size + earlier.waiting if earlier else 0
        if self.waiting > MAX_WAITING_BYTES:
            self.answers()

    def answers(self) -> Array:
        """One for each row of the step."""
        behind: list[Memory] = []
        memory: Memory | None = self
        while memory and memory._answers is None:
            behind.append(memory)
            memory = memory.earlier
        for memory in reversed(behind):
            memory._answers = self.recurrence.advance(memory.view)
            memory.earlier, memory.waiting = None, 0
        assert self._answers is not None
        return self._answers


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


MAX_INPUTS = 10_000  # every step of training is held in memory


@dataclass(frozen=True)
class Encoder:
    """Results are [features, episodes], and zero where there is nothing to encode."""

    seat: int
    player: Player

    @cached_property
    def _width(self) -> int:
        return _width(self.player.observations)

    def view(self, view: TeamView) -> Floats:
        step = view.steps[self.seat]
        episodes = step.has_future[view.rows].nonzero()[0]
        inputs = np.zeros((len(view.rows), self._width), np.float32)
        if len(episodes):
            space, seen = self.player.observations, step.take(view.rows[episodes]).values
            try:
                inputs[episodes] = features(space, seen).reshape(len(episodes), -1)
            except (IndexError, KeyError, TypeError, ValueError):
                raise UserError(f"seat {self.seat + 1}: an observation isn't in {space}") from None
        return inputs.T

    def action(self, actions: Array) -> Floats:
        space, taken = self.player.actions, is_action(actions)
        inputs = np.zeros((len(actions), _width(space.space)), np.float32)
        if taken.any():
            natives = space.native(actions[taken])
            values = Stacked(natives) if isinstance(natives, np.ndarray) else Listed(natives)
            inputs[taken] = features(space.space, values).reshape(len(values), -1)
        return inputs.T

    def random_action(self, episodes: int, rng: Generator) -> Array:
        return self.player.actions.random(rng, None, episodes)


def _width(space: Any) -> int:
    numbers = width(space)
    if numbers is None or numbers > MAX_INPUTS:
        raise UserError(
            f"a trained critic takes at most {MAX_INPUTS:,} numbers, which {space} doesn't fit; "
            "name a critic of your own, or use none"
        )
    return numbers


class Seating:
    """Members beyond the players are advisers of the only one."""

    def __init__(
        self,
        players: Sequence[Player],
        members: Sequence[Member],
        folder: Path,
        may_pass: bool = False,
    ) -> None:
        """With `may_pass`, a player that has no legal action takes None."""
        self.players, self.names = players, [member.name for member in members]
        seats = range(len(members))
        # An adviser has no link to itself, the option of silence: it is there to speak.
        self.links = np.zeros((len(seats), len(seats)), bool)
        for seat, member in enumerate(members):
            understood = map(self.player(seat).understands, players)
            self.links[seat, : len(players)] = member.command is not None or [*understood]
        # Actions are integers where they can be, since the loop is much faster with those.
        spaces = [self.player(seat).actions for seat in seats]
        starts = [each.start for each in spaces if isinstance(each, DiscreteActions)]
        whole = len(starts) == len(seats) and not may_pass
        self.blank = np.array(starts if whole else [None] * len(seats))[:, None]
        self._remembering: list[tuple[Caller, int]] = []  # each with a player that it observes
        loaded = load_members(members, [*map(self.player, seats)], len(players), folder)
        self.agents = [*map(self._agent, seats, loaded)]

    def player(self, seat: int) -> Player:
        return self.players[own_player(seat, self.players)]

    def first_view(self, steps: Sequence[TimeStep], rng: Generator) -> TeamView:
        """It leaves the stream of `rng` as it is."""
        episodes = np.arange(len(steps[0].joined))
        view = TeamView(0, episodes, episodes, dict(enumerate(steps)), {})
        recurrences = (Recurrence(*key, len(episodes), *rng.spawn(1)) for key in self._remembering)
        view.memories = {(r.caller, r.player): Memory(r, view, None) for r in recurrences}
        return view

    def next_view(self, before: TeamView, steps: Sequence[TimeStep]) -> TeamView:
        """`steps` has a row for each episode of `before`."""
        rows = np.arange(len(before.episodes))
        view = TeamView(before.time + 1, before.episodes, rows, dict(enumerate(steps)), {})
        view.memories = {key: Memory(m.recurrence, view, m) for key, m in before.memories.items()}
        return view

    def own_view(self, view: TeamView, seat: int) -> TeamView:
        own = own_player(seat, self.players)
        memories = {
            (caller, player): memory
            for (caller, player), memory in view.memories.items()
            if (caller.seat, player) == (seat, own) and caller.part != COMMAND
        }
        return TeamView(view.time, view.episodes, view.rows, {own: view.steps[own]}, memories)

    def _agent(self, seat: int, loaded: Loaded) -> Agent:
        listeners = np.flatnonzero(self.links[seat]).tolist()
        others = [listener for listener in listeners if listener != seat]
        command = self._caller(loaded.command, seat, COMMAND, others) if loaded.command else None
        played = [each for each in listeners if each == seat or not command]
        # Random actions need no check.
        random = self._caller(
            RandomActions(self.player(seat).actions), seat, POLICY, [], np.asarray
        )
        policy = self._caller(loaded.policy, seat, POLICY, played) if loaded.policy else random
        return Agent(
            self.names[seat],
            SeatPolicy(policy, command, self.blank),
            self._critic(loaded.critic, seat, *loaded.units) if loaded.critic else None,
            self._prior(loaded.command_prior, seat, "command prior"),
            self._prior(loaded.follow_prior, seat, "follow prior"),
            random_policy=SeatPolicy(random, None, self.blank),
        )

    def _critic(self, function: Function, seat: int, discount: float, scale: float) -> Critic:
        if function.takes_action and function.remembers:
            raise UserError(
                f"seat {seat + 1}: a critic with memory must be V, and take no action, since Q is "
                "asked about several actions in a step"
            )
        critic = SeatCritic(
            self._caller(function, seat, CRITIC, [seat], partial(finite_numbers, 1))
        )
        if function.takes_action:
            return QCritic(critic.worth, discount, scale)
        return ValueCritic(critic.value, discount, scale)

    def _prior(self, function: Function | None, seat: int, part: str) -> SeatPrior | None:
        if function is None:
            return None
        seats, own = len(self.links), own_player(seat, self.players)
        check = partial(prior_weights, seats)
        return SeatPrior(self._caller(function, seat, part, [own], check), seats)

    def _caller(
        self, function: Function, seat: int, part: str, observed: list[int], check: Any = None
    ) -> Caller:
        caller = Caller(function, seat, self.names[seat], part, self.players, check)
        if function.remembers:
            self._remembering += [(caller, player) for player in observed]
        return caller
