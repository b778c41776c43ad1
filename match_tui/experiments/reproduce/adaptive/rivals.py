"""The selection rules of MAMBA (Cheng et al., 2020) and MAPS (Liu et al., 2023).

The listener follows each policy for one episode, its own first. From then on it follows the one of
highest V_j(s) + bonus · σ / √(n_j(s) + 1). V_j is a table of discounted returns, from the stretches
in which j was followed to the end of an episode, and σ is the deviation of all the tables' entries.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import TINY, Bools, Floats, Ints, one_hot
from match_tui.core.evidence import Experience, PlainReward, Terms
from match_tui.core.mind import Mind, following
from match_tui.core.sampler import Explanation, Feedback, Posterior
from match_tui.scenarios.methods import Brief

DISCOUNT = 0.99


@dataclass(slots=True)
class Values:
    sums: Floats  # [visits and returns, arms, cells, episodes]
    stretch: Floats  # [visits, returns and eligibility, cells, episodes], since the last switch
    scores: Floats  # [arms, cells, episodes]
    followed: Bools  # [arms, episodes]: in the last step
    cell: Ints  # [episodes]


@dataclass(frozen=True)
class MaxFollowing(Posterior):
    cell: Callable[[Any], Ints]
    cells: int
    bonus: float

    def start(self, arms: int, episodes: int) -> Values:
        sums, stretch = (
            np.zeros((2, arms, self.cells, episodes)),
            np.zeros((3, self.cells, episodes)),
        )
        nobody = np.zeros((arms, episodes), bool)
        return Values(sums, stretch, sums[0].copy(), nobody, np.zeros(episodes, int))

    def hear(self, belief: Values, prior: Floats, offered: Bools, view: Any, options: Any) -> None:
        belief.cell = self.cell(view)

    def draw(self, belief: Values, prior: Floats, available: Bools, rng: Generator) -> Floats:
        untried = ~belief.sums[0].any(axis=1)
        next_to_try = one_hot(untried.argmax(axis=0), len(untried))
        return np.where(untried.any(axis=0), next_to_try, self.estimate(belief, prior)[0])

    def learn(self, belief: Values, feedback: Feedback) -> None:
        followed, (reward, ended) = feedback.credited, feedback.value
        belief.stretch *= (followed == belief.followed).all(axis=0)
        visits, returns, eligibility = belief.stretch
        visits += (here := one_hot(belief.cell, self.cells))
        eligibility[:] = DISCOUNT * eligibility + here
        returns += eligibility * reward
        belief.followed = followed & (ended == 0)
        if ended.any():
            belief.sums += belief.stretch[:2, None] * (followed * ended)[:, None]
            count, total = belief.sums
            # Each cell starts with one visit at the policy's mean over all cells.
            values = (total + (total.sum(1) / (count.sum(1) + TINY))[:, None]) / (count + 1)
            belief.scores = values + self.bonus * values.std(axis=(0, 1)) / np.sqrt(count + 1)

    def estimate(self, belief: Values, prior: Floats) -> tuple[Floats, Floats]:
        scores = belief.scores[:, belief.cell, np.arange(len(belief.cell))]
        return scores, np.zeros_like(scores)

    def explain(self, belief: Values, prior: Floats) -> Explanation:
        scores, deviation = self.estimate(belief, prior)
        return Explanation({"value": scores}, deviation, scores, None, "It follows the best.")


class _RewardAndEnd(PlainReward):
    def judge(self, memory: None, step: Experience) -> tuple[Feedback, Terms]:
        return Feedback(step.chosen & step.offered, np.array([step.reward, step.ended])), {}


def max_following(cell: Callable[[Any], Ints], cells: int, bonus: float, brief: Brief) -> Mind:
    """A method for one listener. `cell` sorts its views into `cells` states."""
    adviser = following(brief.seat, brief.seat, brief.seats)
    listener = MaxFollowing(cell, cells, bonus)
    return (
        Mind(brief.seat, listener, adviser.outgoing, _RewardAndEnd()) if brief.listens else adviser
    )
