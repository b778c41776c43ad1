"""The grid world as a PettingZoo `ParallelEnv`: one episode of the batched rules."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv

from match_tui.envs.grid import ARROWS, Grid
from match_tui.envs.grid_map import PAPER_MAP, parse_map

Info = dict[str, dict[str, Any]]


class GridEnv(ParallelEnv):  # type: ignore[misc]
    """An agent observes its cell, numbered row by row. Actions are up, right, down and left."""

    metadata: ClassVar[dict[str, Any]] = {"name": "match_gridworld_v0", "render_modes": ["ansi"]}

    def __init__(
        self,
        map: str = PAPER_MAP,
        agents: int = 4,
        pits: str = "slip",
        max_steps: int = Grid.max_steps,
        render_mode: str | None = None,
    ) -> None:
        self.world = Grid(parse_map(map), agents, pits)
        self.max_steps, self.render_mode = max_steps, render_mode
        self.possible_agents = [f"agent_{seat + 1}" for seat in range(agents)]
        self.agents: list[str] = []
        cells = len(self.world.lands)
        self.observation_spaces = {name: Discrete(cells) for name in self.possible_agents}
        self.action_spaces = {name: Discrete(len(ARROWS)) for name in self.possible_agents}
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], Info]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._cells, self._time = self.world.reset(1, self._rng), 0
        self.agents = self.possible_agents[:]
        return self._by_name(self._cells), {name: {} for name in self.agents}

    def step(self, actions: dict[str, int]) -> tuple[Any, Any, Any, Any, Info]:
        for name in self.agents:
            if actions.get(name) not in self.action_spaces[name]:
                raise ValueError(f"{name} needs an action from 0 to 3, not {actions.get(name)!r}")
        moves = [[actions[name] if name in self.agents else 0] for name in self.possible_agents]
        after = self.world.step(self._cells, np.array(moves), None, self._rng)
        self._cells, self._time = after.state, self._time + 1
        observations = self._by_name(after.state)
        rewards = {name: float(reward) for name, reward in self._by_name(after.reward).items()}
        terminated = {name: bool(left) for name, left in self._by_name(after.terminated).items()}
        truncated = dict.fromkeys(self.agents, self._time >= self.max_steps)
        infos: Info = {name: {} for name in self.agents}
        self.agents = [name for name in self.agents if not (terminated[name] or truncated[name])]
        return observations, rewards, terminated, truncated, infos

    def render(self) -> str:
        """The map, with the last digit of each playing agent's number on its cell."""
        tiles = list("".join(self.world.rows))
        for name, cell in self._by_name(self._cells).items():
            tiles[cell] = name[-1]
        width = self.world.width
        return "\n".join("".join(tiles[at : at + width]) for at in range(0, len(tiles), width))

    def _by_name(self, values: Any) -> dict[str, Any]:
        pairs = zip(self.possible_agents, values[:, 0], strict=True)
        return {name: value for name, value in pairs if name in self.agents}
