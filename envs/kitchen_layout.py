"""Layouts of the kitchen: as users type them, and what each cook can reach in one."""

import ast
from collections.abc import Collection
from textwrap import dedent
from typing import Any

import numpy as np

from match_tui.core.arrays import Bools, Ints
from match_tui.core.errors import UserError
from match_tui.scenes import Place

FLOOR, POT, COUNTER, ONIONS, DISHES, HATCH = TILES = " PXODS"
STARTS = "12"
MAX_SIDE = 20
HEADINGS = (-1, 0), (1, 0), (0, 1), (0, -1)  # north, south, east and west, as (row, column)
NOWHERE = 0  # the station before a cook who faces the floor

# From Carroll et al., 2019 (github.com/HumanCompatibleAI/overcooked_ai, MIT licence).
LAYOUTS = {
    "cramped": "XXPXX\nO  2O\nX1  X\nXDXSX",
    "asymmetric": "XXXXXXXXX\nO XSXOX S\nX   P 1 X\nX2  P   X\nXXXDXDXXX",
    "ring": "XXXPX\nX 1 P\nD2X X\nO   X\nXOSXX",
    "forced": "XXXPX\nO X1P\nO2X X\nD X X\nXXXSX",
    "circuit": "XXXPPXXX\nX  2   X\nD XXXX S\nX  1   X\nXXXOOXXX",
}
# The benchmark's own names for them.
ALIASES = {
    "cramped_room": "cramped",
    "asymmetric_advantages": "asymmetric",
    "coordination_ring": "ring",
    "forced_coordination": "forced",
    "counter_circuit": "circuit",
    "counter_circuit_o_1order": "circuit",
}

# The keys of a `.layout` file that set the rules, each with the value that this kitchen plays by.
_RULES = {
    "start_all_orders": [{"ingredients": ["onion"] * 3}],
    "start_order_list": None,
    "start_bonus_orders": [],
    "num_items_for_soup": 3,
    "cook_time": 20,
    "recipe_times": [20],
    "delivery_reward": 20,
    "recipe_values": [20],
    "start_state": None,
    "random_terrain": False,
    "old_dynamics": True,
}
_NO_RULES = "grid", "layout_name", "rew_shaping_params", "order_bonus", "valid_grid"

_NAMES = {POT: "pot", ONIONS: "onions", DISHES: "dishes", HATCH: "serving hatch"}
_AS_TYPED = str.maketrans("pxods.\N{NO-BREAK SPACE}", "PXODS  ")


class Layout:
    """A playable kitchen, from a classic layout's name, rows of tiles or a `.layout` file's text.

    Cooks stand on numbered cells of floor, and face numbered stations: `NOWHERE`, the pots, the
    counters, and then the rest. Tiles that no cook can reach are not stations.
    """

    def __init__(self, text: str) -> None:
        marked = _read_rows(_grid_of(text))
        _check_tiles(marked)
        self.rows = tuple(row.translate(str.maketrans(STARTS, FLOOR * 2)) for row in marked)
        starts = [_find(marked, start)[0] for start in STARTS]
        walks = self._walks(starts)
        self.floor: list[Place] = sorted(walks[0] | walks[1])
        fronts = [{side for place in walk for side in beside(place)} for walk in walks]
        places = [at for tile in TILES[1:] for at in _find(self.rows, tile)]
        self.stations: list[Place] = [(-1, -1)]
        self.stations += [at for at in places if at in fronts[0] or at in fronts[1]]

        self.tiles = np.array([FLOOR, *map(self.tile, self.stations[1:])])
        self.pots = slice(1, 1 + np.count_nonzero(self.tiles == POT))
        self.starts: Ints = np.array([self.floor.index(start) for start in starts], np.int16)
        cells = {place: cell for cell, place in enumerate(self.floor)}
        stations = {place: station for station, place in enumerate(self.stations)}
        # Where a move ends and what it then faces, each [cells, headings].
        self.lands: Ints = np.array(
            [[cells.get(side, cells[place]) for side in beside(place)] for place in self.floor]
        )
        self.faces: Ints = np.array(
            [[stations.get(side, NOWHERE) for side in beside(place)] for place in self.floor],
            np.int16,
        )

        # [seats, stations]
        self.reaches: Bools = np.array([[at in front for at in self.stations] for front in fronts])
        self.shared_counters: Bools = self.reaches.all(axis=0) & (self.tiles == COUNTER)
        at_pot = self.reaches & (self.tiles == POT)
        fills = at_pot & self._supplied(ONIONS)
        empties = at_pot & self._supplied(DISHES) & self._supplied(HATCH)
        # Who can fill and empty each pot, of those that can make soup.
        self.fills: Bools = fills & empties.any(axis=0)
        self.empties: Bools = empties & fills.any(axis=0)
        self._check_soup_can_be_made()

    def tile(self, place: Place) -> str:
        return self.rows[place[0]][place[1]]

    def distances(self, start: Place, avoiding: Collection[Place] = ()) -> dict[Place, int]:
        """The steps from `start` to each place that a cook can walk to, the nearest first."""
        steps, queue = {start: 0}, [start]
        for place in queue:
            for side in self._floor_beside(place):
                if side not in steps and side not in avoiding:
                    steps[side] = steps[place] + 1
                    queue.append(side)
        return steps

    def _floor_beside(self, place: Place) -> list[Place]:
        return [side for side in beside(place) if self.tile(side) == FLOOR]

    def _walks(self, starts: list[Place]) -> list[set[Place]]:
        """Where each cook can stand. Two in a corridor with no junction never pass each other."""
        rooms = [set(self.distances(start)) for start in starts]
        exits = {place: len(self._floor_beside(place)) for place in rooms[0]}
        if rooms[0] != rooms[1] or max(exits.values()) > 2:
            return rooms
        ends = {place for place, count in exits.items() if count == 1}
        return [
            rooms[0] - (ends - set(self.distances(start, [other])))
            for start, other in (starts, starts[::-1])
        ]

    def _supplied(self, tile: str) -> Bools:
        """Which cooks reach such a tile, if need be through their teammate, [seats, 1]."""
        direct = (self.reaches & (self.tiles == tile)).any(axis=1, keepdims=True)
        return direct | (direct.any() & self.shared_counters.any())

    def _check_soup_can_be_made(self) -> None:
        no_soup = "no soup can be made in the layout"
        for tile, name in _NAMES.items():
            if tile not in self.tiles:
                where = _position(_find(self.rows, tile)[0])
                raise UserError(f"{no_soup}: no cook can reach the {name} at {where}")
        if not self.fills.any():
            raise UserError(
                f"{no_soup}: the cooks share no counter, and the pot at"
                f" {_position(self.stations[1])} needs one who reaches it and onions, and one who"
                " reaches it, dishes and a serving hatch"
            )


def beside(place: Place) -> list[Place]:
    """The four neighbours, in the order of `HEADINGS`."""
    return [(place[0] + down, place[1] + right) for down, right in HEADINGS]


def _grid_of(text: str) -> str:
    """The rows of tiles that a name or a file stands for."""
    if "{" not in text:
        return LAYOUTS.get(ALIASES.get(text, text), text)
    entries = _read_dictionary(text)
    if not isinstance(grid := entries.get("grid"), str):
        raise UserError('the layout file has no "grid" with its rows as text')
    grid = "\n".join(row.strip() for row in grid.splitlines())
    if "T" in grid.upper():
        raise UserError("the layout has tomatoes, and this kitchen makes only onion soup")
    if (cooks := sum(map(str.isdigit, grid))) != len(STARTS):
        raise UserError(f"this kitchen has 2 cooks, and the layout is for {cooks}")
    for key, value in entries.items():
        if key not in _NO_RULES and (key not in _RULES or value != _RULES[key]):
            raise UserError(
                f"the layout has other recipes, times or rules: it sets {key:.40}. "
                "In this kitchen, three onions cook for 20 steps and make a soup worth 20"
            )
    return grid


def _read_dictionary(text: str) -> dict[str, Any]:
    """A `.layout` file is a Python dictionary. It is parsed, and never run."""

    def value_of(node: ast.expr | None) -> Any:
        try:
            return ast.literal_eval(node or "None")
        except ValueError, TypeError:  # such as float("inf"), which matches no rule of ours
            return NotImplemented

    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UserError(f"the layout file isn't a valid Python dictionary: {error}") from None
    if not isinstance(tree, ast.Dict):
        raise UserError("the layout file must hold one Python dictionary, and nothing else")
    pairs = zip(tree.keys, tree.values, strict=True)
    return {str(value_of(key)).strip().lower(): value_of(value) for key, value in pairs}


def _read_rows(text: str) -> tuple[str, ...]:
    """Letter case, empty lines and blank space around rows don't matter. A dot is floor too."""
    lines = dedent("\n".join(line for line in text.splitlines() if line.strip())).splitlines()
    if not lines:
        raise UserError("the layout is empty")
    width = max(len(line.strip()) for line in lines)
    if max(len(lines), width) > MAX_SIDE:
        raise UserError(f"the layout is over the limit of {MAX_SIDE} rows and {MAX_SIDE} columns")
    # A space that gives a row its full width is floor, so a gap in the wall is reported as one.
    rows = (line if len(line) == width else line.strip() for line in lines)
    return tuple(row.translate(_AS_TYPED) for row in rows)


def _check_tiles(rows: tuple[str, ...]) -> None:
    for number, row in enumerate(rows):
        for column, tile in enumerate(row):
            if tile not in TILES + STARTS:
                raise UserError(
                    f"the layout has an unknown character {tile!r} at"
                    f" {_position((number, column))}; use X counter, P pot, O onions, D dishes,"
                    " S serving hatch, 1 and 2 starts, and a space or a dot for floor"
                )
        if len(row) != len(rows[0]):
            raise UserError(
                f"the layout is ragged: row {number + 1} has {len(row)} cells,"
                f" row 1 has {len(rows[0])}"
            )
    for place in _find(rows, FLOOR + STARTS):
        if place[0] in (0, len(rows) - 1) or place[1] in (0, len(rows[0]) - 1):
            raise UserError(f"the layout is open at {_position(place)}; an edge can't be floor")
    for tile, name in (_NAMES | {start: f"start for cook {start}" for start in STARTS}).items():
        found = _find(rows, tile)
        if not found:
            raise UserError(f"the layout has no {name}; mark a cell with {tile}")
        if tile in STARTS and found[1:]:
            raise UserError(f"the layout has a second {name} at {_position(found[1])}")


def _find(rows: tuple[str, ...], tiles: str) -> list[Place]:
    return [(n, m) for n, row in enumerate(rows) for m, tile in enumerate(row) if tile in tiles]


def _position(place: Place) -> str:
    return f"row {place[0] + 1}, column {place[1] + 1}"
