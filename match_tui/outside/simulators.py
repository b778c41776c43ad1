"""What plays a batch of episodes: here, with an instance of the environment for each."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from match_tui.core.arrays import Array, Bools, Floats, Ints
from match_tui.core.errors import UserError
from match_tui.outside.adapters import (
    ABSENT,
    OLD_STEP,
    Adapter,
    as_reward,
    find_mask,
    mask_method,
    no_pass,
    reset,
    seed_spaces,
)
from match_tui.outside.batches import Listed, Values, snapshot
from match_tui.outside.environment import Environment
from match_tui.outside.guard import reseed, seeded
from match_tui.outside.observations import Observations, digest
from match_tui.outside.views import Player


@dataclass(slots=True)
class Report:
    """What one player was last told in each episode that was asked about."""

    observations: Observations
    reward: Floats
    terminated: Bools
    playing: Bools
    joined: Bools | None = None  # None if it has in all of them


class Simulator(ABC):
    """It changes as it is stepped. Its instances are closed once nothing refers to it."""

    @abstractmethod
    def reports(self, episodes: Ints) -> list[Report]:
        """One for each player."""

    @abstractmethod
    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        """Move these episodes on. `actions` and `acting` are [players, episodes]."""

    @abstractmethod
    def instance(self, episode: int) -> Any:
        """What can draw this episode, if anything."""


class Instances(Simulator):
    def __init__(self, environment: Environment, seed: int, seeds: Sequence[int]) -> None:
        self.environment, self.players = environment, environment.players
        self.envs: list[Any] = []
        weakref.finalize(self, _close, environment.close, self.envs)
        with seeded(seed):
            self.envs.extend(environment.make() for _ in seeds)
        with seeded(seed):  # again, as a constructor may have seeded the global streams
            for env, own in zip(self.envs, seeds, strict=True):
                if environment.has_generators:
                    reseed(env, own)
                seed_spaces(env, self.players, own)
                self.start(env, own)
        if len(seeds) > 1:
            seen = self.reports(np.arange(len(seeds)))[0].observations.values.items
            if all(map(digest(seen[0]).__eq__, map(digest, seen))):
                _refuse_if_reuse_matters(environment)

    @abstractmethod
    def start(self, env: Any, seed: int) -> None:
        """Reset the next episode's instance."""

    def instance(self, episode: int) -> Any:
        return self.envs[episode]


class Singles(Instances):
    """Gymnasium environments with one agent. Their step may take a few microseconds, so it is
    called with as little as possible around it."""

    def __init__(self, environment: Environment, seed: int, seeds: Sequence[int]) -> None:
        self.seen: list[Any] = []
        self.masks: list[Any] = []
        self.mask_methods: list[Any] = []
        self.masked = False
        self.reward, self.ended = np.zeros(len(seeds)), np.zeros((2, len(seeds)), bool)
        super().__init__(environment, seed, seeds)

    def start(self, env: Any, seed: int) -> None:
        seen, info = reset(env, seed)
        self.mask_methods.append(self.players[0].may_ignore_mask and mask_method(env))
        self.seen.append(snapshot(seen))
        self.masks.append(None)
        self._read_mask(len(self.masks) - 1, seen, info)

    def reports(self, episodes: Ints) -> list[Report]:
        masks = Listed(self.masks).take(episodes) if self.masked else None
        observations = observed(self.players[0], Listed(self.seen).take(episodes), masks)
        terminated, truncated = self.ended.take(episodes, axis=1)
        return [Report(observations, self.reward[episodes], terminated, ~(terminated | truncated))]

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        if not acting.all():
            raise no_pass(0)
        (player,), envs, observations, rewards = self.players, self.envs, self.seen, []
        masked = self.masked or isinstance(observations[0], dict)
        natives = player.actions.native_actions(actions[0])
        for episode, action in zip(episodes.tolist(), natives, strict=True):
            result = envs[episode].step(action)
            try:
                seen, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise UserError(OLD_STEP) from None
            observations[episode] = seen.copy() if type(seen) is np.ndarray else snapshot(seen)
            rewards.append(reward if type(reward) is float else as_reward(reward))
            if terminated or truncated:
                self.ended[:, episode] = bool(terminated), bool(truncated)
            if (masked or info) and not terminated:
                self._read_mask(episode, seen, info)
        self.reward[episodes] = rewards

    def _read_mask(self, episode: int, seen: Any, info: Any) -> None:
        method = self.mask_methods[episode]
        mask = method() if method else find_mask(seen, info)
        self.masks[episode] = None if mask is None else snapshot(mask)
        self.masked = self.masked or mask is not None


class Teams(Instances):
    def __init__(self, environment: Environment, seed: int, seeds: Sequence[int]) -> None:
        self.adapters: list[Adapter] = []
        super().__init__(environment, seed, seeds)

    def start(self, env: Any, seed: int) -> None:
        assert self.environment.adapter
        self.adapters.append(self.environment.adapter(env, self.players))
        self.adapters[-1].reset(seed)

    def reports(self, episodes: Ints) -> list[Report]:
        percepts = [self.adapters[episode].percepts for episode in episodes.tolist()]
        reports = []
        for player, own in zip(self.players, zip(*percepts, strict=True), strict=True):
            seen, masks, reward, *flags = zip(*own, strict=True)
            observations = observed(player, Listed(seen), Listed(masks))
            terminated, playing, joined = np.array([*flags, [p is not ABSENT for p in own]], bool)
            reports.append(
                Report(observations, np.array(reward, float), terminated, playing, joined)
            )
        return reports

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        columns = map(_native, self.players, actions, acting)
        for episode, joint in zip(episodes.tolist(), zip(*columns, strict=True), strict=True):
            self.adapters[episode].step(joint)


def observed(player: Player, values: Values, masks: Values | None) -> Observations:
    bare = masks is None or (isinstance(masks, Listed) and all(m is None for m in masks.items))
    if masks is None or bare or not player.actions.options:
        return Observations(values)
    return Observations(values, masks, player.actions.read_masks(masks))


def _native(player: Player, actions: Array, acting: Bools) -> Sequence[Any]:
    if acting.all():
        return player.actions.native_actions(actions)
    natives = iter(player.actions.native_actions(actions[acting]))
    return [next(natives) if acts else None for acts in acting.tolist()]


def _refuse_if_reuse_matters(environment: Environment) -> None:
    """All episodes begin alike. That is wrong if one instance would go through several starts."""
    env, starts = environment.make(), set()
    try:
        for _ in range(3):
            with seeded(0):
                reseed(env, 0)
                seed_spaces(env, environment.players, 0)
                starts.add(digest(reset(env, 0)[0]))
    finally:
        environment.close(env)
    if len(starts) > 1:
        raise UserError(
            "how it begins depends on how often it was reset, and not on the seed. Each episode "
            "has a new instance, so all would be the same: choose the start by `reset`'s seed"
        )


def _close(close: Callable[[Any], None], envs: Sequence[Any]) -> None:
    for env in envs:
        close(env)
