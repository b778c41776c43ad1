"""What plays a batch of episodes: here, with an instance of the environment for each."""

import weakref
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.core.errors import UserError
from match_tui.outside import conventions
from match_tui.outside.batches import Listed, copied
from match_tui.outside.conventions import as_reward, find_mask
from match_tui.outside.environment import ONE_AT_A_TIME, Environment
from match_tui.outside.guard import draw_seed, reseed, seeded
from match_tui.outside.observations import Observations, digest


class Simulator(ABC):
    """It changes as it is stepped. Its instances are closed once nothing refers to it.

    Its arrays are [seats, episodes], and hold what each player was last told.
    """

    def __init__(self, environment: Environment, seats: int, episodes: int) -> None:
        self.environment, self.players = environment, environment.players
        self.reward = np.zeros((seats, episodes))
        self.terminated, self.playing, self.joined = np.zeros((3, seats, episodes), bool)
        self.envs: list[Any] = []
        weakref.finalize(self, environment.close, self.envs)

    @abstractmethod
    def reset(self, rng: Generator) -> None:
        """Make the instances, and begin every episode."""

    @abstractmethod
    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        """Move these episodes on. `actions` and `acting` are [players, episodes]."""

    @abstractmethod
    def observations(self, player: int, episodes: Ints) -> Observations:
        """Nothing in them is shared with the environment."""

    def instance(self, episode: int) -> Any:
        """What can draw this episode, if anything."""
        return self.envs[episode]


class Instances(Simulator):
    def reset(self, rng: Generator) -> None:
        environment, seed, count = self.environment, draw_seed(rng), self.reward.shape[1]
        if environment.lent and count > 1:
            raise UserError(f"it has just one instance, for {count} episodes at once")
        self.seen: list[list[Any]] = [[None] * count for _ in self.players]
        self.masks: list[list[Any]] = [[None] * count for _ in self.players]
        self.masked = False  # there has been a mask
        with seeded(seed):
            self.envs.extend(environment.make() for _ in range(count))
        with seeded(seed):  # again, as a constructor may have seeded the global streams
            for episode, env in enumerate(self.envs):
                self._begin(episode, *environment.reset(env, draw_seed(rng)))
        first, *others = self.seen[0]
        if others and all(map(digest(first).__eq__, map(digest, others))):
            _refuse_if_reuse_matters(environment)

    def observations(self, player: int, episodes: Ints) -> Observations:
        masks = Listed(self.masks[player]).take(episodes) if self.masked else None
        return self.players[player].observes(Listed(self.seen[player]).take(episodes), masks)

    @abstractmethod
    def _begin(self, episode: int, observation: Any, info: Any) -> None:
        """Take in what `reset` returned."""

    def _keep_mask(self, player: int, episode: int, mask: Any) -> None:
        self.masks[player][episode] = None if mask is None else copied(mask)
        self.masked |= mask is not None


class Singles(Instances):
    """Gymnasium environments with one agent. Their step may take a few microseconds, so it is
    called with as little as possible around it."""

    time = 0

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        (player,), (observations,), envs, rewards = self.players, self.seen, self.envs, []
        masked, stock = self.masked or isinstance(observations[0], dict), self.environment.stock
        natives = player.actions.native(actions[0])
        for episode, action in zip(episodes.tolist(), natives, strict=True):
            result = envs[episode].step(action)
            try:
                seen, reward, terminated, truncated, info = result
            except (TypeError, ValueError):
                raise UserError(conventions.OLD_STEP) from None
            observations[episode] = seen if stock else copied(seen)
            rewards.append(reward if type(reward) is float else as_reward(reward))
            if terminated or truncated:
                self.terminated[0, episode], self.playing[0, episode] = bool(terminated), False
            if (masked or info) and not terminated:
                self._read_mask(episode, seen, info)
        self.reward[0, episodes], self.time = rewards, self.time + 1
        if stock and self.time == self.environment.time_limit:
            self.playing[0] = False

    def _begin(self, episode: int, observation: Any, info: Any) -> None:
        self.seen[0][episode] = copied(observation)
        self.playing[0, episode] = self.joined[0, episode] = True
        self._read_mask(episode, observation, info)

    def _read_mask(self, episode: int, seen: Any, info: Any) -> None:
        method = self.players[0].may_ignore_mask and conventions.mask_method(self.envs[episode])
        self._keep_mask(0, episode, method() if method else find_mask(seen, info))


def no_pass(seat: int) -> UserError:
    return UserError(
        f"seat {seat + 1} has no legal action, as its mask is all zero, yet it must be given one"
    )


def _refuse_if_reuse_matters(environment: Environment) -> None:
    """All episodes begin alike. That is wrong if one instance would go through several starts."""
    env, starts = environment.make(), set()
    try:
        for _ in range(3):
            with seeded(0):
                reseed(env, 0)
                starts.add(digest(environment.reset(env, 0)[0]))
    finally:
        environment.close([env])
    if len(starts) > 1:
        raise UserError(
            "how it begins depends on how often it was reset, and not on the seed. Each episode "
            "has a new instance, so all would be the same: choose the start by `reset`'s seed. "
            f"{ONE_AT_A_TIME}"
        )
