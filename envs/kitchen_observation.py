"""The benchmark's "lossless" observation, which published agents take as input."""

import numpy as np

from match_tui.core.arrays import Ints
from match_tui.envs.kitchen import DISH, FULL, ONION, READY, SOUP, Kitchen, Shift
from match_tui.envs.kitchen_layout import COUNTER, DISHES, HATCH, ONIONS, POT, Layout

CHANNELS = 26
URGENT_STEPS = 40

# The observer's channel comes first, then its teammate's. Those left out are for tomatoes.
_PLACE, _FACING = (0, 1), (2, 6)
_TILES = {POT: 10, COUNTER: 11, ONIONS: 12, DISHES: 14, HATCH: 15}
_ONIONS_IN_POT, _ONIONS_IN_SOUP, _STEPS_LEFT, _SOUP_DONE, _URGENCY = 16, 18, 20, 21, 25
# The channels that mark an item, in a hand or on a counter, and with what number.
_ITEMS = (SOUP, _ONIONS_IN_SOUP, FULL), (SOUP, _SOUP_DONE, 1), (DISH, 22, 1), (ONION, 23, 1)


def observation_shape(layout: Layout) -> tuple[int, int, int]:
    return len(layout.rows[0]), len(layout.rows), CHANNELS


def observation(kitchen: Kitchen, shift: Shift, seat: int) -> Ints:
    """One cook's view as bytes, [width, height, 26, episodes]."""
    layout, episodes = kitchen.layout, len(shift.time)
    tiles = np.array([list(row) for row in layout.rows]).T
    image = np.zeros((*tiles.shape, CHANNELS, episodes), np.uint8)
    for tile, channel in _TILES.items():
        image[tiles == tile, channel] = 1
    image[:, :, _URGENCY] = kitchen.max_steps - shift.time < URGENT_STEPS

    y, x = np.transpose(layout.stations[layout.pots])
    pots = shift.contents[layout.pots]
    image[x, y, _ONIONS_IN_POT] = pots * (pots < FULL)
    image[x, y, _ONIONS_IN_SOUP] = np.int8(FULL) * (pots >= FULL)
    image[x, y, _STEPS_LEFT] = (READY - pots) * (pots >= FULL)
    image[x, y, _SOUP_DONE] = pots == READY

    y, x = np.transpose(layout.floor)
    cells = np.arange(len(layout.floor), dtype=np.int16)[:, None]
    in_hand = np.zeros((len(cells), episodes), np.int8)
    for cook, place, facing in zip((seat, 1 - seat), _PLACE, _FACING, strict=True):
        image[x, y, place] = here = cells == shift.cells[cook]
        for heading in range(4):
            image[x, y, facing + heading] = here & (shift.facing[cook] == heading)
        in_hand += here * shift.held[cook]

    counters = layout.tiles == COUNTER
    y, x = np.concatenate([layout.floor, np.array(layout.stations)[counters]]).T
    items = np.concatenate([in_hand, shift.contents[counters]])
    for item, channel, number in _ITEMS:
        image[x, y, channel] = (items == item) * np.uint8(number)
    return image
