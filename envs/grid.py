"""The grid world's rules. A state is each agent's cell, [agents, episodes], row by row."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints
from match_tui.core.errors import UserError
from match_tui.core.world import Mail, Transition, World
from match_tui.envs.grid_map import EXIT, PIT, START, WALL

# Clockwise, so that adding one to an action turns it to the right.
ARROWS: dict[Literal["up", "right", "down", "left"], str] = {
    "up": "↑",
    "right": "→",
    "down": "↓",
    "left": "←",
}
STEP_REWARD, PIT_REWARD, EXIT_REWARD = -0.05, -1.05, 10.0

# A move rolls a die. These many faces turn it by 0, 1, 2 and 3 quarters.
FACES = 50
PATH_FACES = (40, 5, 0, 5)
PIT_FACES = (17, 11, 11, 11)


class Grid(World[Ints]):
    max_steps = 500
    discount = 0.99

    def __init__(self, rows: tuple[str, ...], agents: int, pits: str = "slip") -> None:
        self.rows, self.width, self.seats = rows, len(rows[0]), agents
        tiles = np.array(list("".join(rows)))
        self.start = int(np.flatnonzero(tiles == START)[0])
        self.is_exit: Bools = tiles == EXIT
        self.is_pit: Bools = tiles == PIT
        self.reward: Floats = np.select(
            [self.is_exit, self.is_pit], [EXIT_REWARD, PIT_REWARD], STEP_REWARD
        )

        # Where a move in each direction lands, [cells, directions].
        self.lands = self._neighbours(tiles == WALL)
        self.lands[self.is_exit] = np.flatnonzero(self.is_exit)[:, None]
        if pits == "restart":
            self.lands[self.is_pit] = self.start
        elif pits != "slip":
            raise UserError(f"unknown kind of pit {pits!r}; choose from slip, restart")
        self._check_exit_is_reachable(pits)

        # The direction taken for each [ground, action, face], where ground is 1 in a pit.
        turns = np.array([np.repeat(np.arange(4), faces) for faces in (PATH_FACES, PIT_FACES)])
        self._direction = (turns[:, None] + np.arange(4)[:, None]) % 4
        self._ground_offset = self.is_pit * (4 * FACES)

    def odds(self) -> Floats:
        """The chance that each action goes in each direction, [cells, actions, directions]."""
        by_ground: Floats = (self._direction[..., None] == np.arange(4)).mean(axis=2)
        return by_ground[self.is_pit.astype(int)]

    def reset(self, episodes: int, rng: Generator) -> Ints:
        return np.full((self.seats, episodes), self.start)

    def playing(self, cells: Ints) -> Bools:
        return ~self.is_exit.take(cells)

    def observe(self, cells: Ints) -> Sequence[Ints]:
        return [cells] * self.seats

    def step(
        self, cells: Ints, actions: Ints, mail: Mail | None, rng: Generator
    ) -> Transition[Ints]:
        roll = rng.integers(FACES, size=cells.shape, dtype=np.int16) + actions * np.int16(FACES)
        direction = self._direction.take(self._ground_offset.take(cells) + roll)
        cells = self.lands.take(4 * cells + direction)
        return Transition(cells, self.reward.take(cells), self.is_exit.take(cells))

    def _neighbours(self, is_wall: Bools) -> Ints:
        cells = np.arange(len(is_wall)).reshape(-1, self.width)
        framed = np.pad(cells, 1, mode="edge")
        sides = framed[:-2, 1:-1], framed[1:-1, 2:], framed[2:, 1:-1], framed[1:-1, :-2]
        beside = np.stack(sides, axis=-1).reshape(-1, 4)
        return np.where(is_wall[beside], cells.reshape(-1, 1), beside)

    def _check_exit_is_reachable(self, pits: str) -> None:
        seen = np.zeros_like(self.is_exit)
        frontier = np.array([self.start])
        while len(frontier):
            seen[frontier] = True
            reached = self.lands[frontier]
            frontier = np.array(list(set(reached[~seen[reached]].tolist())), int)
        if not (seen & self.is_exit).any():
            blocks = "walls, or pits that restart" if pits == "restart" else "walls"
            raise UserError(f"the map's exit is unreachable: {blocks} cut it off from the start")
