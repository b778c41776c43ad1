"""Kitchens in a chosen state."""

import numpy as np

from match_tui.envs.kitchen import Kitchen
from match_tui.envs.kitchen_layout import Layout

BOTH = np.ones((2, 1), bool)


def arrange(layout, places=None, facing=(0, 0), held=(0, 0), contents=None):
    """A kitchen and one episode's state. `contents` is by (row, column)."""
    kitchen = Kitchen(Layout(layout))
    shift = kitchen.reset(1)
    if places:
        shift.cells[:, 0] = [kitchen.layout.floor.index(place) for place in places]
    shift.facing[:, 0], shift.held[:, 0] = facing, held
    for place, content in (contents or {}).items():
        shift.contents[kitchen.layout.stations.index(place)] = content
    return kitchen, shift


def soups(kitchen, first, second, episodes=4, steps=400):
    """How many are served in each episode when the cooks say nothing."""
    shift, rng = kitchen.reset(episodes), np.random.default_rng(0)
    for _ in range(steps):
        actions = first(shift, BOTH, rng)
        if second is not first:
            actions[1] = second(shift, BOTH, rng)[1]
        shift = kitchen.step(shift, actions).state
    return shift.served
