"""A rival that needs no critic: UCB over whole episodes, which tries its own policy first."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, one_hot, widened
from match_tui.core.evidence import Experience, Terms
from match_tui.core.sampler import Feedback

EXPLORATION = 0.25  # the bonus at ln t = n, in ranges of the returns seen


@dataclass(slots=True)
class Episodes:
    count: Floats  # [arms, episodes]
    total: Floats
    lowest: Floats  # [episodes]: of any return, once there is one
    highest: Floats


@dataclass(frozen=True)
class EpisodicUCB:
    """Its draws change only when an episode ends, so it holds one voice throughout."""

    own: int

    def start(self, arms: int, episodes: int) -> Episodes:
        return Episodes(*np.zeros((2, arms, episodes)), *np.zeros((2, episodes)))

    def draw(self, belief: Episodes, prior: Floats, available: Bools, rng: Generator) -> Floats:
        mean, bonus = self.estimate(belief, prior)
        arms = len(mean)
        turn = (np.arange(arms)[:, None] - self.own) % arms
        return np.where(belief.count == 0, 10 + arms - turn, mean + bonus - 1e-9 * turn)

    def learn(self, belief: Episodes, feedback: Feedback) -> None:
        ended, first = feedback.credited.any(axis=0), ~belief.count.any(axis=0)
        score = feedback.value
        belief.lowest, belief.highest = widened(belief.lowest, belief.highest, score, ended, first)
        belief.count += feedback.credited
        belief.total += feedback.credited * score

    def estimate(self, belief: Episodes, prior: Floats) -> tuple[Floats, Floats]:
        """The mean return, from 0 for the lowest to 1 for the highest, and the bonus."""
        count, span = np.maximum(belief.count, 1), belief.highest - belief.lowest
        mean = (belief.total - belief.count * belief.lowest) / count / np.where(span, span, 1)
        return mean, EXPLORATION * np.sqrt(np.log(belief.count.sum(axis=0) + 1) / count)


@dataclass(slots=True)
class SoFar:
    returns: Floats  # [episodes]
    followed: Floats  # [arms, episodes]


class EpisodeReturn:
    """At the end, the return goes to the voice that was followed most."""

    def start(self, view: Any, arms: int, episodes: int) -> SoFar:
        return SoFar(np.zeros(episodes), np.zeros((arms, episodes)))

    def judge(self, memory: SoFar, step: Experience) -> tuple[Feedback, Terms]:
        memory.returns = memory.returns + step.reward
        memory.followed += step.chosen & step.offered
        most = one_hot(memory.followed.argmax(axis=0), len(memory.followed))
        return Feedback(most & step.ended, memory.returns), {"return so far": memory.returns}
