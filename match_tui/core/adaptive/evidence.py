"""What one step says about each command that was on offer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.arrays import TINY, Array, Bools, Floats, same_action
from match_tui.core.critic import ValueCritic
from match_tui.core.evidence import Experience, Terms, td_advantage
from match_tui.core.sampler import Feedback


@dataclass(slots=True)
class StepFeedback(Feedback):
    """`value` is the advantage for each arm that advised the action taken, else its negative."""

    votes: Floats  # [arms, episodes]
    voters: Floats  # [arms, episodes]: how many votes were cast
    followed: Bools  # [arms, episodes]
    advantage: Floats  # [episodes]: of the action taken, and 0 where the agent took none
    step: Experience | None = None
    time: Floats | None = None  # [episodes]: the steps of the episode so far
    previous: Array | None = None  # the last step's options, for the noise test

    @classmethod
    def of(cls, feedback: Feedback) -> StepFeedback:
        """A user's own evidence votes on just the arms that it credits."""
        if isinstance(feedback, StepFeedback):
            return feedback
        credited, value = feedback.credited, feedback.credited * feedback.value
        return cls(credited, value, np.sign(value), credited * 1.0, credited, value.sum(axis=0))


@dataclass(slots=True)
class EpisodeSums:
    """Arrays are [episodes], but for the last two."""

    steps: Floats
    value: Floats  # V of the view that the next step begins in
    advantages: Floats
    squared_advantages: Floats
    reward: Floats  # of the last step
    change: Floats  # the last reward less the one before it
    squared_changes: Floats
    lagged_changes: Floats  # Σ change(t)·change(t − 1)
    sides: Floats  # [arms, episodes]: 1 for who advised the last action, and −1 for the others
    options: Array | None = None  # [arms, ..., episodes]: of the last step


@dataclass(frozen=True)
class StepEvidence:
    """The sign of the advantage is a vote for each arm that advised the action, and against the
    other arms. With no critic, V is 0."""

    critic: ValueCritic | None
    constants: Constants
    tests_noise: bool

    def start(self, view: Any, arms: int, episodes: int) -> EpisodeSums:
        steps, zero, *sums = np.zeros((8, episodes))
        value = self.critic(view) if self.critic else zero
        return EpisodeSums(steps, value, *sums, np.zeros((arms, episodes)))  # type: ignore[call-arg]

    def judge(self, sums: EpisodeSums, step: Experience) -> tuple[Feedback, Terms]:
        value, discount = sums.value if step.value is None else step.value, 0.0
        if self.critic:
            sums.value, discount = self.critic(step.next_view), self.critic.discount
        advantage, terms = td_advantage(step, value, sums.value, discount)
        sums.steps += 1
        sums.advantages += advantage
        sums.squared_advantages += advantage * advantage
        agrees = same_action(step.options, step.action)
        sides = (step.offered & agrees).view(np.int8) - (step.offered & ~agrees).view(np.int8)

        # A constant error is the critic's own. It comes off as far as it explains the advantages.
        mean = sums.advantages / sums.steps
        constant = mean * sums.advantages
        explained = constant / (sums.squared_advantages + TINY) * sums.steps / (sums.steps + 1)
        vote = np.sign(advantage - mean * explained**2)
        votes, voters = sides * vote, step.offered * 1.0
        if discount or not self.critic:  # else the rewards are advantages already
            # The trend gets as much of the vote as the advantages are noisier than it is.
            trend_vote, earlier = _trend_vote(sums, step.reward), sums.sides
            sums.sides = sides * 1.0
            scatter = np.maximum(sums.squared_advantages - constant, 0)
            changes = self.constants.trend_ratio * sums.squared_changes
            share = (changes > 0) * step.offered[step.own] * scatter / (scatter + changes + TINY)
            votes += share * (earlier * trend_vote - votes)
            voters += share * (np.abs(earlier) - voters)
        previous, followed = sums.options, step.chosen & step.offered
        if self.tests_noise:
            sums.options = step.options
        judged = step.offered, sides * advantage, votes, voters, followed
        return StepFeedback(
            *judged, advantage * step.offered[step.own], step, sums.steps, previous
        ), terms


def _trend_vote(sums: EpisodeSums, reward: Floats) -> Floats:
    """A vote on the previous action: the change in the reward, less what carried over.

    Where actions work through a velocity, an action first shows in the next step's reward.
    """
    change = (reward - sums.reward) * (sums.steps > 1)
    sums.squared_changes += change * change
    sums.lagged_changes += change * sums.change
    power = sums.squared_changes + TINY
    residual = change - sums.lagged_changes / power * sums.change
    sums.reward, sums.change = reward, change
    return np.minimum(np.maximum(residual * np.sqrt(sums.steps / power), -2), 2)
