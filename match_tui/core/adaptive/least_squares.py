"""Critics that are linear in random ReLU features, fitted by least squares in NumPy."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints

DISCOUNT = 0.98
RIDGE = 4e-3  # for each transition
TRACE_DECAY, SWEEPS = 0.7, 14  # of fitted Q iteration
MOST_INPUTS = 600
CONSTANT = 10  # the constant feature is large, so that the ridge spares it


@dataclass(frozen=True)
class Transitions:
    """Whole episodes, one after another. Each ends in a row for its last observation."""

    episodes: Ints
    inputs: Floats  # [rows, inputs]
    offers: Floats  # [rows, offers, action features]; the first is the policy's own action
    taken: Ints  # which offer, or −1 in an episode's last row
    rewards: Floats
    terminated: Bools


@dataclass(frozen=True)
class Basis:
    """The standardised inputs, ReLUs whose kinks pass through some of them, and a constant."""

    kept: Ints
    mean: Floats
    scale: Floats
    weights: Floats  # [inputs, hidden]
    biases: Floats

    @classmethod
    def around(cls, inputs: Floats, hidden: int, rng: Generator) -> Self:
        # A rare flag has a tiny deviation, and would otherwise swamp the rest.
        ranges = np.ptp(inputs, axis=0)
        deviation = np.maximum(inputs.std(axis=0), 0.15 * ranges)
        kept = np.flatnonzero(ranges)[-MOST_INPUTS:]
        mean, scale = inputs.mean(axis=0)[kept], 1 / deviation[kept]
        centres = (inputs[rng.integers(len(inputs), size=hidden)][:, kept] - mean) * scale
        radius = np.sqrt((centres**2).sum(axis=1).mean()) or np.float32(1)
        weights = rng.standard_normal((len(kept), hidden), np.float32) / radius
        return cls(kept, mean, scale, weights, -(centres * weights.T).sum(axis=1))

    def __call__(self, inputs: Floats) -> Floats:
        """[rows, inputs] in, [rows, features] out."""
        constant = np.full((len(inputs), 1), CONSTANT, np.float32)
        return np.concatenate([*self._varying(inputs), constant], axis=1)

    def dot(self, inputs: Floats, weights: Floats) -> Floats:
        """The same as `self(inputs) @ weights`, without joining the features."""
        (hidden, standard), units = self._varying(inputs), len(self.biases)
        return hidden @ weights[:units] + standard @ weights[units:-1] + CONSTANT * weights[-1]

    def layers(self, weights: Floats, inputs: int) -> tuple[Floats, Floats]:
        """The same function as a network of x = [inputs, 1]: output @ [relu(hidden @ x), x]."""
        standardise = np.zeros((len(self.kept), inputs + 1))
        standardise[np.arange(len(self.kept)), self.kept] = self.scale
        standardise[:, -1] = -self.mean * self.scale
        units = len(self.biases)
        hidden, direct = self.weights.T @ standardise, weights[units:-1].T @ standardise
        hidden[:, -1] += self.biases
        direct[:, -1] += CONSTANT * weights[-1]
        return hidden, np.hstack([weights[:units].T, direct])

    def _varying(self, inputs: Floats) -> tuple[Floats, Floats]:
        standard = (inputs[:, self.kept] - self.mean) * self.scale
        hidden = standard @ self.weights
        hidden += self.biases
        return np.maximum(hidden, 0, out=hidden), standard


def fit_value(features: Floats, steps: Transitions) -> Floats:
    """The weights of V for the policy's own actions, by LSTD (Bradtke and Barto, 1996)."""
    (rows,) = np.nonzero(steps.taken == 0)
    before, after = features[rows], features[rows + 1]
    after *= (DISCOUNT * ~steps.terminated[rows, None]).astype(np.float32)
    matrix = before.T @ (before - after) + RIDGE * max(len(rows), 1) * np.eye(features.shape[1])
    return np.linalg.solve(matrix, steps.rewards[rows] @ before).astype(np.float32)


def fit_advantages(features: Floats, steps: Transitions, curiosity: float = 0) -> Floats:
    """Weights [features, action features] that rank actions as Q does, by fitted Q iteration.

    The policy that Q describes takes the best of the actions on offer. Each sweep fits its V to
    λ-returns, to which it adds what the actions taken gave up, and then each action's advantage.
    It is also paid `curiosity` mean rewards for an observation twice as novel as usual.
    """
    acted = steps.taken >= 0
    ridge = RIDGE * np.count_nonzero(acted) * np.eye(features.shape[1])

    def inverse(column: Floats) -> Floats:
        weighted = features[column != 0] * column[column != 0, None]
        return np.linalg.inv(weighted.T @ weighted + ridge)

    for_all = inverse(acted.astype(np.float32))

    def smoothed(targets: Floats) -> Floats:
        moments = (targets * acted).astype(np.float32) @ features
        return features @ (for_all @ moments).astype(np.float32)

    offers, rows = steps.offers, np.arange(len(acted))
    scale: Floats = np.ones(1, np.float32)
    if not np.isin(offers, (0, 1)).all():
        # A continuous action counts by how it differs from the usual one in its state.
        usual = np.array([smoothed(column) for column in offers[rows, steps.taken].T]).T
        scale = offers.std(axis=(0, 1)) + np.float32(1e-30)
        offers = (offers - usual[:, None]) / scale
    actions = offers[rows, steps.taken] * acted[:, None]
    for_actions = np.array([inverse(column) for column in actions.T])

    rewards, goes_on = steps.rewards, np.roll(acted, -1)
    future = DISCOUNT * (acted & ~steps.terminated)
    if curiosity:
        leverage = np.einsum("rf,rf->r", features @ for_all.astype(np.float32), features)
        novelty = np.roll(np.sqrt(np.maximum(leverage, 0)), -1) * (future > 0)
        bonus = curiosity * (np.abs(rewards[acted]).mean() or 1)
        rewards = rewards + bonus * (novelty / (novelty[acted].mean() or 1) - 1) * (future > 0)
    # The first targets are whole returns, in which a truncated episode's last reward goes on.
    targets = discounted_sums(
        rewards + future * ~goes_on * rewards / (1 - DISCOUNT), future * goes_on
    )
    bounds, decay = (targets.min(), targets.max()), TRACE_DECAY * goes_on
    for _ in range(SWEEPS):
        value = smoothed(targets)
        next_value = np.roll(value, -1)
        errors = (rewards + future * next_value - value).astype(np.float32)
        weights = np.einsum("afg,ag->fa", for_actions, (actions.T * errors) @ features)
        gains = np.einsum("ra,roa->or", features @ weights.astype(np.float32), offers)
        regret = (gains.max(axis=0) - gains[steps.taken, rows]) * acted
        now = rewards + TRACE_DECAY * regret + future * (1 - decay) * np.clip(next_value, *bounds)
        targets = discounted_sums(now, future * decay)
    return (weights / scale).astype(np.float32)


def discounted_sums(values: Floats, discounts: Floats) -> Floats:
    """y[t] = values[t] + discounts[t]·y[t + 1], by doubling the horizon in each pass."""
    sums, discounts, horizon = values.astype(float), discounts.astype(float), 1
    while discounts.max() > 1e-3:
        sums += discounts * np.roll(sums, -horizon)
        discounts *= np.roll(discounts, -horizon)
        horizon *= 2
    return sums
