"""Any world as a PettingZoo `ParallelEnv`: one episode of its batched rules."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from match_tui.core.arrays import Array, take
from match_tui.core.world import World

ByName = dict[str, Any]


class WorldEnv(ParallelEnv, ABC):  # type: ignore[misc]
    """A subclass gives the spaces, and translates observations and actions."""

    def __init__(
        self, world: World[Any], max_steps: int | None = None, render_mode: str | None = None
    ) -> None:
        self.world, self.render_mode = world, render_mode
        self.max_steps = max_steps or world.max_steps
        self.possible_agents = world.names
        self.agents: list[str] = []
        self._spaces = {name: self.make_spaces(world) for name in self.possible_agents}
        self._rng = np.random.default_rng()

    @staticmethod
    @abstractmethod
    def make_spaces(world: Any) -> tuple[Space[Any], Space[Any]]:
        """A new observation space and action space for one agent."""

    @staticmethod
    @abstractmethod
    def observations(world: Any, seat: int, view: Any) -> Array:
        """A seat's view as members of its observation space, with the episode axis last."""

    def inputs(self, actions: list[Any]) -> tuple[Array, Any]:
        """What `World.step` takes, from each seat's `Discrete` action, or 0 if it has left."""
        space: Any = self.action_space(self.possible_agents[0])
        for action in actions:
            if action not in range(space.n):
                raise ValueError(f"an action must be from 0 to {space.n - 1}, not {action!r}")
        return np.array([[int(action)] for action in actions]), None

    def observation_space(self, agent: str) -> Space[Any]:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Space[Any]:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByName, ByName]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._state, self._time = self.world.reset(1, self._rng), 0
        self.agents = self.possible_agents[:]
        return self._observations(), {name: {} for name in self.agents}

    def step(self, actions: ByName) -> tuple[ByName, ByName, ByName, ByName, ByName]:
        taken = [actions[name] if name in self.agents else 0 for name in self.possible_agents]
        after = self.world.step(self._state, *self.inputs(taken), self._rng)
        self._state, self._time = after.state, self._time + 1
        terminated = self._by_name(after.terminated[:, 0].tolist())
        truncated = dict.fromkeys(self.agents, self._time >= self.max_steps)
        rewards = self._by_name(after.reward[:, 0].tolist())
        observations = self._observations()
        infos: ByName = {name: {} for name in self.agents}
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return observations, rewards, terminated, truncated, infos

    def _observations(self) -> ByName:
        views = enumerate(self.world.observe(self._state))
        return self._by_name([take(self.observations(self.world, *each), 0) for each in views])

    def _by_name(self, values: list[Any]) -> ByName:
        pairs = zip(self.possible_agents, values, strict=False)
        return {name: value for name, value in pairs if name in self.agents}
