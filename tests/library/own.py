"""A sampler and evidence as a user would write them."""

import numpy as np

from match_tui import Feedback


class Totals:
    def start(self, arms, episodes):
        return np.zeros((arms, episodes))

    def draw(self, totals, prior, available, rng):
        return totals + rng.random(totals.shape)

    def learn(self, totals, feedback):
        totals += feedback.credited * feedback.value

    def estimate(self, totals, prior):
        return totals, np.ones_like(totals)


class Doubled:
    def start(self, view, arms, episodes):
        return None

    def judge(self, memory, step):
        return Feedback(step.chosen, 2 * step.reward), {"twice the reward": 2 * step.reward}
