"""A Gymnasium `VectorEnv` as a simulator. Only each sub-environment's first episode counts.

One that has finished goes on unwatched, so an autoreset mode matters only for where it puts the
last observation, and for whether it leaves the reset to us.
"""

import weakref
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import concatenate, create_empty_array
from numpy.random import default_rng

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.core.errors import UserError
from match_tui.outside.adapters import find_mask, no_pass, reset, step, vector_masks
from match_tui.outside.batches import Listed, Stacked, Values, leaves, map_leaves, snapshot
from match_tui.outside.environment import Environment
from match_tui.outside.guard import reseed, seeded
from match_tui.outside.observations import MASK, Observations
from match_tui.outside.simulators import Report, Simulator, observed


class Vector(Simulator):
    def __init__(self, environment: Environment, seed: int, episodes: int) -> None:
        (self.player,), self.rng = environment.players, default_rng(seed)
        with seeded(seed):
            self.env = env = environment.make(episodes)
        weakref.finalize(self, environment.close, env)
        self.count = count = env.num_envs
        if episodes > count:
            raise UserError(f"it has {count} sub-environments for {episodes} episodes")
        # The metadata of Gymnasium's own vectorisers is shared by all their instances.
        mode = getattr(env.unwrapped, "autoreset_mode", None) or env.metadata.get("autoreset_mode")
        self.mode = AutoresetMode(mode or AutoresetMode.NEXT_STEP)
        with seeded(seed):
            if environment.has_generators:
                for offset, part in enumerate(getattr(env.unwrapped, "envs", [env])):
                    reseed(part, seed + offset)
            env.action_space.seed(seed + 1)
            first = self._read(*reset(env, seed))
        self.allowed = first.allowed  # in the episodes that are running now
        nothing = np.zeros(count), np.zeros(count, bool)
        self.report = Report(first, *nothing, playing=np.arange(count) < episodes)
        self.actions = self.player.actions.random_actions(self.rng, None, count)

    def reports(self, episodes: Ints) -> list[Report]:
        report = self.report
        arrays: Any = (
            array[episodes] for array in (report.reward, report.terminated, report.playing)
        )
        return [Report(report.observations.take(episodes), *arrays)]

    def step(self, episodes: Ints, actions: Array, acting: Bools) -> None:
        if not acting.all():
            raise no_pass(0)
        playing, space = self.report.playing, self.player.actions
        if (allowed := self.allowed) is not None:  # the unwatched must keep to theirs too
            idle = ~playing & allowed.any(axis=1)
            self.actions[idle] = space.random_actions(self.rng, allowed[idle], int(idle.sum()))
        self.actions[episodes] = actions[0]
        given: Any = space.native_actions(self.actions)
        if not isinstance(given, np.ndarray):
            out: Any = create_empty_array(space.space, self.count)
            given = concatenate(space.space, given, out)
        seen, reward, terminated, truncated, info = step(self.env, given)

        terminated = self._each(terminated, "terminated", bool)
        ended = terminated | self._each(truncated, "truncated", bool)
        told = self._read(seen, info)
        self.allowed = told.allowed
        if (ended & playing).any() and (
            self.mode is AutoresetMode.SAME_STEP or "final_obs" in info
        ):
            told = self._with_last(seen, info, np.flatnonzero(ended & playing))
        self.report = Report(
            told, self._each(reward, "reward", float), terminated, playing & ~ended
        )
        if self.mode is AutoresetMode.DISABLED and ended.any():
            self.report.observations = told.take(np.arange(self.count))
            fresh = self._read(*self.env.reset(options={"reset_mask": ended})).allowed
            if fresh is not None and self.allowed is not None:
                self.allowed = np.where(ended[:, None], fresh, self.allowed)

    def instance(self, episode: int) -> Any:
        if hasattr(self.env.unwrapped, "envs"):
            return self.env.unwrapped.envs[episode]
        return self.env if self.count == 1 else None  # it would draw every episode

    def _read(self, seen: Any, info: Any) -> Observations:
        if not all(isinstance(leaf, np.ndarray) for leaf in leaves(seen)):
            raise UserError("a vector environment's observations must be NumPy arrays")
        masks: Values | None = None
        if self.player.may_ignore_mask:
            masks = Stacked(np.array(vector_masks(self.env)))
        elif (given := find_mask(seen, info)) is not None:
            masks, present = Stacked(given), info.get(f"_{MASK}", True)
            if not np.all(present):
                masks = Listed(
                    [m if has else None for m, has in zip(masks.items, present, strict=True)]
                )
        return observed(self.player, Stacked(seen), masks)

    def _with_last(self, seen: Any, info: Any, rows: Ints) -> Observations:
        """A reset in the same step has moved these episodes' last observations into `info`."""
        if "final_obs" not in info:
            raise UserError('it resets in the same step, but gives no info["final_obs"]')
        seen = snapshot(seen)
        for row in rows:
            map_leaves(
                lambda array, last, row=row: array.__setitem__(row, last),
                seen,
                info["final_obs"][row],
            )
        return self._read(seen, info)

    def _each(self, values: Any, name: str, kind: type) -> Array:
        if np.size(values) != self.count:
            raise UserError(f"its {name} has the shape {np.shape(values)}, not ({self.count},)")
        return np.array(values, kind).ravel()
