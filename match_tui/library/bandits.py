"""Level 1: one agent's two bandits, for a loop that isn't ours."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any, Self

import msgspec
import numpy as np

from match_tui.core.arrays import Array, Bools, Floats, from_lists, map_arrays, to_lists
from match_tui.core.critic import Critic, ValueCritic
from match_tui.core.errors import UserError
from match_tui.core.evidence import Experience, Replies
from match_tui.core.mind import Mind
from match_tui.core.sampler import Feedback
from match_tui.library.saved import Choice, Saved, pack, unpack, without_nan
from match_tui.library.variant import find_method, method_name
from match_tui.play.chances import copies_of, listening_chances
from match_tui.scenarios.base import MAX_SEATS, Settings, Strengths
from match_tui.scenarios.methods import Brief, Method
from match_tui.scenarios.options import read_settings


class Bandits:
    """Whom one agent commands, and whom it obeys. It needs nothing of its teammates but replies.

    In each step, `choose_listener` and later `learn_reply`; `choose_speaker`, act, and then
    `learn` if you have a critic or `observe` if you have only rewards.

    Args:
        seat: The agent's own place in the team, from 0.
        seats: The size of the team.
        method: A method's name, or a `Variant`.
        seed: Agents may share one: each seat has a stream of its own.
        prior_strength, experience_strength: The paper's p and e, for its methods.
    """

    def __init__(
        self,
        seat: int,
        seats: int,
        method: str | Method = "adaptive",
        *,
        seed: int = 0,
        prior_strength: float | None = None,
        experience_strength: float | None = None,
    ) -> None:
        if seats not in range(2, MAX_SEATS + 1) or seat not in range(seats):
            raise UserError(f"no seat {seat} among {seats}: a team has 2 to {MAX_SEATS}, from 0")
        strengths = {"prior_strength": prior_strength, "experience_strength": experience_strength}
        checked = read_settings(Settings, {"seed": seed, **strengths})
        self.seat, self.seats = int(seat), int(seats)
        self._method = method
        self._strengths = checked.prior_strength, checked.experience_strength
        self._mind = self._make_mind(None)
        self._beliefs = self._mind.start(seats, 1)
        self._rng = np.random.default_rng([seed, seat])
        self._uniform = np.full((seats, 1), 1 / seats)
        self._choice: Choice | None = None
        self._memory: Any = None  # the evidence's, once an episode is under way
        self._shares: dict[Choice, Feedback] = {}

    def choose_listener(
        self, reachable: Iterable[int] | None = None, prior: Sequence[float] | None = None
    ) -> int | None:
        """The teammate to command, or None to stay silent. `prior` has a weight for each seat."""
        arms = range(self.seats) if reachable is None else (self.seat, *reachable)
        weights = self._uniform if prior is None else self._checked(prior)
        targets, _ = self._mind.choose_listeners(
            self._beliefs, weights, _mask(self.seats, tuple(arms)), self._rng
        )
        return int(targets.argmax()) if targets.any() else None

    def learn_reply(self, listener: int, followed: bool, agreed: bool = False) -> None:
        """How a command was met. `agreed` says that the listener would have done that anyway."""
        sent = _mask(self.seats, (listener,))
        replies = Replies(sent, sent & bool(followed), sent & bool(followed and not agreed))
        self._mind.learn_from_replies(self._beliefs, replies)

    def choose_speaker(self, speakers: Iterable[int], prior: Sequence[float] | None = None) -> int:
        """Which of the seats that sent a command to follow, or the agent's own seat for none."""
        arms = (self.seat, *speakers)
        # `Mind.choose_speaker` for one episode, where Python finds a maximum faster than NumPy.
        weights = self._uniform if prior is None else self._checked(prior)
        draws = self._mind.incoming.draw(
            self._beliefs.incoming, weights, _mask(self.seats, arms), self._rng
        )
        speaker = max(arms, key=draws.item)
        self._choice = speaker, arms
        return speaker

    def learn(self, advantage: float) -> None:
        """Score the last choice of speaker by your own critic: r + γ·V(s′) − V(s).

        The voices are taken to have disagreed, so leave out of `choose_speaker` those that only
        repeat the agent's own action.
        """
        choice = self._take_choice(advantage, "advantage")
        share = self._shares.get(choice) or self._share(choice)
        feedback = Feedback(share.credited, share.value * advantage)
        self._mind.incoming.learn(self._beliefs.incoming, feedback)

    def observe(
        self,
        reward: float,
        actions: Mapping[int, Any] | None = None,
        *,
        done: bool = False,
        view: Any = None,
        next_view: Any = None,
    ) -> None:
        """Score the last choice of speaker by the method's evidence, with no critic.

        Call it in every step, commanded or not: `adaptive` learns what is usual from them all.

        Args:
            reward: Of the step.
            actions: The agent's own action and each command, by seat, so that all who advised
                the action taken share the credit. Without it they are taken to have disagreed.
            done: Whether the episode ended.
            view, next_view: Passed on, for evidence of your own.
        """
        speaker, arms = self._take_choice(reward, "reward")
        if actions is not None and not set(arms) <= set(actions):
            raise UserError(f"`actions` must hold one for each of the seats {sorted(set(arms))}")
        step = self._experience(speaker, arms, reward, actions)
        step.view, step.next_view, step.terminated = view, next_view, np.array([bool(done)])
        if self._memory is None:
            self._memory = self._fresh_memory(view)
        self._mind.learn_from_step(self._beliefs, self._memory, step)
        if done:
            self._memory = None

    def trust(self) -> tuple[float, ...]:
        """For each seat, the chance that the agent follows it rather than itself."""
        copies, everyone = copies_of(self._beliefs), np.ones(self.seats, bool)
        return tuple(listening_chances(self._mind, copies, self._uniform, everyone)[1].tolist())

    def save(self) -> str:
        """The whole state as JSON. Restored, it makes the very choices that this would."""
        saved = Saved(
            format=1,
            seat=self.seat,
            seats=self.seats,
            method=method_name(self._method),
            strengths=self._strengths,
            beliefs=to_lists(self._beliefs),
            rng=dict(self._rng.bit_generator.state),
            choice=self._choice,
            memory=pack(self._memory),
        )
        return msgspec.json.encode(saved, enc_hook=lambda number: number.item()).decode()

    @classmethod
    def restore(cls, text: str | bytes, method: Method | None = None) -> Self:
        """The bandits that `save` wrote. A method of your own must be given again."""
        try:
            saved = msgspec.json.decode(text, type=Saved)
            if method is not None and method_name(method) != saved.method:
                raise ValueError(f"they were saved under {saved.method!r}")
            prior, experience = saved.strengths
            bandits = cls(
                saved.seat,
                saved.seats,
                method or saved.method,
                prior_strength=prior,
                experience_strength=experience,
            )
            bandits._beliefs = map_arrays(without_nan, from_lists(saved.beliefs, bandits._beliefs))
            bandits._rng.bit_generator.state, bandits._choice = saved.rng, saved.choice
            if saved.memory is not None:
                bandits._memory = unpack(saved.memory, bandits._fresh_memory(None))
        except (msgspec.DecodeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise UserError(f"can't restore these bandits: {error}") from None
        return bandits

    def _make_mind(self, critic: Critic | None) -> Mind:
        brief = Brief(self.seat, self.seats, critic, Strengths(), *self._strengths)
        return find_method(self._method)(brief)

    def _fresh_memory(self, view: Any) -> Any:
        return self._mind.evidence and self._mind.evidence.start(view, self.seats, 1)

    def _checked(self, weights: Sequence[float]) -> Floats:
        prior = np.array(weights, float)
        if prior.shape != (self.seats,) or prior.min() < 0 or not 0 < prior.sum() < np.inf:
            raise UserError(f"a prior needs {self.seats} weights, not negative or all zero")
        return prior[:, None] / prior.sum()

    def _take_choice(self, score: float, name: str) -> Choice:
        if not isfinite(score):
            raise UserError(f"the {name} is {score}")
        choice, self._choice = self._choice, None
        if choice is None:
            raise UserError("there is no choice to learn from; call choose_speaker first")
        return choice

    def _share(self, choice: Choice) -> Feedback:
        """What the method's evidence gives each arm for an advantage of 1. It is asked once."""
        if len(self._shares) > 4096:
            self._shares.clear()
        evidence = self._make_mind(ValueCritic(lambda view: np.zeros(1), discount=0)).evidence
        share = Feedback(_mask(self.seats, ()), np.zeros(1))
        if evidence:
            memory = evidence.start(None, self.seats, 1)
            share, _ = evidence.judge(memory, self._experience(*choice, 1.0, None))
        self._shares[choice] = share
        return share

    def _experience(
        self, speaker: int, arms: tuple[int, ...], reward: float, actions: Mapping[int, Any] | None
    ) -> Experience:
        options: Array = np.empty((self.seats, 1), object)
        for arm in arms:
            action = arm if actions is None else actions[arm]
            options[arm, 0] = action.tolist() if hasattr(action, "tolist") else action
        return Experience(
            own=self.seat,
            view=None,
            next_view=None,
            options=options,
            offered=_mask(self.seats, arms),
            chosen=_mask(self.seats, (speaker,)),
            action=options[speaker],
            commanded=np.array([len(set(arms)) > 1]),
            reward=np.array([reward], float),
            terminated=np.array([False]),
            next_own_action=lambda: options[self.seat],
        )


@lru_cache(maxsize=4096)
def _mask(seats: int, arms: tuple[int, ...]) -> Bools:
    if not set(arms) <= set(range(seats)):
        raise UserError(f"seats run from 0 to {seats - 1}, but these were given: {list(arms)}")
    mask = np.isin(np.arange(seats), arms)[:, None]
    mask.flags.writeable = False
    return mask
