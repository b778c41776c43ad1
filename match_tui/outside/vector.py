"""A Gymnasium `VectorEnv` as a simulator. Only each sub-environment's first episode counts.

One that has finished goes on unwatched, so an autoreset mode matters only for where it puts the
last observation, and for whether it leaves the reset to us.
"""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.random import Generator, default_rng

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.core.errors import UserError
from match_tui.outside import conventions
from match_tui.outside.batches import Listed, Stacked, Values, copied, leaves
from match_tui.outside.guard import draw_seed, reseed, seeded
from match_tui.outside.observations import MASK, Observations
from match_tui.outside.simulators import Simulator


class Vector(Simulator):
    def reset(self, rng: Generator) -> None:
        (self.player,), seed, episodes = self.players, draw_seed(rng), self.reward.shape[1]
        with seeded(seed):
            self.envs.append(env := self.environment.make(episodes))
        self.env, self.rng = env, default_rng(seed)
        if episodes > env.num_envs:
            raise UserError(f"it has {env.num_envs} sub-environments for {episodes} episodes")
        # The metadata of Gymnasium's own vectorisers is shared by all their instances.
        mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self.mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        with seeded(seed):
            if self.environment.has_generators:
                for offset, part in enumerate(getattr(env.unwrapped, "envs", [env])):
                    reseed(part, seed + offset)
            env.action_space.seed(seed + 1)
            self.seen = self._read(*conventions.reset(env, seed))
        self.allowed = self.seen.allowed  # in the episodes that are running now
        self.actions = self.player.actions.random(self.rng, None, env.num_envs)
        self.playing[0] = self.joined[0] = True

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        given = self._for_all(episodes, actions[0])
        seen, reward, terminated, truncated, info = conventions.step(self.env, given)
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

    def _for_all(self, episodes: Ints, actions: Array) -> Any:
        """The unwatched repeat their last action, or else take a random one within their mask."""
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
            masks = Stacked(np.array(conventions.vector_masks(self.env)))
        elif (given := conventions.find_mask(seen, info)) is not None:
            masks, present = Stacked(given), info.get(f"_{MASK}", True)
            if not np.all(present):
                pairs = zip(masks.items, present, strict=True)
                masks = Listed([mask if has else None for mask, has in pairs])
        return self.player.observes(Stacked(seen), masks)

    def _each(self, values: Any, name: str, kind: type) -> Array:
        if np.size(values) != (count := self.env.num_envs):
            raise UserError(f"its {name} has the shape {np.shape(values)}, not ({count},)")
        return np.asarray(values, kind).ravel()


def _with_last(seen: Any, info: Any, rows: Ints) -> Any:
    """A reset in the same step has moved these episodes' last observations into `info`."""
    if "final_obs" not in info:
        raise UserError('it resets in the same step, but gives no info["final_obs"]')
    Stacked(seen := copied(seen)).put(rows, Listed(info["final_obs"]).take(rows).stacked)
    return seen
