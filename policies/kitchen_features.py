"""A kitchen in about fifty numbers from 0 to 1, for a learned critic."""

import numpy as np

from match_tui.core.arrays import Floats
from match_tui.envs.kitchen import (
    COOKING_STEPS,
    DISH,
    FULL,
    NOTHING,
    ONION,
    READY,
    SOUP,
    Kitchen,
    Shift,
)
from match_tui.envs.kitchen_layout import COUNTER, DISHES, HATCH, ONIONS
from match_tui.policies.kitchen_routes import Routes

NEARNESS = 0.85  # falls by this factor with each step to a station
MANY = 3  # items of a kind on counters, past which more make no difference

_ITEMS = np.array([ONION, DISH, SOUP], np.int8)[:, None, None]


class Features:
    """The same for both seats, since the cooks see the same and share their reward."""

    def __init__(self, kitchen: Kitchen) -> None:
        layout, self.kitchen = kitchen.layout, kitchen
        nearness = (NEARNESS ** Routes(kitchen).costs).astype(np.float32)  # [stations, cells]
        self._near_pots = nearness[layout.pots]
        # For each [cell, facing, held]: the row, column, facing and item, each one-hot, and how
        # near the piles are to empty hands, and the hatch to a soup.
        cell, facing, held = np.indices((len(layout.floor), 4, 4)).reshape(3, -1)
        row, column = np.transpose(layout.floor)[:, cell]
        errands = (ONIONS, NOTHING), (DISHES, NOTHING), (HATCH, SOUP)
        self._of_cook = np.array(
            [
                *(each == value for each in (row, column, facing) for value in sorted(set(each))),
                *(held == _ITEMS[:, 0]),
                *(
                    nearness[layout.tiles == tile].max(axis=0)[cell] * (held == item)
                    for tile, item in errands
                ),
            ],
            np.float32,
        )
        unshared = (layout.tiles == COUNTER) & ~layout.shared_counters
        self._counters = [kind for kind in (layout.shared_counters, unshared) if kind.any()]
        self._walks = np.transpose(layout.floor).astype(np.int8)

    def __call__(self, shift: Shift) -> Floats:
        """[features, episodes]"""
        kitchen, pots = self.kitchen, shift.contents[self.kitchen.layout.pots]
        cooks = self._of_cook.take(shift.cells * 16 + (shift.facing * 4 + shift.held), axis=1)
        # What a pot takes next is an onion, or else a dish.
        fits = shift.held == (pots >= FULL)[:, None] + np.int8(ONION)
        places = self._walks.take(shift.cells, axis=1)
        parts = [
            cooks.reshape(-1, cooks.shape[-1]),
            (self._near_pots.take(shift.cells, axis=1) * fits).max(axis=0),
            kitchen.usable(shift, kitchen.faced(shift)),
            np.abs(places[:, 0] - places[:, 1]).sum(axis=0, keepdims=True) == 1,
            np.minimum(pots, FULL) / np.float32(FULL),
            np.maximum(pots - FULL, 0) / np.float32(COOKING_STEPS),
            pots == READY,
        ]
        for counters in self._counters:
            laid = (shift.contents[counters] == _ITEMS).sum(axis=1, dtype=np.int16)
            parts.append(np.minimum(laid, MANY) / np.float32(MANY))
        return np.concatenate(parts, dtype=np.float32)
