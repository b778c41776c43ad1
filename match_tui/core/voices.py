"""The evidence of `adaptive`. docs/adaptive.md explains it.

A step's advantage counts for every voice that advised the action taken, the listener's own
included, and against every voice that advised another.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from match_tui.core.arrays import Array, Bools, Floats, same_action
from match_tui.core.critic import QCritic
from match_tui.core.evidence import Evidence, Experience, Replies, Terms
from match_tui.core.sampler import Feedback
from match_tui.core.series import OwnMean, Series


@dataclass(slots=True)
class Memory:
    """Arrays are [episodes], but for `last_sides`."""

    critic: Any
    advantages: Series
    own_advantage: OwnMean
    last_reward: Floats | None
    changes: Series  # of the reward
    own_reward: OwnMean
    restless: Bools  # the reward has changed at every step
    last_sides: Array  # [arms, episodes]


@dataclass(frozen=True)
class EveryVoice:
    """Judges by the paper's one-step advantage, unless that proves a poor witness."""

    advantage: Evidence[Any]
    has_critic: bool = True
    biased_above: float = 0.85  # the sameness of the advantages
    blind_above: float = 6.0  # the size of the advantages over that of the reward's changes
    momentum_above: float = -0.25  # the echo of those changes, which is −0.5 for white noise

    def start(self, view: Any, arms: int, episodes: int) -> Memory:
        return Memory(
            critic=self.advantage.start(view, arms, episodes),
            advantages=Series.start(episodes),
            own_advantage=OwnMean.start(episodes),
            last_reward=None,
            changes=Series.start(episodes),
            own_reward=OwnMean.start(episodes),
            restless=np.ones(episodes, bool),
            last_sides=np.zeros((arms, episodes), np.int8),
        )

    def judge(self, memory: Memory, step: Experience) -> tuple[Feedback, Terms]:
        agrees = same_action(step.options, step.action)
        sides = self.sides(step, agrees)
        feedback, terms = self.advantage.judge(memory.critic, step)
        terms["one-step advantage"] = terms.pop("advantage")
        memory.advantages.add(feedback.value)
        value = self.without_bias(memory, feedback.value, agrees[step.own], terms)
        last_sides, memory.last_sides = memory.last_sides, sides
        if np.count_nonzero(memory.restless):
            value, late = self.from_rewards(memory, step, agrees[step.own], value, terms)
            sides = np.where(late, last_sides * step.offered[step.own], sides)
        return Feedback(sides != 0, sides * value), terms | {"advantage": value}

    def sides(self, step: Experience, agrees: Bools) -> Array:
        """+1 for an arm that advised the action taken, −1 for one that didn't; 0 if silent."""
        return (step.offered & agrees).view(np.int8) - (step.offered & ~agrees).view(np.int8)

    def without_bias(
        self, memory: Memory, advantage: Floats, own_way: Bools, terms: Terms
    ) -> Floats:
        """A constant error is the critic's, so measure from the listener's usual."""
        surprise = memory.own_advantage.surprise(advantage, own_way)
        if not self.has_critic:
            terms["less the usual on its own"] = advantage - surprise
            return surprise
        biased = memory.advantages.sameness() > self.biased_above
        if not np.count_nonzero(biased):
            return advantage
        terms["less the usual on its own"] = (advantage - surprise) * biased
        return np.where(biased, surprise, advantage)

    def from_rewards(
        self, memory: Memory, step: Experience, own_way: Bools, value: Floats, terms: Terms
    ) -> tuple[Floats, Bools]:
        """Use a reward that moves at every step, where it is far steadier than the critic's errors.

        If its changes carry over from step to step, actions work through a velocity and show one
        step late. Returns the values, and where they are about the step before.
        """
        surprise = memory.own_reward.surprise(step.reward, own_way)
        last_reward, memory.last_reward = memory.last_reward, step.reward
        if last_reward is None:
            return value, np.zeros_like(own_way)
        change, last_change = step.reward - last_reward, memory.changes.last
        memory.changes.add(change)
        memory.restless &= change != 0
        margin = self.blind_above**2 if self.has_critic else 1
        steadier = memory.restless & (margin * memory.changes.power < memory.advantages.power)
        momentum = memory.changes.echo()
        late = steadier & (momentum > self.momentum_above)
        value = np.where(steadier, surprise, value)
        if np.count_nonzero(steadier & ~late):
            terms["usual reward on its own"] = step.reward - surprise
        if np.count_nonzero(late):
            terms["change in reward"] = change
            terms["change carried over"] = momentum * last_change
            terms["steps late"] = late * 1.0
        return np.where(late, change - momentum * last_change, value), late


@dataclass(frozen=True)
class EveryCommand:
    """Q(s, command) − Q(s, own action) scores every command, followed or not."""

    critic: QCritic

    def start(self, view: Any, arms: int, episodes: int) -> None:
        return None

    def judge(self, memory: None, step: Experience) -> tuple[Feedback, Terms]:
        own = step.options[step.own]
        differs = step.offered & ~same_action(step.options, own)
        # What isn't on offer may be no action at all, so the critic sees the listener's instead.
        shape = len(differs), *[1] * (own.ndim - 1), -1
        worth = self.critic(step.view, np.where(differs.reshape(shape), step.options, own))
        advantage = worth - worth[step.own]
        return Feedback(differs, advantage), {"action value": worth, "advantage": advantage}


def influence(replies: Replies) -> Feedback:
    """+1 for changing what a listener did, −1 for being ignored, and 0 for agreeing with it."""
    return Feedback(replies.sent, replies.swayed * 1.0 - ~replies.followed)
