"""The kitchen's rules: the Overcooked benchmark of Carroll et al., 2019."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Ints
from match_tui.core.world import Mail, Transition, World
from match_tui.envs.kitchen_layout import COUNTER, DISHES, HATCH, ONIONS, POT, TILES, Layout

NORTH, SOUTH, EAST, WEST, STAY, INTERACT = ACTIONS = range(6)
NOTHING, ONION, DISH, SOUP = ITEMS = range(4)
SOUP_REWARD = 20.0
HORIZON = 400

# A pot's content is one number: its onions, and from the third on, also the steps it has cooked.
FULL, COOKING_STEPS = 3, 20
READY = FULL + COOKING_STEPS


@dataclass(slots=True)
class Shift:
    """A kitchen's state. Both cooks see all of it."""

    cells: Ints  # [seats, episodes]
    facing: Ints  # [seats, episodes]
    held: Ints  # [seats, episodes]
    still: Ints  # [seats, episodes]: steps since the cook changed its cell or what it holds
    contents: Ints  # [stations, episodes]: a counter's item, or a pot's content
    served: Ints  # [episodes]
    time: Ints  # [episodes]


def interact(tile: str, content: int, held: int) -> tuple[int, int]:
    """A station's content and what the cook holds, after the cook uses it."""
    if tile == COUNTER and NOTHING in (content, held):
        return held, content
    if tile in (ONIONS, DISHES) and held == NOTHING:
        return content, ONION if tile == ONIONS else DISH
    if tile == POT and held == ONION and content < FULL:
        return content + 1, NOTHING
    if tile == POT and held == DISH and content == READY:
        return 0, SOUP
    if tile == HATCH and held == SOUP:
        return content, NOTHING
    return content, held


class Kitchen(World[Shift]):
    seats = 2

    def __init__(self, layout: Layout, horizon: int = HORIZON) -> None:
        self.layout, self.max_steps = layout, horizon
        stays = np.arange(len(layout.floor))[:, None]
        # The cell that each action leads to if nobody is in the way, [cells, actions].
        self.lands: Ints = np.hstack([layout.lands, stays, stays]).astype(np.int16)
        # `interact` for every [tile, content, held], and where each station's tile begins in it.
        cases = [(t, c, h) for t in TILES for c in range(READY + 1) for h in ITEMS]
        self._new_content, self._new_held = np.array(
            [interact(*case) for case in cases], np.int8
        ).T.copy()
        self._serves = np.array([(tile, held) == (HATCH, SOUP) for tile, _, held in cases])
        self._first_case = np.array([cases.index((tile, 0, 0)) for tile in layout.tiles], np.int16)

    def reset(self, episodes: int, rng: Generator | None = None) -> Shift:
        cooks = self.seats, episodes
        return Shift(
            cells=self.layout.starts[:, None].repeat(episodes, axis=1),
            facing=np.full(cooks, NORTH, np.int8),
            held=np.full(cooks, NOTHING, np.int8),
            still=np.zeros(cooks, np.int32),
            contents=np.zeros((len(self.layout.stations), episodes), np.int8),
            served=np.zeros(episodes, np.int32),
            time=np.zeros(episodes, np.int32),
        )

    def playing(self, shift: Shift) -> Bools:
        return np.ones(shift.cells.shape, bool)

    def observe(self, shift: Shift) -> Sequence[Shift]:
        return [shift] * self.seats

    def step(
        self, shift: Shift, actions: Ints, mail: Mail | None = None, rng: Generator | None = None
    ) -> Transition[Shift]:
        actions = actions.astype(np.int8, copy=False)
        contents, held, served = self._interact(shift, actions)
        pots = contents[self.layout.pots]
        pots += (pots >= FULL) & (pots < READY)

        wished = self.lands.take(shift.cells * len(ACTIONS) + actions)
        cells = shift.cells + (wished - shift.cells) * ~collide(shift.cells, wished)
        facing = shift.facing + (actions - shift.facing) * (actions < STAY)
        still = (shift.still + 1) * ((cells == shift.cells) & (held == shift.held))
        after = Shift(cells, facing, held, still, contents, shift.served + served, shift.time + 1)
        reward = np.broadcast_to(SOUP_REWARD * served, cells.shape)
        return Transition(after, reward, np.zeros(cells.shape, bool))

    def faced(self, shift: Shift) -> Ints:
        """The station before each cook, [seats, episodes]."""
        return self.layout.faces.take(shift.cells * 4 + shift.facing)

    def usable(self, shift: Shift, stations: Ints) -> Bools:
        """Whether each cook could do anything at its station. Both are [seats, episodes]."""
        case = self._case(stations, shift.contents.take(_flat(stations)), shift.held)
        return self._new_held.take(case) != shift.held

    def _interact(self, shift: Shift, actions: Ints) -> tuple[Ints, Ints, Ints]:
        """New contents, what is held, and the soups served. The first cook goes first."""
        contents, held = shift.contents.copy(), shift.held.copy()
        served = np.zeros(actions.shape[1], np.int8)
        for seat, stations in enumerate(self.faced(shift) * (actions == INTERACT)):
            at = _flat(stations)
            case = self._case(stations, contents.take(at), held[seat])
            contents.reshape(-1)[at] = self._new_content.take(case)
            held[seat] = self._new_held.take(case)
            served += self._serves.take(case)
        return contents, held, served

    def _case(self, stations: Ints, content: Ints, held: Ints) -> Ints:
        return (self._first_case.take(stations) + (content * len(ITEMS) + held)).astype(np.intp)


def collide(cells: Sequence[Ints] | Ints, wished: Sequence[Ints] | Ints) -> Bools:
    """Whether the two cooks would enter one cell, or swap. Then both stay where they are."""
    return (wished[0] == wished[1]) | ((wished[0] == cells[1]) & (wished[1] == cells[0]))


def _flat(stations: Ints) -> Ints:
    """Where one station for each episode lies in `Shift.contents`."""
    episodes = stations.shape[-1]
    return stations * np.intp(episodes) + np.arange(episodes)
