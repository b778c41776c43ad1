"""What one step says about each voice that was on offer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from match_tui.core.adaptive.noise import lean
from match_tui.core.adaptive.trend import Trend
from match_tui.core.arrays import TINY, Array, Bools, Floats, same_action
from match_tui.core.critic import Critic, QCritic, ValueCritic
from match_tui.core.evidence import Experience, Terms, td_advantage
from match_tui.core.sampler import Feedback

BIASED = 0.8  # the share of the advantages' power that a constant explains in a biased critic


@dataclass(slots=True)
class Ending:
    """Arrays are [episodes], but for `shares`."""

    ended: Bools
    returns: Floats
    shares: Floats  # [arms, episodes]: of the episode's steps, in which each voice was followed


@dataclass(slots=True)
class Testimony(Feedback):
    """`value` is the advantage for each voice that advised the action taken, else its negative.

    Arrays are [arms, episodes]. What is None, this step says nothing of.
    """

    followed: Floats | None = None  # how far `value` counts as the voice's own advantage
    votes: Floats | None = None
    voters: Floats | None = None  # how many votes were cast
    leans: Floats | None = None  # [anchors, arms, episodes]: see noise.py
    ending: Ending | None = None
    obeyed: Bools | None = None  # the teammates that followed the agent itself

    @classmethod
    def of(cls, feedback: Feedback) -> "Testimony":
        """Other evidence scores just the arms that it credits."""
        if isinstance(feedback, Testimony):
            return feedback
        credited, value = feedback.credited, feedback.credited * feedback.value
        return cls(credited, value, credited * 1.0, np.sign(value), credited * 1.0)


@dataclass(slots=True)
class Memory:
    """Of the episode so far. Arrays are [episodes] or [arms, episodes]."""

    steps: Floats
    value: Floats  # V of the view that the next step begins in
    total: Floats  # Σ advantage
    power: Floats  # Σ advantage²
    trend: Trend
    returns: Floats
    followed: Floats  # steps, by voice
    options: Array | None = None  # the last step's, and which of them were on offer
    offered: Bools | None = None


@dataclass(frozen=True)
class EveryVoice:
    """With no critic, only returns count. A critic that is `proven` needs no check by returns."""

    critic: Critic | None
    proven: bool = False
    usual_vote: float = 0.0  # from practice

    def start(self, view: Any, arms: int, episodes: int) -> Memory:
        steps, total, power, returns, zero = np.zeros((5, episodes))
        value = self.critic(view) if isinstance(self.critic, ValueCritic) else zero
        trend, followed = Trend.start(arms, episodes), np.zeros((arms, episodes))
        return Memory(steps, value, total, power, trend, returns, followed)

    def judge(self, memory: Memory, step: Experience) -> tuple[Feedback, Terms]:
        memory.steps += 1
        match self.critic:
            case ValueCritic():
                testimony, terms = self._by_value(self.critic, memory, step)
            case QCritic():
                testimony, terms = self._by_action_value(self.critic, step)
            case None:
                testimony, terms = (
                    Testimony(step.offered & False, step.reward),
                    {"reward": step.reward},
                )
        if not self.proven:
            testimony.leans, testimony.ending = _leans(memory, step), _ending(memory, step)
            testimony.obeyed = step.replies.followed if step.replies else None
        return testimony, terms

    def _by_value(
        self, critic: ValueCritic, memory: Memory, step: Experience
    ) -> tuple[Testimony, Terms]:
        """The step's sign is a vote for each voice that advised the action, and against others."""
        value, memory.value = memory.value, critic(step.next_view)
        advantage, terms = td_advantage(step, value, memory.value, critic.discount)
        memory.total += advantage
        memory.power += advantage * advantage
        agrees = same_action(step.options, step.action)
        sides = (step.offered & agrees).view(np.int8) - (step.offered & ~agrees).view(np.int8)

        # A constant error is the critic's own. It comes off as far as it explains the advantages.
        mean = memory.total / memory.steps
        constant = mean * memory.total
        explained = constant * memory.steps / ((memory.steps + 1) * memory.power + TINY)
        bias = mean * np.minimum(explained / BIASED, 1) ** 2

        bend, earlier = memory.trend.judge(step.reward, sides, memory.steps)
        late = memory.trend.share(memory.power - constant) * step.offered[step.own]
        vote, late_vote = (1 - late) * (np.sign(advantage - bias) - self.usual_vote), late * bend
        testimony = Testimony(
            credited=step.offered,
            value=sides * advantage,
            followed=(1 - late) * (step.chosen & step.offered),
            votes=sides * vote + earlier * late_vote,
            voters=(1 - late) * step.offered + late * np.abs(earlier),
        )
        return testimony, terms | {"vote": vote, "late vote": late_vote}

    def _by_action_value(self, critic: QCritic, step: Experience) -> tuple[Testimony, Terms]:
        """Q(s, command) − Q(s, own action) scores every command, followed or not."""
        worth = critic(step.view, step.options)
        advantage = worth - worth[step.own]
        terms = {"action value": worth, "advantage": advantage}
        return Testimony(step.offered, advantage, step.offered * 1.0), terms


def _leans(memory: Memory, step: Experience) -> Floats | None:
    if step.random_action is None:
        return None
    options, at_random = step.options, step.random_action()
    leans = np.zeros((2, *step.offered.shape))
    leans[0] = step.offered * lean(options, at_random, options[step.own][None])
    if memory.options is not None and memory.offered is not None:
        leans[1] = (step.offered & memory.offered) * lean(options, at_random, memory.options)
    memory.options, memory.offered = options, step.offered
    return leans


def _ending(memory: Memory, step: Experience) -> Ending | None:
    memory.returns += step.reward
    memory.followed += step.chosen & step.offered
    if not step.ended.any():
        return None
    shares = memory.followed / np.maximum(memory.followed.sum(axis=0), 1)
    return Ending(step.ended, memory.returns, shares)
