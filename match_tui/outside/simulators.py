"""What plays a batch of episodes: an instance of the environment for each, or a vector one."""

import reprlib
import sys
import weakref
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AsyncVectorEnv, AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.random import Generator, default_rng

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.core.errors import UserError
from match_tui.outside.batches import Listed, Stacked, Values, copied, leaves
from match_tui.outside.environment import (
    OLD_STEP,
    Environment,
    find_mask,
    mask_method,
    reset,
    seed_spaces,
    spaces_of,
    split_by_agent,
    step,
    vector_masks,
)
from match_tui.outside.guard import draw_seed, reseed, seed_globals, seeded, variables
from match_tui.outside.observations import MASK, Observations, digest

STEP_CAP = 10_000  # for an environment that may never end an episode
NUMBERS = float, np.floating, int, np.integer


class Simulator(ABC):
    """It changes as it is stepped. Its instances are closed once nothing refers to it.

    Its arrays are [seats, episodes], and hold what each player was last told.
    """

    def __init__(self, environment: Environment, seats: int, episodes: int) -> None:
        self.environment, self.players = environment, environment.players
        self.reward = np.zeros((seats, episodes))
        self.terminated, self.playing, self.joined = np.zeros((3, seats, episodes), bool)
        self.waits: Bools | None = None  # in a turn-based game: it is another player's turn
        self.envs: list[Any] = []
        # What a user's own loop gave to `reset`, for the next episodes that begin.
        self.seed: int | None = None
        self.options: Any = None
        weakref.finalize(self, environment.close, self.envs)

    @abstractmethod
    def reset(self, rng: Generator) -> None:
        """Make the instances, unless it has them already, and begin every episode."""

    @abstractmethod
    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        """Move these episodes on. `actions` and `acting` are [players, episodes]."""

    @abstractmethod
    def observations(self, player: int, episodes: Ints) -> Observations:
        """Copies of what the player last observed in these episodes."""

    def instance(self, episode: int) -> Any:
        """The instance that can render this episode, or None."""
        return self.envs[episode]


class Instances(Simulator):
    def reset(self, rng: Generator) -> None:
        self.first_rng = deepcopy(rng)
        self.first_steps: list[tuple[int, Array, Bools, str]] = []  # see `remember_first`
        environment, seed, count = self.environment, draw_seed(rng), self.reward.shape[1]
        if environment.lent and count > 1:
            raise UserError(f"it has just one instance, for {count} episodes at once")
        self.seen: list[list[Any]] = [[None] * count for _ in self.players]
        self.masks: list[list[Any]] = [[None] * count for _ in self.players]
        self.masked = False  # there has been a mask
        self.results: list[Sequence[Any]] = [()] * count  # of each instance's last reset or step
        with seeded(seed):
            self.envs.extend(environment.make() for _ in range(count - len(self.envs)))
        with seeded(seed):  # again, as a constructor may have seeded the global streams
            self.begin(range(count), rng)

    def begin(self, episodes: Iterable[int], rng: Generator) -> None:
        """Reset these episodes' instances."""
        first, options, self.seed, self.options = self.seed, self.options, None, None
        for episode in episodes:
            self.playing[:, episode] = self.joined[:, episode] = self.terminated[:, episode] = False
            env, seed = self.envs[episode], draw_seed(rng) if first is None else first + episode
            self.environment.seed(env, seed)
            self.results[episode] = reset(env, seed, options)
            self._begin(episode, *self.results[episode])

    def observations(self, player: int, episodes: Ints) -> Observations:
        masks = Listed(self.masks[player]).take(episodes) if self.masked else None
        return self.players[player].observes(Listed(self.seen[player]).take(episodes), masks)

    def remember_first(self, seed: int, actions: Array, acting: Bools) -> None:
        """Keep the step that the first episode has just taken, for `repeats_alone`."""
        if len(self.envs) > 1 and len(self.first_steps) < STEP_CAP:
            self.first_steps.append((seed, actions[:, [0]], acting[:, [0]], self._told_first()))

    def repeats_alone(self) -> bool:
        """Whether the first episode's seeds and actions give the same results in a new instance."""
        alone = type(self)(self.environment, len(self.reward), 1)
        alone.reset(self.first_rng)
        with seeded(0):
            for seed, actions, acting, told in self.first_steps:
                seed_globals(seed)
                alone.step(np.array([0]), actions, acting)
                if alone._told_first() != told:
                    return False
        return True

    def _told_first(self) -> str:
        return digest([[seen[0] for seen in self.seen], self.reward[:, 0], self.playing[:, 0]])

    @abstractmethod
    def _begin(self, episode: int, observation: Any, info: Any) -> None:
        """Take in what `reset` returned."""

    def _keep_mask(self, player: int, episode: int, mask: Any) -> None:
        self.masks[player][episode] = None if mask is None else copied(mask)
        self.masked |= mask is not None


class Singles(Instances):
    """Gymnasium environments with one agent. Their step may take a few microseconds, so it is
    called with as little as possible around it."""

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        (player,), (observations,), envs, rewards = self.players, self.seen, self.envs, []
        masked = self.masked or isinstance(observations[0], dict)
        natives, results = player.actions.native(actions[0]), self.results
        for episode, action in zip(episodes.tolist(), natives, strict=True):
            results[episode] = result = envs[episode].step(action)
            try:
                seen, reward, terminated, truncated, info = result
            except TypeError, ValueError:
                raise UserError(OLD_STEP) from None
            observations[episode] = seen.copy() if type(seen) is np.ndarray else copied(seen)
            rewards.append(reward if isinstance(reward, NUMBERS) else as_reward(reward))
            if terminated or truncated:
                self.terminated[0, episode], self.playing[0, episode] = bool(terminated), False
            if (masked or (info and MASK in info)) and not terminated:
                self._read_mask(episode, seen, info)
        self.reward[0, episodes] = rewards

    def _begin(self, episode: int, observation: Any, info: Any) -> None:
        self.seen[0][episode] = copied(observation)
        self.playing[0, episode] = self.joined[0, episode] = True
        self._read_mask(episode, observation, info)

    def _read_mask(self, episode: int, seen: Any, info: Any) -> None:
        method = self.players[0].may_ignore_mask and mask_method(self.envs[episode])
        self._keep_mask(0, episode, method() if method else find_mask(seen, info))


def no_pass(seat: int) -> UserError:
    return UserError(
        f"seat {seat + 1} has no legal action, as its mask is all zero, yet it must be given one"
    )


class Teams(Instances):
    def reset(self, rng: Generator) -> None:
        self.newcomer = np.zeros_like(self.playing)  # it joined in the last step
        super().reset(rng)

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        natives = [
            iter(player.actions.native(own[acts]))
            for player, own, acts in zip(self.players, actions, acting, strict=True)
        ]
        for episode, acts in zip(episodes.tolist(), acting.T.tolist(), strict=True):
            turns = zip(self.players, natives, acts, strict=True)
            given = {player.key: next(own) for player, own, act in turns if act}
            self.results[episode] = self._step(episode, given)
            self._read(episode, *self.results[episode])

    @abstractmethod
    def _step(self, episode: int, actions: dict[Any, Any]) -> Any:
        """What the instance's own `step` returns."""

    @abstractmethod
    def _present(self, episode: int, observations: Any) -> Container[int]:
        """The seats that play on, unless the step has ended for them."""

    @abstractmethod
    def _share(self, episode: int, seat: int, observations: Any, infos: Any) -> tuple[Any, Any]:
        """One agent's observation and mask."""

    def _begin(self, episode: int, observation: Any, info: Any) -> None:
        self.newcomer[:, episode] = False
        self._read(episode, observation, {}, {}, {}, info)

    def _read(self, episode: int, *result: Any) -> None:
        observations, rewards, terminations, truncations, infos = result
        present = self._present(episode, observations)
        for seat, player in enumerate(self.players):
            key, at = player.key, (seat, episode)
            terminated = own_flag(terminations, key)
            playing = seat in present and not (terminated or own_flag(truncations, key))
            if playing or self.playing[at]:
                seen, mask = self._share(episode, seat, observations, infos)
                self.seen[seat][episode] = copied(seen)
                self._keep_mask(seat, episode, None if terminated else mask)
                # The loop pays only those who acted, so a newcomer is paid with its first move.
                owed = self.reward[at] if self.newcomer[at] else 0.0
                self.reward[at] = owed + as_reward(own_item(rewards, key, 0.0))
                self.newcomer[at] = not self.playing[at]
                self.terminated[at], self.playing[at], self.joined[at] = terminated, playing, True


class Parallel(Teams):
    """PettingZoo's `ParallelEnv`. An agent that waits or has no legal action takes no action."""

    def _read(self, episode: int, *result: Any) -> None:
        super()._read(episode, *result)
        env = self.envs[episode]
        if type(env).__name__ == "turn_based_aec_to_parallel_wrapper":
            self.waits = np.zeros_like(self.playing) if self.waits is None else self.waits
            for seat, player in enumerate(self.players):
                self.waits[seat, episode] = player.key != env.aec_env.agent_selection

    def _step(self, episode: int, actions: dict[Any, Any]) -> Any:
        try:
            return step(self.envs[episode], actions)
        except KeyError as error:
            for seat, player in enumerate(self.players):
                left_out = self.playing[seat, episode] and player.key not in actions
                if left_out and error.args == (player.key,):
                    raise no_pass(seat) from None
            raise

    def _present(self, episode: int, observations: Any) -> Container[int]:
        agents, keys = set(self.envs[episode].agents), [player.key for player in self.players]
        if strangers := agents.difference(keys):
            raise UserError(f"its agent {min(map(repr, strangers))} isn't in `possible_agents`")
        return {
            seat
            for seat, key in enumerate(keys)
            if key in agents and (key in observations or self.playing[seat, episode])
        }

    def _share(self, episode: int, seat: int, observations: Any, infos: Any) -> tuple[Any, Any]:
        key = self.players[seat].key
        seen = observations.get(key, self.seen[seat][episode])
        return seen, find_mask(seen, own_item(infos, key))


class Joint(Teams):
    """A Gymnasium environment whose tuple or dict of actions has a part for each agent."""

    def reset(self, rng: Generator) -> None:
        # There is no way to leave an agent out, so one that has finished repeats itself.
        self.last_actions: dict[int, dict[Any, Any]] = {}
        super().reset(rng)

    def _step(self, episode: int, actions: dict[Any, Any]) -> Any:
        env = self.envs[episode]
        self.last_actions[episode] = actions = self.last_actions.get(episode, {}) | actions
        named = isinstance(env.action_space, spaces.Dict)
        return step(env, copied(actions if named else tuple(actions.values())))

    def _present(self, episode: int, observations: Any) -> Container[int]:
        return (self.playing[:, episode] | ~self.joined[:, episode]).nonzero()[0].tolist()

    def _share(self, episode: int, seat: int, observations: Any, infos: Any) -> tuple[Any, Any]:
        env, key = self.envs[episode], self.players[seat].key
        split = split_by_agent(env.observation_space, env.action_space)
        seen, masks = observations[key] if split else observations, find_mask(observations, infos)
        return seen, find_mask(seen, own_item(infos, key)) if masks is None else masks[key]


class Vector(Simulator):
    """A Gymnasium `VectorEnv`. Only each sub-environment's first episode counts.

    One that has finished is stepped on and ignored. So the autoreset mode only decides where its
    last observation is, and whether we must reset it.
    """

    def reset(self, rng: Generator) -> None:
        (self.player,), seed, episodes = self.players, draw_seed(rng), self.reward.shape[1]
        with seeded(seed):
            self.envs[:] = [env := self.envs[0] if self.envs else self.environment.make(episodes)]
        self.env, self.rng = env, default_rng(seed)
        if episodes > env.num_envs:
            raise UserError(f"it has {env.num_envs} sub-environments for {episodes} episodes")
        # The metadata of Gymnasium's own vectorisers is shared by all their instances.
        mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self.mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        with seeded(seed):
            self._seed(env.unwrapped, seed)
            env.action_space.seed(seed + 1)
            self.seen = self._read(*reset(env, seed))
        self.allowed = self.seen.allowed  # in the episodes that are running now
        self.actions = self.player.actions.random(self.rng, None, env.num_envs)
        self.playing[0] = self.joined[0] = True

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        given = self._for_all(episodes, actions[0])
        seen, reward, terminated, truncated, info = step(self.env, given)
        info = _by_key(info)
        terminated = self._each(terminated, "terminated", bool)
        ended = terminated | self._each(truncated, "truncated", bool)
        self.reward[0, episodes] = self._each(reward, "reward", float)[episodes]
        self.terminated[0, episodes] = terminated[episodes]
        self.playing[0, ending := episodes[ended[episodes]]] = False

        self.seen = self._read(seen, info)
        self.allowed = self.seen.allowed
        if len(ending) and (self.mode is AutoresetMode.SAME_STEP or "final_obs" in info):
            self.seen = self._read(_with_last(seen, info, ending), info)
        if self.mode is AutoresetMode.DISABLED and ended.any():
            self.seen = self.seen.take(np.arange(len(ended)))  # the reset may write to its arrays
            fresh = self._read(*self.env.reset(options={"reset_mask": ended})).allowed
            if fresh is not None and self.allowed is not None:
                self.allowed = np.where(ended[:, None], fresh, self.allowed)

    def observations(self, player: int, episodes: Ints) -> Observations:
        return self.seen.take(episodes)

    def instance(self, episode: int) -> Any:
        if hasattr(self.env.unwrapped, "envs"):
            return self.env.unwrapped.envs[episode]
        return self.env if self.env.num_envs == 1 else None  # it would draw every episode

    def _seed(self, env: Any, seed: int) -> None:
        """Seed what `reset` doesn't: each sub-environment's spaces and other generators."""
        seeds = default_rng(seed).integers(2**31 - 3, size=env.num_envs).tolist()
        if isinstance(env, AsyncVectorEnv):
            env.set_attr("seed_worker", [partial(_seed_worker, own) for own in seeds])
            env.call("seed_worker")
        elif self.environment.has_generators:
            for part, own in zip(getattr(env, "envs", [env]), seeds, strict=False):
                reseed(part, own)
                seed_spaces(spaces_of(part), own)

    def _for_all(self, episodes: Ints, actions: Array) -> Any:
        """An action for every sub-environment. A finished one repeats its last, unless masked."""
        space = self.player.actions
        if self.allowed is not None:
            idle: Any = self.allowed.any(axis=1)
            idle[episodes] = False
            self.actions[idle] = space.random(self.rng, self.allowed[idle], int(idle.sum()))
        self.actions[episodes] = actions
        if isinstance(given := space.native(self.actions), np.ndarray):
            return given
        out: Any = create_empty_array(space.space, len(given))
        return concatenate(space.space, given, out)

    def _read(self, seen: Any, info: Any) -> Observations:
        if not all(isinstance(leaf, np.ndarray) for leaf in leaves(seen)):
            raise UserError("a vector environment's observations must be NumPy arrays")
        masks: Values | None = None
        if self.player.may_ignore_mask:
            masks = Stacked(np.array(vector_masks(self.env)))
        elif (given := find_mask(seen, info := _by_key(info))) is not None:
            masks = Listed(given) if isinstance(given, list) else Stacked(given)
            if not np.all(present := info.get(f"_{MASK}", True)):
                pairs = zip(masks.items, present, strict=True)
                masks = Listed([mask if has else None for mask, has in pairs])
        return self.player.observes(Stacked(seen), masks)

    def _each(self, values: Any, name: str, kind: type) -> Array:
        if np.size(values) != (count := self.env.num_envs):
            raise UserError(f"its {name} has the shape {np.shape(values)}, not ({count},)")
        return np.asarray(values, kind).ravel()


def _seed_worker(seed: int) -> None:
    """Runs in a worker of an `AsyncVectorEnv`, whose generators are copies of all other workers'.

    Gymnasium can't hand a function the worker's instance, so that is taken from the caller.
    """
    env = sys._getframe(1).f_locals["env"]
    seed_globals(seed)
    reseed(env, seed, variables)
    seed_spaces(spaces_of(env), seed)


def _by_key(info: Any) -> Any:
    """`DictInfoToList` gives a dict for each sub-environment, rather than a column for each key."""
    if isinstance(info, Mapping):
        return info
    keys = {key for own in info for key in own}
    return {key: [own.get(key) for own in info] for key in keys}


def _with_last(seen: Any, info: Any, rows: Ints) -> Any:
    """`seen`, with these episodes' last observations, which a reset has moved into `info`."""
    if "final_obs" not in info:
        raise UserError('it resets in the same step, but gives no info["final_obs"]')
    Stacked(seen := copied(seen)).put(rows, Listed(info["final_obs"]).take(rows).stacked)
    return seen


def own_item(values: Any, key: Any, missing: Any = None) -> Any:
    """An agent's own item, or the one value that stands for all."""
    if type(values) is dict or isinstance(values, Mapping):  # the first is much faster
        return values.get(key, missing)
    return values[key] if isinstance(values, tuple | list) or np.ndim(values) else values


def own_flag(flags: Any, key: Any) -> bool:
    if type(flags) is dict or isinstance(flags, Mapping):
        return bool(flags.get(key) or flags.get("__all__"))
    return bool(own_item(flags, key))


def as_reward(reward: Any) -> Any:
    if isinstance(reward, NUMBERS):
        return reward
    numbers = np.asarray(reward.tolist() if hasattr(reward, "tolist") else reward)
    if numbers.size != 1 or numbers.dtype.kind not in "biuf":
        hint = "; a team in one Gymnasium environment needs a Tuple or Dict of actions"
        shown = reprlib.repr(numbers.tolist())
        raise UserError(f"the reward {shown} isn't one number{hint * (numbers.size > 1)}")
    return float(numbers.item())
