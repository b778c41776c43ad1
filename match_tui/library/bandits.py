"""Level 1: one agent's two bandits, for a loop that isn't ours."""

from collections.abc import Iterable
from typing import Any, Self

import msgspec
import numpy as np

from match_tui.core.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    from_lists,
    map_arrays,
    one_hot,
    pick,
    to_lists,
    where,
)
from match_tui.core.critic import UNCHECKED, ValueCritic
from match_tui.core.errors import UserError
from match_tui.core.evidence import Experience, Replies
from match_tui.core.mind import Mind
from match_tui.library.layout import Layout
from match_tui.library.saved import Judged, Saved, migrated, pack, unpack, without_nan
from match_tui.library.variant import find_method, method_name
from match_tui.play.chances import trust
from match_tui.scenarios.base import MAX_SEATS, Settings, Strengths
from match_tui.scenarios.methods import Brief, Method
from match_tui.scenarios.options import read_settings

MAX_ENVS = 1_000_000

Seats = Iterable[int] | Array | None


class Bandits:
    """One agent's part of MATCH, which learns whom to command and whom to obey.

    In each step, call `choose_listener` to send a command, and `learn_reply` with the answer. Then
    call `choose_speaker` with the teammates that sent commands, act, and call `observe`.

    Args:
        seat: The agent's own place in the team, from 0.
        seats: The size of the team.
        method: A method's name, or a `Variant`.
        envs: A number of environments, each with its own bandits. Every number or flag that is
            given or returned is then an array with the environments first, and a list of seats
            may be flags, [envs, seats].
        discount: The discount of the critic whose values you give to `observe`.
        seed: Agents may share a seed, since each seat has a random stream of its own.
        prior_strength, experience_strength: The paper's p and e, for its methods.
    """

    def __init__(
        self,
        seat: int,
        seats: int,
        method: str | Method = "adaptive",
        *,
        envs: int | None = None,
        discount: float = 0.99,
        seed: int = 0,
        prior_strength: float | None = None,
        experience_strength: float | None = None,
    ) -> None:
        if seats not in range(2, MAX_SEATS + 1) or seat not in range(seats):
            raise UserError(f"no seat {seat} among {seats}: a team has 2 to {MAX_SEATS}, from 0")
        if envs is not None and envs not in range(1, MAX_ENVS + 1):
            raise UserError(f"envs must be from 1 to {MAX_ENVS:,}, not {envs}")
        if not 0 <= discount <= 1:
            raise UserError(f"the discount must be from 0 to 1, not {discount}")
        strengths = {"prior_strength": prior_strength, "experience_strength": experience_strength}
        checked = read_settings(Settings, {"seed": seed, **strengths})
        self.seat, self.seats, self.envs = int(seat), int(seats), envs and int(envs)
        self._layout = Layout(self.seats, self.envs)
        self._method, self._discount = method, float(discount)
        self._strengths = checked.prior_strength, checked.experience_strength
        # Until it is told that a step's score can be believed, it keeps to its own actions.
        self._judged: Judged = "rewards"
        self._mind = self._make_mind()
        self._beliefs = self._mind.start(self.seats, self._layout.width)
        self._rng = np.random.default_rng([seed, seat])
        self._choice: tuple[Ints, Bools] | None = None  # the speakers, and who was on offer
        self._memory: Any = None  # the evidence's, once it has begun
        self._beginning = np.ones(self._layout.width, bool)

    def choose_listener(self, reachable: Seats = None, prior: Any = None) -> Any:
        """The teammate to command. Silence is None, or in an array the agent's own seat.

        `prior` has a weight for each seat.
        """
        weights, arms = self._layout.prior(prior), self._with_own(reachable)
        targets, _ = self._mind.choose_listeners(self._beliefs, weights, arms, self._rng)
        listeners = np.where(targets.any(axis=0), targets.argmax(axis=0), self.seat)
        return listeners if self.envs else None if listeners[0] == self.seat else int(listeners[0])

    def learn_reply(self, listener: Any, followed: Any) -> None:
        """Learn whether `listener` followed the agent's command."""
        sent, obeyed = self._layout.seat_each(listener), self._layout.flags(followed, "followed")
        sent[self.seat] = False
        self._mind.learn_from_replies(self._beliefs, Replies(sent, sent & obeyed))

    def choose_speaker(self, speakers: Seats = None, prior: Any = None) -> Any:
        """Which of the seats that sent a command to follow, or the agent's own seat for none."""
        weights, offered = self._layout.prior(prior), self._with_own(speakers)
        self._mind.hear(self._beliefs, weights, offered, None, None)
        chosen, _ = self._mind.choose_speaker(self._beliefs, weights, offered, self._rng)
        self._choice = chosen, offered
        return chosen.astype(int) if self.envs else int(chosen[0])

    def learn(self, advantage: Any, actions: Any = None) -> None:
        """Learn from the exact advantage of the last choice of speaker, in place of `observe`."""
        self._step("advantages", self._layout.numbers(advantage, "advantage"), actions)

    def observe(
        self,
        reward: Any,
        actions: Any = None,
        *,
        done: Any = None,
        values: tuple[Any, Any] | None = None,
        terminated: Any = None,
        playing: Any = True,
        view: Any = None,
        next_view: Any = None,
    ) -> None:
        """Score the last choice of speaker by what followed. Call it in every step.

        Args:
            reward: Of the step.
            actions: The agent's own action and each command, by seat or as [envs, seats, ...], so
                that all who advised the action share the credit. By default, all differ.
            done: Whether the episode ended. Give it in every step of a task that has episodes:
                without it, each reward is treated as that step's exact advantage.
            values: Your critic's V(s) and V(s′), if you have one.
            terminated: Whether it ended with no future, which drops V(s′). By default, `done`.
            playing: False for a step that doesn't count, as where an environment only resets.
            view, next_view: The observations, which only evidence of your own needs.
        """
        layout = self._layout
        judged: Judged = "advantages" if done is None and terminated is None else "rewards"
        if values is not None:
            if np.isscalar(values) or len(values) != 2:
                raise UserError("`values` must be a pair: V(s) and V(s′)")
            judged = "values"
            view, next_view = (layout.numbers(each, "value") for each in values)
        ended = layout.flags(False if done is None else done, "done")
        over = ended if terminated is None else layout.flags(terminated, "terminated")
        flags = ended | over, over, layout.flags(playing, "playing")
        self._step(judged, layout.numbers(reward, "reward"), actions, (view, next_view), flags)

    def trust(self) -> Any:
        """For each seat, the chance that its advice is better than the agent's own actions.

        Under any method but `adaptive`, it is the chance that the agent would follow that seat.
        """
        chances = trust(self._mind, self._beliefs, self._layout.prior(None)).T
        return chances if self.envs else tuple(chances[0].tolist())

    def save(self) -> str:
        """The whole state as JSON text. Restored bandits go on to make the same choices."""
        saved = Saved(
            format=3,
            seat=self.seat,
            seats=self.seats,
            method=method_name(self._method),
            strengths=self._strengths,
            beliefs=to_lists(self._beliefs),
            rng=dict(self._rng.bit_generator.state),
            choice=self._choice,
            memory=pack(self._memory),
            judged=self._judged,
            envs=self.envs,
            discount=self._discount,
            beginning=self._beginning.tolist(),
        )
        return msgspec.json.encode(saved, enc_hook=lambda numbers: numbers.tolist()).decode()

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
                envs=saved.envs,
                discount=saved.discount,
                prior_strength=prior,
                experience_strength=experience,
            )
            bandits._load(migrated(saved, bandits._mind))
        except (msgspec.DecodeError, KeyError, OverflowError, TypeError, ValueError) as error:
            raise UserError(f"can't restore these bandits: {error}") from None
        return bandits

    def _judge_by(self, judged: Judged) -> None:
        if judged != self._judged:
            self._judged, self._memory = judged, None
            self._mind = self._make_mind()

    def _make_mind(self) -> Mind:
        """The methods' critics take views, so here a view is its own value."""
        nothing = np.zeros(self._layout.width)
        critics = {
            "advantages": ValueCritic(lambda view: nothing, discount=0),
            "values": ValueCritic(lambda values: values, self._discount, reliability=UNCHECKED),
        }
        critic = critics.get(self._judged)
        brief = Brief(self.seat, self.seats, critic, Strengths(), *self._strengths)
        return find_method(self._method)(brief)

    def _with_own(self, seats: Seats) -> Bools:
        mask = self._layout.mask(seats)
        mask[self.seat] = True
        return mask

    def _step(
        self,
        judged: Judged,
        reward: Floats,
        actions: Any,
        views: tuple[Any, Any] = (None, None),
        flags: tuple[Bools, Bools, Bools] | None = None,
    ) -> None:
        """Hand the mind what the loop would: `flags` are ended, terminated and playing."""
        if self._choice is None:
            raise UserError("there is no choice to learn from; call choose_speaker first")
        (speakers, offered), never = self._choice, np.zeros(len(reward), bool)
        ended, terminated, playing = flags or (never, never, ~never)
        options = self._layout.actions(actions, offered)
        options = where(offered, options, options[self.seat])
        offered, chosen = offered & playing, one_hot(speakers, self.seats)
        step = Experience(
            self.seat,
            *views,
            options,
            offered,
            chosen,
            action=pick(options, chosen),
            commanded=offered.sum(axis=0) > 1,
            reward=reward * playing,
            terminated=terminated,
            next_own_action=lambda: options[self.seat],
            ended=ended & playing,
            value=views[0] if judged == "values" else None,
        )
        self._judge_by(judged)
        self._begin_episodes(step.view)
        self._mind.learn_from_step(self._beliefs, self._memory, step)
        self._choice, self._beginning = None, ended | self._beginning & ~playing

    def _begin_episodes(self, view: Any) -> None:
        if self._memory is None or self._beginning.all():
            self._memory = self._fresh_memory(view)
        elif self._beginning.any():
            fresh, beginning = self._fresh_memory(view), self._beginning
            self._memory = map_arrays(lambda *pair: np.where(beginning, *pair), fresh, self._memory)

    def _fresh_memory(self, view: Any) -> Any:
        evidence = self._mind.evidence
        return evidence and evidence.start(view, self.seats, self._layout.width)

    def _load(self, saved: Saved) -> None:
        width = self._layout.width
        self._judge_by(saved.judged or self._judged)
        self._beliefs = map_arrays(without_nan, from_lists(saved.beliefs, self._beliefs))
        self._rng.bit_generator.state = saved.rng
        self._beginning = np.array(saved.beginning, bool).reshape(width)
        if saved.choice is not None:
            speakers, offered = saved.choice
            offered = np.array(offered, bool).reshape(self.seats, width)
            self._choice = self._layout.seat_each(speakers).argmax(axis=0), offered
        if saved.memory is not None:
            view = np.zeros(width) if self._judged == "values" else None
            self._memory = unpack(saved.memory, self._fresh_memory(view))
