"""The kitchen's cooks, which are planners that differ by habit, and standing orders for them.

A cook plans for both seats, as if its teammate shared its habits. Its own part is its action, and
the other part is its command. So a cook that leads plays as it would beside its own copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from match_tui.core.arrays import Bools, Ints, map_arrays
from match_tui.envs.kitchen import (
    ACTIONS,
    DISH,
    INTERACT,
    NOTHING,
    ONION,
    READY,
    SOUP,
    STAY,
    Kitchen,
    Shift,
)
from match_tui.envs.kitchen_layout import NOWHERE, beside
from match_tui.policies.kitchen_errands import Chores, Errands, Supply, teammate
from match_tui.policies.kitchen_routes import Routes

PATIENCE = 2, 6  # the range of steps that a cook waits for its teammate to move on
GIVE_UP = 25  # steps after which nobody counts on a teammate; longer than a wait for soup
DISH_NOTICE = 10  # steps before a soup is ready at which a dish comes before more onions
SIDESTEP = 0.3  # the chance of trying any direction, in a jam
FETCH_ONION, FETCH_DISH, FILL_POT, SERVE_SOUP, PUT_DOWN, MAKE_WAY = ORDERS = (
    "fetch an onion",
    "fetch a dish",
    "fill the pot",
    "serve the soup",
    "put it down",
    "get out of the way",
)
_FETCHED = {FETCH_ONION: ONION, FETCH_DISH: DISH}


@dataclass(frozen=True)
class Habit:
    circling: int = 0  # 1 walks clockwise, −1 anticlockwise, and 0 the shortest way
    passes: bool = False  # onions go over a counter where that saves the walk round
    server: int | None = None  # the seat that fetches dishes; if None, whoever is nearer to one


HABITS = {
    "clockwise": Habit(circling=1),
    "anticlockwise": Habit(circling=-1),
    "passer": Habit(passes=True),
    "first-serves": Habit(server=0),
    "second-serves": Habit(server=1),
}


class Cook:
    """Follows its plan with probability `skill`, and else takes any of the six actions."""

    def __init__(self, kitchen: Kitchen, habit: Habit, skill: float = 1.0) -> None:
        self.kitchen, self.habit, self.skill = kitchen, habit, skill
        self.routes = Routes(kitchen, habit.circling)
        self.errands = Errands(kitchen.layout, self.routes, habit.passes)

    def __call__(self, shift: Shift, wanted: Bools, rng: Generator) -> Ints:
        shape = shift.cells.shape
        # Patience is drawn afresh, or two cooks would always give way in the same step.
        stalled = shift.still >= rng.integers(*PATIENCE, shape, np.int8)
        actions = self.actions(shift, self.stations(shift), stalled)
        luck, blunders = rng.random(shape, np.float32), rng.integers(12, size=shape, dtype=np.int8)
        if np.count_nonzero(both_stalled := stalled[0] & stalled[1]):
            ahead = self.kitchen.lands.take(shift.cells * len(ACTIONS) + shift.facing)
            blocked = (ahead == teammate(shift.cells)).any(axis=0) | (ahead[0] == ahead[1])
            jammed = blocked & both_stalled & (actions != INTERACT)
            actions = np.where(jammed & (luck < SIDESTEP), blunders % STAY, actions)
        if self.skill < 1:
            actions = np.where(luck < self.skill, actions, blunders % len(ACTIONS))
        return actions

    def stations(self, shift: Shift) -> Ints:
        """Where each cook should go next, [seats, episodes]."""
        return self.errands.best(shift, self._choices(shift))

    def _choices(self, shift: Shift) -> Iterator[Bools]:
        """Masks of stations, the most pressing first. Few are needed for a single episode."""
        errands, absent = self.errands, shift.still > GIVE_UP
        chores = errands.chores(shift, absent)
        onions, dishes, soups = chores.onions, chores.dishes, chores.soups
        empty = shift.held == NOTHING
        yield chores.destinations | (soups.sources & (empty & soups.wanted))
        yield chores.clutter & empty
        fetches_onion = onions.sources & (empty & onions.wanted)
        if np.count_nonzero(wants_dish := empty & dishes.wanted):
            serves = self._serves(shift, dishes.sources & dishes.wanted & ~absent)
            steps_left = READY - shift.contents[errands.pots].max(axis=0)
            yield dishes.sources & (wants_dish & serves & (steps_left <= DISH_NOTICE))
            yield fetches_onion
            yield dishes.sources & (wants_dish & (serves | (steps_left == 0)))
        else:
            yield fetches_onion
        # The teammate is about to empty a pot, so an onion in hand will soon have a use.
        refills = errands.fills & teammate(errands.empties & (shift.held == DISH) & ~absent)
        yield onions.sources & (empty & refills.any(axis=0))
        yield refills & (shift.held == ONION)
        yield chores.spare & ~empty

    def actions(self, shift: Shift, stations: Ints, stalled: Bools) -> Ints:
        """Each cook walks to its station, and uses it. One that can only wait there gives way,
        and one that has `stalled` is walked round."""
        usable = self.kitchen.usable(shift, stations)
        rank = ~usable * np.int8(2) + stalled
        moves = self.routes.moves(shift, stations, rank, around=teammate(stalled))
        arrived = (moves == STAY) & (self.kitchen.faced(shift) == stations)
        return np.where(arrived & usable, INTERACT, moves)

    def _serves(self, shift: Shift, dishes: Bools) -> Bools:
        """Whose job it is to fetch a dish, given those that each cook might take."""
        seats = np.arange(2, dtype=np.int16)[:, None]
        if self.habit.server is not None:
            return (seats == self.habit.server) | ~teammate(np.any(dishes, axis=0))
        walks = self.errands.walk(shift, dishes & (shift.held == NOTHING))
        return walks + seats <= teammate(walks)


def random_cook(shift: Shift, wanted: Bools, rng: Generator) -> Ints:
    return rng.integers(len(ACTIONS), size=shift.cells.shape, dtype=np.int8)


class Orders:
    """A standing order is an errand for a cook, given out as one ordinary command a step."""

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
        stations = self.cook.errands.best(shift, self._choices(order, shift, chores)) * ~giver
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
