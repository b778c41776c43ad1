"""What a player saw, beside the return that followed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.agent import Policy
from match_tui.core.arrays import Array, Bools, Floats, Ints, map_arrays
from match_tui.core.evidence import Experience

MAX_NUMBERS = 10_000_000  # of features, for a whole team; past it, a random share is kept


@dataclass
class Samples:
    """A sample's full return is `returns` plus `remainder` times the value where it was cut off."""

    features: Floats  # [features, samples]
    episodes: Ints
    returns: Floats
    remainder: Floats  # the discount up to the cut; 0 if the episode terminated


@dataclass
class Rollouts:
    samples: Samples
    cuts: Floats  # [features, episodes]: where each episode was truncated, if it was

    @staticmethod
    def pooled(parts: Sequence[Rollouts]) -> Rollouts:
        """Several players' rollouts. Episode e of player k becomes k·episodes + e."""
        whole: Rollouts = _joined(parts)
        firsts = np.arange(len(parts)) * parts[0].cuts.shape[-1]
        whole.samples.episodes += firsts.repeat([len(part.samples.episodes) for part in parts])
        return whole


@dataclass(frozen=True)
class Exploring:
    policy: Policy
    seat: int
    random_action: Callable[[int, Generator], Array]
    share: float

    def __call__(self, view: Any, wanted: Bools, rng: Generator) -> Array:
        actions, episodes = self.policy(view, wanted, rng).copy(), wanted.shape[-1]
        at_random = rng.random(episodes) < self.share
        actions[self.seat][..., at_random] = self.random_action(episodes, rng)[..., at_random]
        return actions


@dataclass
class _Entry:
    """One step of the episodes in which a player acted."""

    episodes: Ints
    rewards: Floats
    going_on: Bools
    cut: Bools
    kept: Ints  # which of them are samples
    features: Floats


@dataclass
class Log:
    """One player's steps, as they are played."""

    features: Callable[[Any, Array | None], Floats]  # of a view and, for Q, an action
    is_q: bool
    discount: float
    episodes: int
    players: int
    rng: Generator

    def __post_init__(self) -> None:
        self.entries: list[_Entry] = []
        self.cuts: list[tuple[Ints, Floats]] = []
        self.share, self.numbers = 1.0, 0

    def add(self, step: Experience, episodes: Ints, going_on: Bools) -> None:
        acted = np.flatnonzero(step.offered[step.own])
        cut = step.offered[step.own] & ~going_on & ~step.terminated
        if cut.any():
            action = step.next_own_action() if self.is_q else None
            self.cuts.append((episodes[cut], self.features(step.next_view, action)[:, cut]))

        kept = np.flatnonzero(self.rng.random(len(acted)) < self.share)
        features = self.features(step.view, step.action if self.is_q else None)[:, acted[kept]]
        self.entries.append(
            _Entry(episodes[acted], step.reward[acted], going_on[acted], cut[acted], kept, features)
        )
        self.numbers += features.size
        if self.numbers > MAX_NUMBERS / self.players:
            self._drop_half()

    def rollouts(self) -> Rollouts:
        discount, count = self.discount, self.episodes
        returns, remainder, parts = np.zeros(count), np.zeros(count), []
        for entry in reversed(self.entries):
            at = entry.episodes
            returns[at] = entry.rewards + discount * returns[at] * entry.going_on
            remainder[at] = discount * np.where(entry.going_on, remainder[at], entry.cut)
            at = at[entry.kept]
            parts.append(Samples(entry.features, at, returns[at], remainder[at]))
        cuts = np.zeros((len(parts[0].features), count), np.float32)
        for at, features in self.cuts:
            cuts[:, at] = features
        return Rollouts(_joined(parts), cuts)

    def _drop_half(self) -> None:
        for entry in self.entries:
            half = np.flatnonzero(self.rng.random(len(entry.kept)) < 0.5)
            entry.kept, entry.features = entry.kept[half], entry.features[:, half]
        self.share /= 2
        self.numbers = sum(entry.features.size for entry in self.entries)


def _joined(parts: Sequence[Any]) -> Any:
    return map_arrays(lambda *arrays: np.concatenate(arrays, axis=-1), *parts)
