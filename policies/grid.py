"""The grid world's agents: an optimal plan, followed more or less often."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Floats, Ints, one_hot
from match_tui.core.sampler import Sampler
from match_tui.core.samplers.fixed import NEVER, Fixed, Ranked
from match_tui.envs.grid import Grid

Skill = float | Floats  # the chance of the best action: everywhere, or in each cell

TOLERANCE = 1e-11
SWEEPS = 12  # of evaluation between two improvements of the policy


class Planner:
    """Solves a map by policy iteration (Howard, 1960), with the evaluation done in sweeps.

    A sweep is linear in the number of cells, which solving the equations outright is not.
    """

    def __init__(self, world: Grid) -> None:
        self.world = world
        self._odds = (
            world.odds().transpose(1, 2, 0) * ~world.is_exit
        )  # [actions, directions, cells]
        self._odds = np.ascontiguousarray(self._odds)
        self._lands = np.ascontiguousarray(world.lands.T)
        values: Floats = np.zeros(len(world.lands))
        while True:
            worth = np.einsum("adc,dc->ac", self._odds, self._arrival(values))
            # Rounding makes ties go to the first action on every machine.
            self.best: Ints = worth.round(10).argmax(axis=0).astype(np.int8)
            if np.abs(worth.max(axis=0) - values).max() < 100 * TOLERANCE:
                break
            values = self.values(1.0, SWEEPS, values)
        self.optimal_values: Floats = values

    def values(self, skill: Skill, steps: int = 10_000, start: Floats | None = None) -> Floats:
        """Each cell's expected score over `steps` steps, for an agent of this skill alone."""
        planned = np.take_along_axis(self._odds, self.best[None, None], axis=0)[0]
        odds = skill * planned + (1 - skill) * self._odds.mean(axis=0)
        values = np.zeros(len(self.best)) if start is None else start
        for _ in range(steps):
            before, values = values, np.einsum("dc,dc->c", odds, self._arrival(values))
            if np.abs(values - before).max() < TOLERANCE:
                break
        return values

    def action_value(self, cell: int, action: int) -> float:
        """The expected score of an action, with the best ones after it."""
        lands, world = self._lands[:, cell], self.world
        arrival = world.reward[lands] + world.discount * self.optimal_values[lands]
        return float(self._odds[action, :, cell] @ arrival)

    def score_alone(self, skill: Skill, steps: int) -> float:
        return float(self.values(skill, steps)[self.world.start])

    def _arrival(self, values: Floats) -> Floats:
        """What a move in each direction is worth, [directions, cells]."""
        return (self.world.reward + self.world.discount * values).take(self._lands)


@dataclass(frozen=True)
class SkilledPolicy:
    """The best action with probability `skill`, else any of the four."""

    best: Ints
    skill: Skill

    def __call__(self, cells: Ints, wanted: Bools, rng: Generator) -> Ints:
        # One random word gives both: two low bits for a blunder, and the rest for the coin.
        word = rng.integers(2**32, size=cells.shape, dtype=np.uint32)
        blunder = word.astype(np.int8) & 3
        skill = self.skill if isinstance(self.skill, float | int) else self.skill.take(cells)
        actions: Ints = blunder + (word < skill * 2**32) * (self.best.take(cells) - blunder)
        return actions


def regions(world: Grid, count: int) -> Ints:
    """Each cell's region. They are sectors round the middle, clockwise from the top left."""
    row, column = positions(world, np.arange(len(world.lands)))
    angle = np.arctan2(column - column.mean(), row.mean() - row) / (2 * np.pi) + 1 / 4
    return (angle % 1 * count).astype(int) % count


def positions(world: Grid, cells: Ints) -> Floats:
    """[row and column, ...]."""
    return np.array(np.divmod(cells.astype(np.uint16), np.uint16(world.width)), np.float32)


@dataclass(frozen=True)
class CellValue:
    values: Floats
    seat: int

    def __call__(self, cells: Ints) -> Floats:
        return self.values.take(cells[self.seat])


def cell_features(world: Grid, seat: int, cells: Ints) -> Bools:
    """A seat's row and column, each one-hot, for a learned critic."""
    row, column = np.divmod(cells[seat], world.width)
    return np.concatenate([one_hot(row, len(world.rows)), one_hot(column, world.width)])


def random_moves(episodes: int, rng: Generator) -> Ints:
    return rng.integers(4, size=episodes)


@dataclass(frozen=True)
class Mentor(Fixed):
    """The k-th best agent commands the k-th worst one still playing, if that one is worse."""

    rank: int  # 0 for the best agent
    pupils: tuple[int, ...]  # the less skilled seats, worst first

    def draw(self, belief: Floats, prior: Floats, available: Bools, rng: Generator) -> Floats:
        draws = np.full(available.shape, NEVER)
        playing = available[list(self.pupils)]
        chosen = playing & (playing.cumsum(axis=0) == self.rank + 1)
        draws[list(self.pupils)] = np.where(chosen, 0.0, NEVER)
        return draws


def grid_oracle(skills: Sequence[float], seat: int) -> tuple[Sampler[Any], Sampler[Any]]:
    """Follow the most skilled voice, and mentor the weakest."""
    worst_first = sorted(range(len(skills)), key=lambda other: skills[other])
    pupils = tuple(other for other in worst_first if skills[other] < skills[seat])
    return Ranked(tuple(skills)), Mentor(worst_first[::-1].index(seat), pupils)
