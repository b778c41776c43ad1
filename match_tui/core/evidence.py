"""How a listener scores a command, and a speaker a reply: the protocol and the paper's rules."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from match_tui.core.arrays import Array, Bools, Floats
from match_tui.core.critic import QCritic, ValueCritic
from match_tui.core.sampler import Feedback

# Named parts of a judgement, each [episodes] or [arms, episodes], for the debugger.
Terms = dict[str, Floats]


@dataclass(slots=True)
class Replies:
    """What one speaker heard back. All are [listeners, episodes]."""

    sent: Bools
    followed: Bools


@dataclass(slots=True)
class Experience:
    """All that one listener saw of a step. Masks over arms are [arms, episodes]."""

    own: int  # the listener's own arm
    view: Any
    next_view: Any
    options: Array  # [arms, ..., episodes]: each command on offer, and elsewhere its own action
    offered: Bools  # the options it had; while it plays, its own is always one
    chosen: Bools  # the option it took
    action: Array  # [..., episodes]
    commanded: Bools  # [episodes]: whether any teammate's command was on offer
    reward: Floats  # [episodes]
    terminated: Bools  # [episodes]
    next_own_action: Callable[[], Array]  # asks the listener's policy about `next_view`
    ended: Bools  # [episodes]: it was the listener's last step, terminated or truncated
    random_action: Callable[[], Array] | None = None  # draws a legal one, if the world can
    replies: Replies | None = None  # to its own commands in this step
    value: Floats | None = None  # V(view), where the critic may have changed since the last step


class Evidence[Memory](Protocol):
    """Turns a listener's step into rewards for its incoming bandit."""

    def start(self, view: Any, arms: int, episodes: int) -> Memory:
        """What to carry between the steps of one episode: arrays with the episode axis last."""

    def judge(self, memory: Memory, step: Experience) -> tuple[Feedback, Terms]:
        """Score the step, and update the memory in place."""


def td_advantage(
    step: Experience, value: Floats, next_value: Floats, discount: float
) -> tuple[Floats, Terms]:
    """How much better a step went than the listener expected (paper, section 2.1).

    A truncated episode still has a future, so only termination drops `next_value`.
    """
    future = discount * next_value * ~step.terminated
    advantage = step.reward + future - value
    return advantage, {
        "reward": step.reward,
        "discounted next value": future,
        "expected value": value,
        "advantage": advantage,
    }


@dataclass(slots=True)
class Expectation:
    value: Floats  # [episodes]


@dataclass(frozen=True)
class ValueAdvantage:
    """A = r + γ·V(s′) − V(s). V(s′) is remembered, so the critic runs once a step."""

    critic: ValueCritic

    def start(self, view: Any, arms: int, episodes: int) -> Expectation:
        return Expectation(self.critic(view))

    def judge(self, memory: Expectation, step: Experience) -> tuple[Feedback, Terms]:
        value = memory.value if step.value is None else step.value
        memory.value = self.critic(step.next_view)
        advantage, terms = td_advantage(step, value, memory.value, self.critic.discount)
        return Feedback(step.chosen & step.commanded, advantage), terms


@dataclass(frozen=True)
class QAdvantage:
    """A = r + γ·Q(s′, a′) − Q(s, a), where a and a′ are the listener's own actions.

    With the commanded action as a, an exact critic would give every command a mean of zero.
    """

    critic: QCritic

    def start(self, view: Any, arms: int, episodes: int) -> None:
        return None

    def judge(self, memory: None, step: Experience) -> tuple[Feedback, Terms]:
        (value,) = self.critic(step.view, step.options[step.own][None])
        (next_value,) = self.critic(step.next_view, step.next_own_action()[None])
        advantage, terms = td_advantage(step, value, next_value, self.critic.discount)
        return Feedback(step.chosen & step.commanded, advantage), terms


class PlainReward:
    """The advantage of an agent with no critic, which expects nothing: A = r."""

    def start(self, view: Any, arms: int, episodes: int) -> None:
        return None

    def judge(self, memory: None, step: Experience) -> tuple[Feedback, Terms]:
        terms = {"reward": step.reward, "advantage": step.reward}
        return Feedback(step.chosen & step.commanded, step.reward), terms


def obedience(replies: Replies) -> Feedback:
    """+1 for a command that was followed and −1 for one that wasn't (paper, section 2.1)."""
    followed: Array = replies.followed.view(np.int8)
    return Feedback(replies.sent, followed + followed - np.int8(1))
