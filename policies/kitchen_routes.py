"""How two cooks walk to their stations without getting in each other's way."""

import numpy as np

from match_tui.core.arrays import Bools, Ints
from match_tui.envs.kitchen import STAY, Kitchen, Shift, collide
from match_tui.envs.kitchen_layout import NOWHERE

FAR = 4000  # more than any route costs
WRONG_WAY = 4  # what a step against a cook's habit costs it, where any other costs 1

MOVES = np.array([STAY, *range(STAY)], np.int8)  # of equally good ones, the first is made
_PAIRS = np.arange(len(MOVES) ** 2, dtype=np.int32).reshape(len(MOVES), len(MOVES), 1)


class Routes:
    """The cheapest routes of cooks who like `circling` the kitchen: 1 clockwise, −1 the other
    way, 0 neither."""

    def __init__(self, kitchen: Kitchen, circling: int = 0) -> None:
        layout = kitchen.layout
        self._faces, self._size = layout.faces, len(layout.floor)
        self._lands = np.ascontiguousarray(kitchen.lands.T[MOVES], np.int32)  # [moves, cells]
        y, x = (np.array(layout.floor) - np.mean(layout.floor, axis=0)).T
        with_habit = circling * (x * y[self._lands] - y * x[self._lands]).round(6)
        # What each move costs, and the move that undoes it, both [moves, cells].
        self._effort = np.where(with_habit < 0, WRONG_WAY, 1).astype(np.int16)
        self._effort_back = np.where(with_habit > 0, WRONG_WAY, 1).astype(np.int16)

        stations = np.arange(len(layout.stations))[:, None]
        # Where a cook can use each station, and the cost of walking there, [stations, cells].
        self.beside: Bools = (layout.faces == stations[..., None]).any(axis=2)
        self.beside[NOWHERE] = True
        before = stations * self._size + self._lands[:, None]
        self.costs: Ints = _cheapest(self.beside, before, self._effort_back[:, None])
        # The cost with a teammate who makes way (0) or stands still (1), as [manner, station,
        # own cell, teammate's cell]. A station's are found when a cook first heads for it.
        self._joint_costs = np.zeros((2, len(stations), self._size, self._size), np.int16)
        self._found = np.zeros(len(stations), bool)

    def cost_around(self, stations: Ints, cells: Ints, blocked: Ints) -> Ints:
        """What the walk costs if it must avoid the cell `blocked`; `FAR` if it can't."""
        self._find_routes(stations)
        return self._joint_costs[1, stations, cells, blocked]

    def moves(self, shift: Shift, stations: Ints, rank: Ints, around: Bools) -> Ints:
        """Each cook's move towards facing its station. All arrays are [seats, episodes].

        The cook of lower `rank`, or else the one with less far to go, takes its best route. The
        other makes the best of the moves that allow that. A cook that goes `around` its teammate
        does so wherever it can; otherwise it expects the teammate to make way.
        """
        cells = shift.cells
        lands = self._lands.take(cells, axis=1)  # [moves, seats, episodes]
        others, tables = lands[:, ::-1], stations.astype(np.int32)
        self._find_routes(stations)
        if np.count_nonzero(around):
            around = around & (self._joint_costs[1, stations, cells, cells[::-1]] < FAR)
            others = others + (cells[::-1] - others) * around
            tables += around * np.int32(len(self._found))
        at = ((tables * self._size + lands) * self._size)[:, None] + others
        costs = self._joint_costs.take(at)  # [own move, teammate's move, seats, episodes]

        facing = np.empty_like(lands)
        facing[0], facing[1:] = shift.facing, MOVES[1:, None, None]
        must_turn = (self._faces.take(lands * 4 + facing) != stations) & (stations != NOWHERE)
        costs += (self._effort.take(cells, axis=1) + must_turn)[:, None]

        # From here on, [first cook's move, second cook's move, episodes].
        barred = collide(cells, (lands[:, None, 0], lands[None, :, 1])) * np.int16(2 * FAR)
        first, second = costs[:, :, 0] + barred, costs[:, :, 1].swapaxes(0, 1) + barred
        turn = rank * np.int32(2 * FAR) + [first.min(axis=(0, 1)), second.min(axis=(0, 1))]
        leads = np.array([turn[0] <= turn[1], turn[1] < turn[0]])
        weights = (leads * np.int32(FAR) + 1) * _PAIRS.size
        best = (first * weights[0] + second * weights[1] + _PAIRS).min(axis=(0, 1))
        return MOVES.take(np.divmod(best % _PAIRS.size, len(MOVES)))

    def _find_routes(self, stations: Ints) -> None:
        for station in set(stations[~self._found.take(stations)].tolist()):
            self._find_joint_costs(station)

    def _find_joint_costs(self, station: int) -> None:
        own, other = np.ogrid[: self._size, : self._size]
        # Any move can be undone, so a pair may come from the cells that it may go to.
        was = self._lands[:, None, :, None], self._lands[None, :, None, :]
        before = np.where(
            collide((own, other), was), own * self._size + other, was[0] * self._size + was[1]
        )
        goals, effort = self.beside[station, own] & (own != other), self._effort_back[:, None, own]
        self._joint_costs[0, station] = _cheapest(goals, before, effort)
        self._joint_costs[1, station] = _cheapest(goals, before[:, :1], effort)
        self._found[station] = True


def _cheapest(goals: Bools, before: Ints, effort: Ints) -> Ints:
    """The cost from each node to the nearest goal, by Dial's algorithm.

    `before` [moves..., nodes...] numbers the node from which a move leads to each one, at the cost
    `effort`. SciPy's search would add a third to the time that the screen takes to open.
    """
    effort = np.broadcast_to(effort, before.shape).reshape(-1, goals.size)
    before = before.reshape(-1, goals.size)
    costs, cost = np.where(goals.ravel(), 0, FAR).astype(np.int16), 0
    while cost < FAR:
        nodes = np.flatnonzero(costs == cost)
        np.minimum.at(costs, before[:, nodes].ravel(), cost + effort[:, nodes].ravel())
        cost = int(costs.min(where=costs > cost, initial=FAR))
    return costs.reshape(goals.shape)
