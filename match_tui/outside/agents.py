"""A user's functions as the loop's `Agent`. Whatever they return is checked before it is used."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator, default_rng

from match_tui.core.agent import Agent
from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.outside.actions import objects
from match_tui.outside.functions import UserFunction
from match_tui.outside.guard import blamed, seeded
from match_tui.outside.loading import RANDOM, Loader
from match_tui.outside.member import Member
from match_tui.outside.roles import Percept, Role
from match_tui.outside.specs import label
from match_tui.outside.world import View
from match_tui.records import Action


@dataclass(frozen=True)
class Place:
    """One seat of a team, as its functions' callers need to know it."""

    seat: int
    name: str
    roles: Sequence[Role]

    @property
    def role(self) -> Role:
        """An adviser has the role of the one agent that it advises."""
        return self.roles[self.seat if self.seat < len(self.roles) else 0]

    def culprit(self, step: int, part: str) -> str:
        return f"seat {self.seat + 1} ({self.name}), step {step}: the {part}"


@dataclass(frozen=True)
class SeatPolicy:
    """Calls the policy once for all that is wanted: the seat's own actions and its commands."""

    place: Place
    policy: UserFunction | None  # None for random actions
    command: UserFunction | None

    def __call__(self, view: View, wanted: Bools, rng: Generator) -> Array:
        actions = np.empty(wanted.shape, object)
        own, step = self.place.seat, view.time + 1
        if self.command is not None:
            with blamed(self.place.culprit(step, "command function")):
                for listener in np.flatnonzero(wanted.any(axis=1)).tolist():
                    if listener != own:
                        self._command(self.command, view, listener, wanted, actions, rng)
            wanted = wanted & (np.arange(len(wanted)) == own)[:, None]
        if wanted.any():
            percepts = view.percepts[wanted].tolist()
            with blamed(self.place.culprit(step, "policy")):
                actions[wanted] = objects(self._act(percepts, rng))
                self._check_own(view.percepts[own].tolist(), actions[own].tolist())
        return actions

    def _act(self, percepts: list[Percept], rng: Generator) -> list[Action]:
        """None where there is no legal action."""
        actions = self.place.role.actions
        if self.policy is None:
            return [None if p.stuck else actions.random(rng, p.mask) for p in percepts]
        free = [percept for percept in percepts if not percept.stuck]
        seen, masks = [p.observation for p in free], [p.mask for p in free]
        answers = map(_without_state, self.policy(rng, seen, mask=masks) if free else ())
        return [None if p.stuck else actions.plain(next(answers)) for p in percepts]

    def _check_own(self, percepts: list[Percept], actions: list[Action]) -> None:
        """A command against the listener's mask is merely not carried out. This has no way out."""
        allows = self.place.role.actions.allows
        for percept, action in zip(percepts, actions, strict=True):
            if action is not None and percept.mask is not None and not allows(action, percept.mask):
                raise UserError(
                    f"the action {action} is illegal: the action mask forbids it. A policy with a "
                    "parameter called `mask` is given the mask"
                )

    def _command(
        self,
        command: UserFunction,
        view: View,
        listener: int,
        wanted: Bools,
        actions: Array,
        rng: Generator,
    ) -> None:
        role, episodes = self.place.roles[listener], wanted[listener]
        mine, theirs = view.percepts[self.place.seat, episodes], view.percepts[listener, episodes]
        answers = command(
            rng,
            [percept.observation for percept in mine],
            [percept.observation for percept in theirs],
            mask=[percept.mask for percept in theirs],
            listener=[role.key] * len(theirs),
        )
        actions[listener, episodes] = objects([role.actions.plain(a) for a in answers])


@dataclass(frozen=True)
class SeatCritic:
    """Both kinds are 0 for an agent with no future, whose observation may be anything."""

    place: Place
    critic: UserFunction
    action: str | None  # what a Q critic calls its action

    def value(self, view: View) -> Floats:
        asked = view.has_future[self.place.seat]
        return self._ask(view.percepts[self.place.seat], asked, view.time)

    def worth(self, view: View, actions: Array) -> Floats:
        seat, native = self.place.seat, self.place.role.actions.native
        asked = view.has_future[seat] & np.not_equal(actions, np.array(None))
        percepts = np.broadcast_to(view.percepts[seat], actions.shape)
        named = {str(self.action): [*map(native, actions[asked])]}
        return self._ask(percepts, asked, view.time + 1, **named)

    def _ask(self, percepts: Array, asked: Bools, step: int, **named: Sequence[Any]) -> Floats:
        values = np.zeros(asked.shape)
        if asked.any():
            with blamed(self.place.culprit(step, "critic")):
                values[asked] = _numbers(self.critic, percepts[asked], step, 1, **named)[:, 0]
        return values


@dataclass(frozen=True)
class SeatPrior:
    place: Place
    prior: UserFunction

    def __call__(self, view: View) -> Floats:
        percepts = view.percepts[self.place.seat]
        weights, joined = np.ones(view.percepts.shape), percepts.astype(bool)
        if joined.any():
            with blamed(self.place.culprit(view.time + 1, "prior")):
                given = _numbers(self.prior, percepts[joined], view.time, len(weights))
                if (given < 0).any() or not given.sum(axis=1).all():
                    raise UserError("its weights must not be negative, or all zero")
            weights[:, joined] = given.T
        return weights / weights.sum(axis=0)


def make_agent(member: Member, place: Place, folder: Path) -> Agent:
    loader = Loader(place.role, folder)

    def loading(part: str) -> Any:
        given = getattr(member, part)
        name = repr(str(given)) if isinstance(given, str | Path) else label(given)
        return blamed(f"seat {place.seat + 1}: the {part.replace('_', ' ')} {name}")

    def function(part: str) -> UserFunction | None:
        with loading(part):
            given = getattr(member, part)
            return None if given is None else UserFunction(loader.function(given))

    with seeded(0):  # loading a model may draw from the global streams, or reseed them
        with loading("policy"):
            loaded = loader.policy(member)
            policy = None if loaded.policy is RANDOM else UserFunction(loaded.policy)
        with loading("critic"):
            critic = _critic(loader.critic(loaded), place)
        command, *priors = map(function, ("command", "command_prior", "follow_prior"))
    command_prior, follow_prior = (SeatPrior(place, prior) if prior else None for prior in priors)
    return Agent(
        place.name, SeatPolicy(place, policy, command), critic, command_prior, follow_prior
    )


def _critic(member: Member, place: Place) -> Critic | None:
    if member.critic is None or place.seat >= len(place.roles):
        return None
    if not (0 <= member.discount <= 1 and 0 < member.reward_scale < np.inf):
        raise UserError("its discount must be from 0 to 1, and its reward scale above 0")
    function = UserFunction(member.critic)
    action = "action" if "action" in function.takes else next(iter(function.needs), None)
    critic = SeatCritic(place, function, action)
    if action:
        return QCritic(critic.worth, member.discount, member.reward_scale)
    return ValueCritic(critic.value, member.discount, member.reward_scale)


def _without_state(answer: Any) -> Any:
    """Stable-Baselines3's `predict` gives (action, None). No action holds a None."""
    pair = type(answer) is tuple and len(answer) == 2 and answer[1] is None
    return answer[0] if pair else answer


def _numbers(
    function: Callable[..., Sequence[Any]], percepts: Array, step: int, each: int, **named: Any
) -> Floats:
    """Finite numbers, [percepts, each]."""
    # Critics and priors are also asked just for the screen, so they mustn't use the game's streams.
    seen, masks = [p.observation for p in percepts], [p.mask for p in percepts]
    answers = function(default_rng(step), seen, mask=masks, **named)
    if any(answer is None for answer in answers):
        raise UserError("it returned None")
    numbers = np.array([a.tolist() if hasattr(a, "detach") else a for a in answers], float)
    numbers = numbers.reshape(len(percepts), -1)
    if numbers.shape[1] != each:
        raise UserError(f"the wrong shape: it returned {numbers.shape[1]} numbers, not {each}")
    if not np.isfinite(numbers).all():
        raise UserError(f"it returned {numbers[~np.isfinite(numbers)][0]}")
    return numbers
