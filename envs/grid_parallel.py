"""The grid world as a PettingZoo `ParallelEnv`."""

from typing import Any, ClassVar

from gymnasium.spaces import Discrete, Space

from match_tui.core.arrays import Ints
from match_tui.envs.grid import ARROWS, Grid
from match_tui.envs.grid_map import PAPER_MAP, parse_map
from match_tui.envs.parallel import WorldEnv


class GridEnv(WorldEnv):
    """An agent observes its cell, numbered row by row. Actions are up, right, down and left."""

    metadata: ClassVar[dict[str, Any]] = {"name": "match_gridworld_v0", "render_modes": ["ansi"]}
    world: Grid

    def __init__(
        self,
        map: str = PAPER_MAP,
        agents: int = 4,
        pits: str = "slip",
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(Grid(parse_map(map), agents, pits), max_steps, render_mode)

    @staticmethod
    def make_spaces(world: Grid) -> tuple[Space[Any], Space[Any]]:
        return Discrete(len(world.lands)), Discrete(len(ARROWS))

    @staticmethod
    def observations(world: Grid, seat: int, cells: Ints) -> Ints:
        return cells[seat]

    def render(self) -> str:
        """The map, with the last digit of each playing agent's number on its cell."""
        tiles = list("".join(self.world.rows))
        for name, cell in self._observations().items():
            tiles[cell] = name[-1]
        width = self.world.width
        return "\n".join("".join(tiles[at : at + width]) for at in range(0, len(tiles), width))
