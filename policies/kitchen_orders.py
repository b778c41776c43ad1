"""Standing orders: an errand for a cook, given out as one ordinary command a step."""

import numpy as np

from match_tui.core.arrays import Bools, map_arrays
from match_tui.envs.kitchen import DISH, NOTHING, ONION, SOUP, STAY, Kitchen, Shift
from match_tui.envs.kitchen_layout import NOWHERE, beside
from match_tui.policies.kitchen import Cook, Habit
from match_tui.policies.kitchen_errands import Chores, Supply

FETCH_ONION, FETCH_DISH, FILL_POT, SERVE_SOUP, PUT_DOWN, MAKE_WAY = ORDERS = (
    "fetch an onion",
    "fetch a dish",
    "fill the pot",
    "serve the soup",
    "put it down",
    "get out of the way",
)
_FETCHED = {FETCH_ONION: ONION, FETCH_DISH: DISH}


class Orders:
    def __init__(self, kitchen: Kitchen) -> None:
        self.layout, self.cook = kitchen.layout, Cook(kitchen, Habit())

    def next_action(self, order: str, shift: Shift, seat: int) -> int | None:
        """The next step of one of `ORDERS` for the cook in `seat`, given one episode's state,
        which has no episode axis. None once the order is done, or while it can't be carried out."""
        shift = map_arrays(lambda array: array[..., None], shift)
        if order == MAKE_WAY:
            return self._make_way(shift, seat)
        # The one who gave the order isn't counted on to help, or to step aside.
        giver = (np.arange(2) != seat)[:, None]
        chores = self.cook.errands.chores(shift, absent=giver)
        stations = self.cook.errands.best(shift, *self._choices(order, shift, chores)) * ~giver
        if stations[seat, 0] != NOWHERE:
            return int(self.cook.actions(shift, stations, stalled=giver)[seat, 0])
        # Left to itself, a cook puts down what no pot needs, so a fetch stands until one does.
        if shift.held[seat, 0] == _FETCHED.get(order) and not chores.destinations[:, seat].any():
            return STAY if (action := self._make_way(shift, seat)) is None else action
        return None

    def _choices(self, order: str, shift: Shift, chores: Chores) -> list[Bools]:
        errands, held = self.cook.errands, shift.held
        onions, dishes, soups = chores.onions, chores.dishes, chores.soups
        free = errands.counters & (shift.contents[:, None] == NOTHING) & (held != NOTHING)

        def fetch(item: int, supply: Supply) -> Bools:
            """Hands that hold something else are emptied first."""
            possible = supply.sources.any(axis=0) & (held != item)
            return np.where(held == NOTHING, supply.sources, chores.spare) & possible

        return {
            FETCH_ONION: [fetch(ONION, onions)],
            FETCH_DISH: [fetch(DISH, dishes)],
            FILL_POT: [chores.destinations & (held == ONION), fetch(ONION, onions) & onions.wanted],
            SERVE_SOUP: [
                chores.destinations & (held != ONION),
                fetch(SOUP, soups) & soups.wanted,
                fetch(DISH, dishes) & dishes.wanted,
            ],
            PUT_DOWN: [free & errands.shared, free],
        }[order]

    def _make_way(self, shift: Shift, seat: int) -> int | None:
        """To the nearest cell that is neither beside the teammate nor on the way to its errand."""
        floor, routes, other = self.layout.floor, self.cook.routes, 1 - seat
        here, there = (floor[shift.cells[cook, 0]] for cook in (seat, other))
        station, start = self.cook.stations(shift)[other], shift.cells[other]
        detours = routes.cost_around(station, start, np.arange(len(floor)))
        harmless = dict(zip(floor, detours == routes.costs[station, start], strict=True))
        apart = [at for at in self.layout.distances(here, [there]) if at not in beside(there)]
        goals = [at for at in apart if harmless[at]] + apart
        if not goals or goals[0] == here:
            return None
        steps = self.layout.distances(goals[0], [there])
        return [steps.get(side) for side in beside(here)].index(steps[here] - 1)
