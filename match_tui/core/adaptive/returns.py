"""Whole episodes' returns by plan, from practice and from real play. They need no critic."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.adaptive.plans import ARMS, CRITIC
from match_tui.core.arrays import Bools, Floats, widened
from match_tui.core.critic import QCritic, ValueCritic

TRIED = 0.5**2  # the weight of an episode in which a plan was followed for half of the steps


@dataclass(frozen=True)
class PracticeReturns:
    own: Floats
    random: Floats
    critic: Floats  # where the critic chose among the agent's own actions and random ones
    lowest: float
    highest: float

    @property
    def range(self) -> float:
        return self.highest - self.lowest


@dataclass(frozen=True)
class Practice:
    """What an agent learned by playing alone. In a team, its policy played every seat."""

    steps: int
    returns: PracticeReturns | None  # None if its episodes were cut short
    value: ValueCritic | None  # of its own policy
    action_value: QCritic | None
    unbeatable: bool  # every step paid the same, and it always lasted until the time limit
    shared_reward: bool  # it could command every teammate, and all were paid alike
    length: float  # the mean number of steps in its own episodes
    value_error: float  # how far a sum of its advantages strays from 0, as a deviation

    @cached_property
    def critic_helped(self) -> bool:
        got = self.returns
        return bool(got and len(got.critic) and got.critic.mean() > got.own.mean())

    @cached_property
    def beats_random(self) -> bool:
        """Whether its self-play does. One made for a single role may not, and so can't lead."""
        return not self.returns or bool(self.returns.own.mean() > self.returns.random.mean())

    @property
    def advantage_variance(self) -> float:
        """What each step adds to a sum of advantages, which on average covers half an episode."""
        return 2 * self.value_error**2 / self.length

    def luck(self, variance: Floats) -> Floats:
        """How far self-play itself may seem to fall behind, as a deviation."""
        return np.sqrt(variance + self.value_error**2) + 1e-100


@dataclass(slots=True)
class Summary:
    """Gains are over the agent's own plan, in units. Arrays are [episodes], but for two."""

    gain: Floats  # [plans, episodes]
    precision: Floats  # [plans, episodes]
    unit: Floats  # the range of returns
    baseline: Floats  # the mean return of the agent's own plan
    own_count: Floats  # the episodes behind the baseline
    own_error: Floats  # the standard error of the baseline, in units
    floor: Floats  # the gain of a useless plan
    discouragement: Floats  # what teammates that proved bad take off the others' expected gain
    lost: Floats  # what advice has cost against the baseline, in points

    @classmethod
    def start(cls, plans: int, episodes: int) -> Self:
        return cls(*np.zeros((2, plans, episodes)), *np.zeros((7, episodes)))


@dataclass(slots=True)
class Returns:
    count: Floats  # [plans, episodes], as are the next two
    total: Floats
    squares: Floats
    episodes: Floats  # [episodes], as are the rest
    lowest: Floats
    highest: Floats
    advised: Floats  # the episodes in which the agent left its own plan
    advised_total: Floats

    @classmethod
    def start(cls, plans: int, episodes: int) -> Self:
        return cls(*np.zeros((3, plans, episodes)), *np.zeros((5, episodes)))

    def add(self, steps: Floats, returns: Floats, own: int, fading: float) -> None:
        """`steps` is by plan, and 0 where no episode has ended."""
        length, first = steps.sum(axis=0), self.episodes == 0
        ended, advised = length > 0, steps[own] < length
        # Mixing policies can wreck them all, so a shared episode says little of any plan.
        weights = (steps / np.maximum(length, 1)) ** 2
        kept = 1 - fading * weights
        self.count = kept * self.count + weights
        self.total = kept * self.total + weights * returns
        self.squares = kept * self.squares + weights * returns**2
        self.episodes += ended
        self.lowest, self.highest = widened(self.lowest, self.highest, returns, ended, first)
        self.advised += advised
        self.advised_total += advised * returns

    def fade_critic(self, which: Bools) -> None:
        """A critic that is refitted after each advised episode outgrows its earlier returns."""
        kept = np.where(which, self.advised / (self.advised + 1), 1)
        for sums in (self.count, self.total, self.squares):
            sums[CRITIC] *= kept

    def summary(
        self, own: int, players: int, practice: Practice | None, constants: Constants
    ) -> Summary:
        sums = np.array([self.count, self.total, self.squares])
        lowest, highest, earlier = self.lowest, self.highest, practice and practice.returns
        if earlier:
            # Self-play and random commands only stand in for real teammates, until those have
            # been met.
            met, full = self.count > TRIED, constants.practice_episodes
            for plan, returns, most in (
                (own, earlier.own, np.where(met[own] & (players > 1), 1, full)),
                (CRITIC, earlier.critic, np.where(met[CRITIC], TRIED, full)),
            ):
                moments = np.array([[len(returns)], [returns.sum()], [returns @ returns]])
                sums[:, plan] += moments * np.minimum(most / max(len(returns), 1), 1)
            lowest = np.minimum(np.where(self.episodes, lowest, np.inf), earlier.lowest)
            highest = np.maximum(np.where(self.episodes, highest, -np.inf), earlier.highest)
        count, total, squares = sums
        mean = total / np.maximum(count, 1e-100)
        baseline, unit = mean[own], highest - lowest
        if not earlier or earlier.lowest == earlier.highest:
            unit = np.maximum(unit, np.abs(baseline) / 2)  # a guess, with no random play to go by
        unit = np.maximum(unit, 1e-100)

        # Until its own returns show otherwise, a plan is taken to be as noisy as the noisiest.
        scatter, samples = np.maximum(squares - total * mean, 0) / unit / unit, np.maximum(count, 1)
        usual = (scatter / samples).max(axis=0) + constants.return_noise**2 / samples.max(axis=0)
        uncertainty = np.minimum((scatter + usual) / samples, 1) / (count + 1e-100)  # of each mean
        gain = np.clip((mean - baseline) / unit, -1, 1) * (count > 0)
        tried = self.count > TRIED
        tried[own] = False
        losses = tried * np.minimum(gain, 0)
        own_error = np.sqrt(uncertainty[own])
        if earlier:
            floor = (earlier.random.mean() - baseline) / unit + own_error
        else:
            floor = -np.abs(baseline) / unit * ~tried.any(axis=0)
        return Summary(
            gain,
            precision=1 / (uncertainty + uncertainty[own]),
            unit=unit,
            baseline=baseline,
            own_count=count[own],
            own_error=own_error,
            floor=np.minimum(floor, losses.min(axis=0)),
            discouragement=losses[ARMS].sum(axis=0) / (tried[ARMS].sum(axis=0) + 1),
            lost=(self.advised * baseline - self.advised_total) * (count[own] > 0),
        )
