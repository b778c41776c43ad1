"""A rival from the bandit literature: EXP4 (Auer et al., 2002), with the voices as experts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import TINY, Bools, Floats, same_action, widened
from match_tui.core.evidence import Evidence, Experience, Terms
from match_tui.core.sampler import Feedback


@dataclass(slots=True)
class Advice(Feedback):
    """Credits every voice that advised the action taken."""

    offered: Bools


@dataclass(frozen=True)
class SharedAdvantage:
    advantage: Evidence[Any]

    def start(self, view: Any, arms: int, episodes: int) -> Any:
        return self.advantage.start(view, arms, episodes)

    def judge(self, memory: Any, step: Experience) -> tuple[Feedback, Terms]:
        feedback, terms = self.advantage.judge(memory, step)
        advised = step.offered & step.commanded & same_action(step.options, step.action)
        return Advice(advised, feedback.value, step.offered), terms


@dataclass(slots=True)
class Losses:
    loss: Floats  # [arms, episodes]: importance-weighted sums
    steps: Floats  # [episodes], as are the bounds of the rewards seen
    lowest: Floats
    highest: Floats


class Exp4:
    """The form with losses, scaled to the range seen, and a rate that needs no horizon."""

    def start(self, arms: int, episodes: int) -> Losses:
        return Losses(np.zeros((arms, episodes)), *np.zeros((3, episodes)))

    def draw(self, belief: Losses, prior: Floats, available: Bools, rng: Generator) -> Floats:
        # The largest of logits plus Gumbel noise is a draw from their softmax.
        return self._logits(belief) + rng.gumbel(size=available.shape)

    def learn(self, belief: Losses, feedback: Feedback) -> None:
        offered = feedback.offered if isinstance(feedback, Advice) else True
        logits = np.where(offered, self._logits(belief), -1e30)
        weights = np.exp(logits - logits.max(axis=0))
        chance = (weights * feedback.credited).sum(axis=0) / weights.sum(axis=0)
        heard, first = feedback.credited.any(axis=0), belief.steps == 0
        reward = (feedback.credited * feedback.value).sum(axis=0)
        reward = reward / np.maximum(feedback.credited.sum(axis=0), 1)
        belief.lowest, belief.highest = widened(belief.lowest, belief.highest, reward, heard, first)
        loss = heard * (belief.highest - reward) / (belief.highest - belief.lowest + TINY)
        belief.loss += feedback.credited * loss / np.maximum(chance, 1e-6)
        belief.steps += heard

    def estimate(self, belief: Losses, prior: Floats) -> tuple[Floats, Floats]:
        return self._logits(belief), np.ones_like(belief.loss)

    def _logits(self, belief: Losses) -> Floats:
        arms = len(belief.loss)
        rate = np.sqrt(2 * np.log(arms) / arms / (belief.steps + 1))
        return rate * (belief.loss.min(axis=0) - belief.loss)
