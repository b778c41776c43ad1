"""The kitchen as a PettingZoo `ParallelEnv`."""

from typing import Any, ClassVar

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from match_tui.core.arrays import Ints
from match_tui.envs.kitchen import ACTIONS, COOKING_STEPS, HORIZON, Kitchen, Shift
from match_tui.envs.kitchen_layout import Layout
from match_tui.envs.kitchen_observation import observation, observation_shape
from match_tui.envs.parallel import WorldEnv


class KitchenEnv(WorldEnv):
    """A cook observes [width, height, 26]. Actions are north, south, east, west, stay, interact."""

    metadata: ClassVar[dict[str, Any]] = {"name": "match_kitchen_v0", "render_modes": ["ansi"]}
    world: Kitchen

    def __init__(
        self, layout: str = "ring", max_steps: int = HORIZON, render_mode: str | None = None
    ) -> None:
        super().__init__(Kitchen(Layout(layout), max_steps), max_steps, render_mode)

    @staticmethod
    def make_spaces(world: Kitchen) -> tuple[Space[Any], Space[Any]]:
        shape = observation_shape(world.layout)
        return Box(0, COOKING_STEPS, shape, np.uint8), Discrete(len(ACTIONS))

    @staticmethod
    def observations(world: Kitchen, seat: int, shift: Shift) -> Ints:
        return observation(world, shift, seat)

    def render(self) -> str:
        """The layout, with each cook's number on its cell."""
        layout = self.world.layout
        tiles = [list(row) for row in layout.rows]
        for seat, cell in enumerate(self._state.cells[:, 0]):
            row, column = layout.floor[cell]
            tiles[row][column] = str(seat + 1)
        return "\n".join(map("".join, tiles))
