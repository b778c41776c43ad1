"""A plan says whom an agent follows. A planner chooses the plan, and learns from what it earns."""

from typing import NamedTuple, Protocol

import numpy as np

from match_tui.core.adaptive.constants import Constants
from match_tui.core.arrays import Bools, Floats
from match_tui.core.evidence import Experience

# The plans, by their place in an array. There is one for each arm: to follow it whenever it is on
# offer. Two more choose anew in each step, at random or by the critic.
ARMS, MIX, CRITIC = slice(-2), -2, -1


class Advisers(NamedTuple):
    """What a listener knows of each arm in this step, [arms, episodes]."""

    votes: Floats  # the mean vote, less the own arm's
    offered: Bools  # it gave a command, and isn't taken to be random
    favoured: Bools  # the agent's prior prefers it to the agent itself


class Gains(NamedTuple):
    """A Gaussian belief in each plan's gain over the agent's own, in ranges of returns."""

    from_prior: Floats
    from_returns: Floats
    deviation: Floats

    @classmethod
    def of(
        cls, prior: Floats, gain: Floats, precision: Floats, own: int, constants: Constants
    ) -> Gains:
        """The posterior, from the prior mean and a measured gain of that precision."""
        prior_precision = constants.prior_deviation**-2
        variance = 1 / (precision + prior_precision)
        variance[own] = 0
        return cls(
            prior * prior_precision * variance, gain * precision * variance, np.sqrt(variance)
        )

    @property
    def mean(self) -> Floats:
        return self.from_prior + self.from_returns


class Planner[State](Protocol):
    """Its state has the present `plan`, [episodes]. `votes` are as in `Advisers`."""

    def start(self, arms: int, episodes: int) -> State: ...

    def speaks(self, state: State) -> Bools | bool:
        """Whether the agent has reason to command anyone now."""

    def choosing(self, state: State) -> Bools:
        """The episodes in which `choose` may change the plan."""

    def choose(self, state: State, heard: Advisers) -> None: ...

    def learn(self, state: State, step: Experience, advantage: Floats, time: Floats) -> None:
        """`advantage` is 0 without a V, and `time` counts the episode's steps from 1."""

    def interrupt(self, state: State, which: Bools) -> None:
        """These episodes end here, with no return."""

    def gains(self, state: State, votes: Floats) -> Gains:
        """The first rows are the arms'."""

    def describe(self, state: State) -> str:
        """The plan of the batch's first episode, for a person."""
