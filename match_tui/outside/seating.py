"""Users' policies in the seats of any world whose players have Gymnasium spaces.

The world keeps a `TeamView` in its state, from `first_view` and then from `next_view`, and shows
it to every seat. The loop calls a `SeatPolicy`, which asks a `Role`, which calls the `Function`.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from match_tui.core.agent import Agent
from match_tui.core.arrays import Array, Bools, Floats, Ints
from match_tui.core.critic import UNCHECKED, Critic, QCritic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.naming import import_named
from match_tui.outside.actions import Actions, DiscreteActions
from match_tui.outside.batches import Stacked, map_leaves
from match_tui.outside.guard import blamed, draw_seed, seeded
from match_tui.outside.member import Member, is_word, label
from match_tui.outside.observations import Observations, Player, TeamView, TimeStep
from match_tui.outside.policies import Function, Model, UserFunction, load

POLICY, COMMAND, CRITIC = "policy", "command", "critic"
PRIORS = "command_prior", "follow_prior"


class Seating:
    """Builds an `Agent` for each member. If there is one player, further members advise it."""

    def __init__(
        self,
        players: Sequence[Player],
        members: Sequence[Member],
        folder: Path,
        may_pass: bool = False,
    ) -> None:
        """With `may_pass`, a player that has no legal action takes None."""
        self.players = [replace(p, team=[other.key for other in players]) for p in players]
        self.members, self.folder, seats = members, folder, range(len(members))
        # An adviser has no link to itself, the option of silence: it is there to speak.
        self.links = np.zeros((len(seats), len(seats)), bool)
        # Actions are integers where they can be, since the loop is much faster with those.
        spaces = [self.player(seat).actions for seat in seats]
        starts = [each.start for each in spaces if isinstance(each, DiscreteActions)]
        whole = len(starts) == len(seats) and not may_pass
        self.blank = np.array(starts if whole else [None] * len(seats))[:, None]
        self.roles: dict[Role, list[int]] = {}  # each with the players that it observes
        with seeded(0):  # loading a model may draw from the global streams, or reseed them
            self.agents = [*map(self._agent, seats, members)]

    @property
    def one_at_a_time(self) -> bool:
        """Whether some function can follow only one episode at a time."""
        return any(role.function.reused is not None for role in self.roles)

    def own(self, seat: int) -> int:
        """The player that a seat observes. For an adviser it is the one that it advises."""
        return seat if seat < len(self.players) else 0

    def player(self, seat: int) -> Player:
        return self.players[self.own(seat)]

    def first_view(self, steps: Sequence[TimeStep], rng: Generator) -> TeamView:
        """The view after a reset. It spawns generators from `rng`, and draws nothing from it."""
        episodes = np.arange(len(steps[0].joined))
        memories = {
            (role, player): Memory(role, player, len(episodes), *rng.spawn(1))
            for role, observed in self.roles.items()
            for player in observed
            if role.function.remembers
        }
        return TeamView(0, episodes, episodes, _by_seat(steps), memories)

    def next_view(self, before: TeamView, steps: Sequence[TimeStep]) -> TeamView:
        """`steps` has a row for each episode of `before`."""
        for memory in before.memories.values():
            memory.answers(before)  # a function with memory sees every step, even if nobody asks it
        rows = np.arange(len(before.episodes))
        return TeamView(before.time + 1, before.episodes, rows, _by_seat(steps), before.memories)

    def own_view(self, view: TeamView, seat: int) -> TeamView:
        own = self.own(seat)
        return TeamView(view.time, view.episodes, view.rows, {own: view.steps[own]}, view.memories)

    def _agent(self, seat: int, member: Member) -> Agent:
        own, player, seats = self.own(seat), self.player(seat), len(self.members)
        random = Role(RandomActions(player.actions), seat, own, POLICY, self, np.asarray)
        policy, model = self._earlier_policy(seat), None
        if policy is None and not is_word(member.policy, "random"):
            with self._loading(seat, POLICY):
                model = load(member.policy, member.read_as, player, self.folder, "random")
                policy = Role(model.policy(member), seat, own, POLICY, self)
        policy = policy or random
        # A reused object follows a single player, and so can't stand in a teammate's place.
        understood = [
            player.understands(other) if policy.function.reused is None else other is player
            for other in self.players
        ]
        self.links[seat, : len(understood)] = member.command is not None or understood
        listeners = np.flatnonzero(self.links[seat]).tolist()
        command = self._function(seat, COMMAND, [each for each in listeners if each != seat])
        self._add(policy, [each for each in listeners if each == seat or not command])
        weights = partial(_prior_weights, seats)
        command_prior, follow_prior = (
            partial(_prior, role, seats) if role else None
            for role in (self._function(seat, kind, [own], weights) for kind in PRIORS)
        )
        return Agent(
            member.name,
            SeatPolicy(seat, policy, command, self.blank),
            self._critic(seat, member, model) if seat == own else None,
            command_prior,
            follow_prior,
            random_policy=SeatPolicy(seat, random, None, self.blank),
        )

    def _earlier_policy(self, seat: int) -> Role | None:
        """An adviser with the same policy as an earlier seat needn't load it again."""
        member = self.members[seat]
        for role in self.roles if seat >= len(self.players) else ():
            other = self.members[role.seat]
            named = isinstance(member.policy, str | Path) and member.policy == other.policy
            ways = {(each.sample, each.keep_to_mask, each.read_as) for each in (member, other)}
            if role.kind == POLICY and len(ways) == 1 and (named or member.policy is other.policy):
                return replace(role, seat=seat) if role.function.reused is None else role
        return None

    def _critic(self, seat: int, member: Member, model: Model | None) -> Critic | None:
        """`model` is the seat's policy, which may bring a critic."""
        own = member.critic is None or is_word(member.critic, "default")
        with self._loading(seat, CRITIC):
            if not (0 <= member.discount <= 1 and 0 < member.reward_scale < np.inf):
                raise UserError("its discount must be from 0 to 1, and its reward scale above 0")
            if is_word(member.critic, "none"):
                return None
            if not own:
                words = "none, a file from `train`"
                model = load(member.critic, "", self.players[seat], self.folder, words)
            if not model or not (function := model.critic(own)):
                return None
            if function.takes_action and function.remembers:
                raise UserError(
                    "a critic with memory must be V, and take no action, since Q is asked about "
                    "several actions in a step"
                )
        role = self._add(Role(function, seat, seat, CRITIC, self, partial(_numbers, 1)), [seat])
        units = model.units or (member.discount, member.reward_scale)
        if function.takes_action:
            return QCritic(partial(_action_values, role), *units, UNCHECKED)
        return ValueCritic(partial(_values, role), *units, UNCHECKED)

    def _function(
        self, seat: int, kind: str, observed: list[int], check: Any = None
    ) -> Role | None:
        if (given := getattr(self.members[seat], kind)) is None:
            return None
        with self._loading(seat, kind):
            found = import_named(given, self.folder) if isinstance(given, str) else given
            role = Role(UserFunction(found), seat, self.own(seat), kind, self, check)
        return self._add(role, observed)

    def _add(self, role: Role, observed: list[int]) -> Role:
        reused = role.function.reused
        others = (other.function.reused for other in self.roles if other is not role)
        if reused is not None and (len(observed) > 1 or any(each is reused for each in others)):
            with self._loading(role.seat, role.kind):
                raise UserError(
                    "an object with `reset()` keeps one memory, so it can serve only one seat in "
                    "one role; give each its own object, or give the class"
                )
        self.roles[role] = self.roles.get(role) or observed
        return role

    def _loading(self, seat: int, kind: str) -> AbstractContextManager[None]:
        given = getattr(self.members[seat], kind)
        name = repr(str(given)) if isinstance(given, str | Path) else label(given)
        return blamed(f"seat {seat + 1}: the {kind.replace('_', ' ')} {name}")


@dataclass(frozen=True, eq=False)
class Role:
    """One of a seat's functions. It is seeded, its answers are checked, and its errors name it."""

    function: Function
    seat: int
    own: int  # the player that the seat observes
    kind: str  # the field of `Member` that gave the function
    seating: Seating
    check: Callable[[Any], Array] | None = None  # of its answers, unless they are actions

    def ask(self, view: TeamView, asked: dict[int, Ints], rng: Generator, **more: Any) -> Array:
        """The answers for the episodes that are `asked` for each player, in one array."""
        rows = {player: view.rows[episodes] for player, episodes in asked.items()}
        function = self.function
        if function.remembers:
            each = [view.memories[self, player].answers(view)[at] for player, at in rows.items()]
            return np.concatenate(each)
        seen, given, check = self.question(view, rows)
        if (last := function.last)[0] is seen:  # an adviser often shares the listener's policy
            return last[1]
        with self.blamed(view.time), self.seeded(rng):
            answers = check(function(seen, rng, None, **given, **more)[0])
        if function.pure:
            function.last = seen, answers
        return answers

    def question(
        self, view: TeamView, rows: dict[int, Ints]
    ) -> tuple[Observations, dict[str, Any], Callable[[Any], Array]]:
        """For these rows of the players' time steps: what the function sees, what else it is
        given, and what checks its answers."""
        seen = Observations.joined([view.steps[each].take(at) for each, at in rows.items()])
        if self.kind != COMMAND:
            return seen, {}, self.check or self.seating.players[self.own].plain
        ((listener, at),) = rows.items()
        player = self.seating.players[listener]
        return (
            seen,
            {"speaker": view.steps[self.own].take(at), "listener": player.key},
            player.plain,
        )

    def seeded(self, rng: Generator) -> AbstractContextManager[None]:
        return seeded(draw_seed(rng)) if self.function.uses_globals else nullcontext()

    def blamed(self, time: int | None = None) -> AbstractContextManager[None]:
        # V is asked about a step once it is over, and everything else before.
        before = self.kind != CRITIC or self.function.takes_action
        step = "" if time is None else f", step {time + before}"
        name, kind = self.seating.members[self.seat].name, self.kind.replace("_", " ")
        return blamed(f"seat {self.seat + 1} ({name}){step}: the {kind}")


class Memory:
    """One function's states for one player, in a batch of episodes.

    The function sees each of the player's observations once, in order, however often it is asked.
    It has a generator of its own, so asking can't change a game either.
    """

    def __init__(self, role: Role, player: int, episodes: int, rng: Generator) -> None:
        self.role, self.player, self.rng = role, player, rng
        self.started, self.states = np.zeros(episodes, bool), Stacked(None)

    def answers(self, view: TeamView) -> Array:
        """The function's answer for each row of the player's time step, computed only once."""
        role, step = self.role, view.steps[self.player]
        if self in step.answers:
            return step.answers[self]
        present = step.has_future if role.check else step.can_act
        if role.kind == COMMAND:
            present = present & view.steps[role.own].joined
        present = present[view.rows]
        started, answers = self.started[view.episodes], np.empty(0)
        for group in (present & started, present & ~started):
            rows, episodes = view.rows[group], view.episodes[group]
            if not len(rows):
                continue
            state = self.states.take(episodes).stacked if self.started[episodes[0]] else None
            seen, more, check = role.question(view, {self.player: rows})
            with role.blamed(view.time), role.seeded(self.rng):
                given, state = role.function(seen, self.rng, state, **more)
                given = check(given)
                if not self.started.any():
                    self.states = Stacked(map_leaves(partial(_blank, len(self.started)), state))
                self.states.put(episodes, state)
            answers = answers if len(answers) else _blank(len(step.joined), given)
            answers[rows], self.started[episodes] = given, True
        step.answers[self] = answers
        return answers


@dataclass(frozen=True)
class SeatPolicy:
    """Calls the policy once for all that is wanted: the seat's own actions and its commands."""

    seat: int
    policy: Role
    command: Role | None
    blank: Array  # [seats, 1]: what stands where no action is wanted, or none is legal

    def __call__(self, view: TeamView, wanted: Bools, rng: Generator) -> Array:
        view, actions, asked = view.team, self.blank.repeat(wanted.shape[1], axis=1), {}
        for listener, step in view.steps.items():
            mask = (
                wanted[listener] & step.can_act[view.rows] if step.restricted else wanted[listener]
            )
            if not len(episodes := mask.nonzero()[0]):
                continue
            if self.command and listener != self.seat:
                actions[listener, episodes] = self.command.ask(view, {listener: episodes}, rng)
            else:
                asked[listener] = episodes
        if asked:
            answers, done = self.policy.ask(view, asked, rng), 0
            for listener, episodes in asked.items():
                actions[listener, episodes] = answers[done : (done := done + len(episodes))]
            if self.seat in asked:
                self._check_own(view, asked[self.seat], actions[self.seat])
        return actions

    def _check_own(self, view: TeamView, episodes: Ints, actions: Array) -> None:
        """An illegal command is merely not carried out, but a seat's own action has to be legal."""
        player = self.policy.seating.players[self.seat]
        allowed = view.steps[self.seat].observations.allowed
        if allowed is None or player.may_ignore_mask or self.policy.function.ignores_mask:
            return
        legal = player.actions.allows(actions[episodes], allowed[view.rows[episodes]])
        if not legal.all():
            with self.policy.blamed(view.time):
                raise UserError(
                    f"the action {actions[episodes][~legal][0]} is illegal: the action mask "
                    "forbids it. A policy with a parameter called `mask` is given the mask"
                )


@dataclass(eq=False)
class RandomActions(Function):
    actions: Actions
    uses_globals = False

    def __call__(
        self, seen: Observations, rng: Generator, state: Any = None, **more: Any
    ) -> tuple[Array, None]:
        return self.actions.random(rng, seen.allowed, len(seen)), None


# Critics and priors are also asked just for the screen, so they mustn't use the game's streams.


def _values(critic: Role, view: TeamView) -> Floats:
    """V is 0 for an agent with no future, whose observation may be anything."""
    view, seat = view.team, critic.seat
    values = np.zeros(len(view.rows))
    if len(episodes := view.steps[seat].has_future[view.rows].nonzero()[0]):
        values[episodes] = critic.ask(view, {seat: episodes}, default_rng(view.time))[:, 0]
    return values


def _action_values(critic: Role, view: TeamView, actions: Array) -> Floats:
    view, seat, values = view.team, critic.seat, np.zeros(actions.shape)
    asked = view.steps[seat].can_act[view.rows] & is_action(actions)
    if asked.any():
        natives = critic.seating.players[seat].actions.native(actions[asked])
        rng = default_rng(view.time + 1)
        values[asked] = critic.ask(view, {seat: asked.nonzero()[1]}, rng, action=natives)[:, 0]
    return values


def _prior(prior: Role, seats: int, view: TeamView) -> Floats:
    view = view.team
    step, weights = view.steps[prior.own], np.ones((seats, len(view.rows)))
    present = step.has_future if prior.function.remembers else step.joined
    if len(episodes := present[view.rows].nonzero()[0]):
        weights[:, episodes] = prior.ask(view, {prior.own: episodes}, default_rng(view.time)).T
    return weights / weights.sum(axis=0)


def is_action(actions: Array) -> Bools:
    if actions.dtype != object:
        return np.ones(actions.shape, bool)
    return np.not_equal(actions, np.array(None))


def _numbers(each: int, answers: Any) -> Floats:
    """Finite numbers, [answers, each]."""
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


def _prior_weights(seats: int, answers: Any) -> Floats:
    weights = _numbers(seats, answers)
    if (weights < 0).any() or not weights.sum(axis=1).all():
        raise UserError("its weights must not be negative, or all zero")
    return weights


def _by_seat(steps: Sequence[TimeStep]) -> dict[int, TimeStep]:
    for seat, step in enumerate(steps):
        step.observations.seats = seat
    return dict(enumerate(steps))


def _blank(rows: int, like: Array) -> Array:
    return np.zeros((rows, *like.shape[1:]), like.dtype)
