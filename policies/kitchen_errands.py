"""What is to be done in a kitchen: where each item can be had, and where it is needed.

Masks of stations are [stations, seats, episodes]. Some have an axis in front for the three items.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from match_tui.core.arrays import Array, Bools, Ints
from match_tui.envs.kitchen import DISH, FULL, NOTHING, ONION, READY, SOUP, Shift
from match_tui.envs.kitchen_layout import COUNTER, DISHES, HATCH, ONIONS, Layout
from match_tui.policies.kitchen_routes import FAR, Routes

SAVING = 4  # steps that a pass over a counter must save, since it takes both cooks' time
FULLER_POT = 3  # steps that a cook walks further for each onion that a pot already has

_ITEMS = np.array([ONION, DISH, SOUP], np.int8)[:, None, None, None]
_ONIONS, _DISHES, _SOUPS = range(3)


@dataclass(slots=True)
class Supply:
    sources: Bools  # where a cook can take the item
    wanted: Bools  # [seats, episodes]: more are needed than are on their way


@dataclass(slots=True)
class Chores:
    onions: Supply
    dishes: Supply
    soups: Supply
    destinations: Bools  # where the item that a cook holds is needed
    spare: Bools  # free counters, and if possible those that aren't used for passing
    clutter: Bools  # unneeded items on the counters for passing, once none of those is free


@dataclass(slots=True)
class _Shortcuts:
    counters: Bools  # [stations]: those that shorten the way from the onions to a pot
    onion_side: Bools  # [cells]: from where a pass saves steps
    pot_side: Bools  # [cells]: from where a cook would take the onion on the side of the pots


class Errands:
    """A cook hands over a counter whatever its teammate needs and can't reach. One who `passes`
    also hands over onions wherever that saves the walk round."""

    def __init__(self, layout: Layout, routes: Routes, passes: bool) -> None:
        self.routes, self.pots = routes, layout.pots
        reaches, tiles = layout.reaches.T[..., None], layout.tiles[:, None, None]
        self.counters: Bools = reaches & (tiles == COUNTER)
        self.shared: Bools = layout.shared_counters[:, None, None]
        self.fills: Bools = layout.fills.T[..., None]
        self.empties: Bools = layout.empties.T[..., None]
        self._hatches = tiles == HATCH
        self._piles = reaches & ((tiles == ONIONS) * ONION + (tiles == DISHES) * DISH == _ITEMS)
        self._uses = np.array([self.fills, self.empties, reaches & self._hatches])
        self._teammates_uses = teammate(self._uses) & ~self._uses
        self._shares_uses = _any(self._uses & teammate(self._uses))

        # Who hands over each item, since its teammate needs it and has no other way to get it.
        self._supplies = self.shared.any() & _any(self._teammates_uses)
        self._supplies &= ~teammate(_any(self._piles))
        self._supplies[_SOUPS] &= ~_any(self._uses)[_SOUPS]
        self._handovers = self.shared & self._supplies

        self._shortcuts = _find_shortcuts(layout, routes) if passes else None
        if self._shortcuts:
            self._handovers[_ONIONS] |= self._shortcuts.counters[:, None, None]

        # The one cell from which a station can be used, or −1.
        only_cell = np.where(routes.beside.sum(axis=1) == 1, routes.beside.argmax(axis=1), -1)
        self._only_cell = only_cell.astype(np.int16)[:, None, None]
        self._last: tuple[list[bytes], Chores] | None = None

    def chores(self, shift: Shift, absent: Bools) -> Chores:
        """Nobody counts on a cook who is `absent` [seats, episodes], or on the place it blocks.

        The last result is kept, since in one episode most steps leave the chores as they were.
        """
        contents = np.minimum(shift.contents, FULL)[:, None]  # without the pots' timers
        facts = contents, shift.held, absent, shift.cells * absent, self._passes(shift, absent)
        key, last = [array.tobytes() for array in facts], self._last
        if last is None or last[0] != key:
            last = self._last = key, self._chores(*facts)
        return last[1]

    def _chores(
        self, contents: Ints, held: Ints, absent: Bools, cells: Ints, passes: Bools
    ) -> Chores:
        needs = self._needs(contents)
        supplies, uses = self._supplies | passes, self._uses & ~passes
        handovers = self._handovers & supplies
        laid = self.counters & (contents == _ITEMS)
        sources = (self._piles & ~teammate(supplies)) | (laid & ~handovers)
        if absent.any():
            clear = ~teammate(absent & (cells == self._only_cell))
            uses, sources = _first([uses & clear, uses]), _first([sources & clear, sources])

        holds, free = held == _ITEMS, self.counters & (contents == NOTHING)
        coming = teammate(holds & ~absent)
        teammates_need = _count(needs * (self._teammates_uses | (self._uses & passes)))
        to_pass = handovers & free & (teammates_need > coming + _count(laid & handovers))
        # Soup goes first, or onions would keep a single counter taken for good.
        to_pass[:_SOUPS] &= ~teammate(supplies & (holds | _any(sources)))[_SOUPS]
        wanted = (_count(needs * uses) > (coming & self._shares_uses)) | _any(to_pass)

        passing = handovers.any(axis=0)
        clutter = (laid & passing & (_count(needs) == 0)).any(axis=0)
        onions, dishes, soups = map(Supply, sources, wanted[:, 0])
        return Chores(
            onions,
            dishes,
            soups,
            destinations=(holds & (to_pass | (uses & (needs > 0)))).any(axis=0),
            spare=_first([free & ~passing & ~teammate(passing), free]),
            clutter=clutter & ~_any(free & passing),
        )

    def best(self, shift: Shift, choices: Iterable[Bools]) -> Ints:
        """Each cook's best station among the first of `choices` that has any, or `NOWHERE`."""
        chosen, costs = _first(choices), self.routes.costs.take(shift.cells, axis=1)
        pots = shift.contents[self.pots, None]
        costs[self.pots] += np.where(pots < FULL, (FULL - pots) * FULLER_POT, READY - pots)
        stations = np.arange(len(costs), dtype=np.int16)[:, None, None]
        costs += ~chosen * np.int16(FAR)
        return ((chosen & (costs == costs.min(axis=0))) * stations).max(axis=0)

    def walk(self, shift: Shift, stations: Bools) -> Ints:
        """What the walk to the nearest of these stations costs each cook."""
        costs = self.routes.costs.take(shift.cells, axis=1)
        return (costs + ~stations * np.int16(FAR)).min(axis=0)

    def _needs(self, contents: Ints) -> Ints:
        """How many of each item each station could take, [items, stations, 1, episodes]."""
        pots, needs = contents[self.pots], np.zeros((len(_ITEMS), *contents.shape), np.int8)
        needs[_ONIONS, self.pots], needs[_DISHES, self.pots] = FULL - pots, pots == FULL
        needs[_SOUPS] = self._hatches * np.int8(2)  # one from each cook
        return needs

    def _passes(self, shift: Shift, absent: Bools) -> Bools:
        """Who, by habit, leaves the pots to its teammate now, [items, 1, seats, episodes or 1]."""
        if not self._shortcuts:
            return np.zeros_like(self._supplies)
        receives = self._shortcuts.pot_side.take(shift.cells) & ~absent
        gives = self._shortcuts.onion_side.take(shift.cells) & (shift.held <= ONION)
        return gives & teammate(receives) & (_ITEMS == ONION)


def _find_shortcuts(layout: Layout, routes: Routes) -> _Shortcuts | None:
    if not layout.fills.all(axis=0).any():
        return None
    to_pots = routes.costs[layout.pots].min(axis=0)
    onwards = np.where(routes.beside, to_pots, FAR)  # from each side of each station
    saves = routes.costs + onwards.min(axis=1, keepdims=True) + SAVING <= to_pots
    at_onions = routes.beside[layout.tiles == ONIONS].any(axis=0)
    counters = layout.shared_counters & saves[:, np.where(at_onions, to_pots, FAR).argmin()]
    if not counters.any():
        return None
    pot_side = np.ones(len(layout.floor), bool)
    for counter in np.flatnonzero(counters):
        steps = layout.distances(layout.floor[onwards[counter].argmin()])
        pot_side &= [steps.get(place, FAR) for place in layout.floor] <= routes.costs[counter]
    return _Shortcuts(counters, saves[counters].any(axis=0), pot_side)


def teammate(of_cooks: Array) -> Array:
    """The same with the seats swapped."""
    return of_cooks[..., ::-1, :]


def _first(choices: Iterable[Bools]) -> Bools:
    """For each cook, the first of these masks that holds any station."""
    masks = iter(choices)
    chosen = next(masks)
    while np.count_nonzero(lacking := ~_any(chosen)):
        if (mask := next(filter(np.count_nonzero, masks), None)) is None:
            break
        chosen = chosen | (mask & lacking)
    return chosen


def _any(stations: Bools) -> Bools:
    found: Bools = np.logical_or.reduce(stations, axis=-3, keepdims=True)  # quicker than `any`
    return found


def _count(numbers: Array) -> Ints:
    return numbers.sum(axis=-3, keepdims=True, dtype=np.int16)
