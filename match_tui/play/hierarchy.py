"""The command hierarchy: seats ranked by how much they are trusted, and how little they trust."""

from itertools import pairwise

import numpy as np

from match_tui.core.arrays import Bools, Floats
from match_tui.records import Hierarchy

# A new tier opens GAP below the top of the last. A hierarchy stands until it is wrong by SLACK, so
# that it doesn't flicker.
GAP, SLACK = 0.15, 0.15
SMOOTHING = 0.3  # trust can swing from 0 to 1 in a step, so standings move this share of the way


class Ranking:
    """The hierarchy of one episode, as it goes."""

    def __init__(self) -> None:
        self._standing: Floats | None = None
        self._hierarchy: Hierarchy = ()

    def update(self, trust: Floats, heard: Bools, settled: bool = False) -> Hierarchy:
        """Trust that an episode's return has `settled` is no swing, and isn't smoothed."""
        now = standings(trust, heard)
        before = now if self._standing is None or settled else self._standing
        self._standing = before + SMOOTHING * (now - before)
        self._hierarchy = rank(self._standing, self._hierarchy)
        return self._hierarchy


def standings(trust: Floats, heard: Bools) -> Floats:
    """From −1 to 1 for each seat. Both arrays are [listeners, speakers].

    Being trusted counts double, so that an agent can't rise by merely obeying nobody. Where
    commands pass one way only, the listener's view stands for the pair.
    """
    lean = np.where(heard, 2 * trust - 1, 0.0)
    lean = np.where(heard, lean, -lean.T)
    edge = (2 * lean - lean.T) / 3
    np.fill_diagonal(edge, 0)
    standing: Floats = edge.sum(axis=0) / max(len(trust) - 1, 1)
    return standing


def rank(standing: Floats, last: Hierarchy = ()) -> Hierarchy:
    if last and _still_holds(last, standing):
        return last
    tiers: list[list[int]] = []
    for seat in np.argsort(-standing, kind="stable").tolist():
        if not tiers or standing[tiers[-1][0]] - standing[seat] > GAP:
            tiers.append([])
        tiers[-1].append(seat)
    return tuple(tuple(sorted(tier)) for tier in tiers)


def _still_holds(hierarchy: Hierarchy, standing: Floats) -> bool:
    values = standing.tolist()
    tiers = [sorted(values[seat] for seat in tier) for tier in hierarchy]
    close = all(tier[-1] - tier[0] < GAP + SLACK for tier in tiers)
    ordered = all(
        sum(upper) / len(upper) - sum(lower) / len(lower) > GAP / 3 and lower[-1] - upper[0] < SLACK
        for upper, lower in pairwise(tiers)
    )
    return close and ordered
