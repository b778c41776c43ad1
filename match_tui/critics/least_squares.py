"""A value function fitted in one solve: LSTD(λ) (Boyan, 2002) on random ReLU features."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Floats, Ints

DISCOUNT, TRACE_DECAY, RIDGE = 0.98, 0.3, 1e-3
HIDDEN, MOST_INPUTS = 192, 600
CONSTANT = 10  # large, so that the ridge spares it
CHUNK = 2048  # rows at a time, which bounds the memory


@dataclass(frozen=True)
class Transitions:
    """In the order of time. All but `inputs` have an item for each transition."""

    inputs: Floats  # [views, inputs]
    before: Ints  # rows of `inputs`
    after: Ints
    rewards: Floats
    terminated: Bools
    on_policy: Bools  # the others only lead to new states
    episodes: Ints


@dataclass(frozen=True)
class Basis:
    """The standardised inputs, ReLUs whose kinks pass through some of them, and a constant."""

    kept: Ints
    mean: Floats
    scale: Floats
    weights: Floats  # [inputs, hidden]
    biases: Floats

    @classmethod
    def around(cls, inputs: Floats, rng: Generator) -> "Basis":
        # A rare flag has a tiny deviation, and would otherwise swamp the rest.
        ranges = np.ptp(inputs, axis=0)
        deviation = np.maximum(inputs.std(axis=0), 0.15 * ranges)
        kept = np.flatnonzero(ranges)[-MOST_INPUTS:]
        mean, scale = inputs.mean(axis=0)[kept], 1 / deviation[kept]
        centres = (inputs[rng.integers(len(inputs), size=HIDDEN)][:, kept] - mean) * scale
        radius = np.sqrt((centres**2).sum(axis=1).mean()) or np.float32(1)
        weights = rng.standard_normal((len(kept), HIDDEN), np.float32) / radius
        return cls(kept, mean, scale, weights, -(centres * weights.T).sum(axis=1))

    def __call__(self, inputs: Floats) -> Floats:
        """[views, inputs] in, [views, features] out."""
        constant = np.full((len(inputs), 1), CONSTANT, np.float32)
        return np.concatenate([*self.varying(inputs), constant], axis=1)

    def varying(self, inputs: Floats) -> tuple[Floats, Floats]:
        standard = (inputs[:, self.kept] - self.mean) * self.scale
        hidden = standard @ self.weights
        hidden += self.biases
        return np.maximum(hidden, 0, out=hidden), standard


@dataclass(frozen=True)
class LinearValue:
    basis: Basis
    weights: Floats

    def __call__(self, inputs: Floats) -> Floats:
        (hidden, standard), weights = self.basis.varying(inputs), self.weights
        values = hidden @ weights[:HIDDEN] + standard @ weights[HIDDEN:-1] + CONSTANT * weights[-1]
        return values.astype(float)

    def advantages(self, steps: Transitions) -> Floats:
        values = np.concatenate([self(rows) for rows in _chunks(steps.inputs)])
        future = DISCOUNT * values[steps.after] * ~steps.terminated
        return steps.rewards + future - values[steps.before]


def fit_value(steps: Transitions, rng: Generator) -> LinearValue:
    """The value of the policy that made the on-policy transitions."""
    basis = Basis.around(steps.inputs, rng)
    width = basis(steps.inputs[:1]).shape[1]
    matrix, vector = RIDGE * steps.on_policy.sum() * np.eye(width), np.zeros(width)
    latest = np.zeros((steps.episodes.max() + 1, width), np.float32)  # each episode's trace
    for rows in _chunks(np.arange(len(steps.before))):
        features, episodes = basis(steps.inputs[steps.before[rows]]), steps.episodes[rows]
        traces, on_policy = features * steps.on_policy[rows, None], steps.on_policy[rows, None]
        # Within one step of the batch the episodes rise, so each is there once.
        for step in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(episodes) <= 0) + 1):
            traces[step] += DISCOUNT * TRACE_DECAY * latest[episodes[step]] * on_policy[step]
            latest[episodes[step]] = traces[step]
        future = basis(steps.inputs[steps.after[rows]]) * ~steps.terminated[rows, None]
        matrix += traces.T @ (features - DISCOUNT * future)
        vector += steps.rewards[rows] @ traces
    return LinearValue(basis, np.linalg.solve(matrix, vector).astype(np.float32))


def _chunks(array: Array) -> list[Array]:
    return np.array_split(array, len(array) // CHUNK + 1)
