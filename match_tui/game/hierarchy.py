"""The command hierarchy: seats ranked by how much more they are trusted than they trust."""

from itertools import pairwise

import numpy as np

from match_tui.core.arrays import Bools, Floats
from match_tui.records import Hierarchy

# A gap in standing opens a new tier at GAP. The last hierarchy stands until it is wrong by SLACK,
# so that it doesn't flicker.
GAP, SLACK = 0.15, 0.1


def standings(trust: Floats, heard: Bools) -> Floats:
    """From −1 to 1 for each seat. Both arrays are [listeners, speakers].

    Where commands pass one way only, the listener's view stands for the pair.
    """
    lean = np.where(heard, trust - 0.5, 0.0)
    edge = (lean - lean.T) * np.where(heard & heard.T, 1, 2)
    standing: Floats = edge.sum(axis=0) / max(len(trust) - 1, 1)
    return standing


def rank(standing: Floats, last: Hierarchy = ()) -> Hierarchy:
    if last and _still_holds(last, standing):
        return last
    order = np.argsort(-standing, kind="stable")
    cuts = np.flatnonzero(-np.diff(standing[order]) > GAP) + 1
    return tuple(tuple(sorted(tier.tolist())) for tier in np.split(order, cuts))


def _still_holds(hierarchy: Hierarchy, standing: Floats) -> bool:
    tiers = [sorted(standing[list(tier)]) for tier in hierarchy]
    apart = all(upper[0] - lower[-1] > GAP - SLACK for upper, lower in pairwise(tiers))
    close = all(high - low < GAP + SLACK for tier in tiers for low, high in pairwise(tier))
    return apart and close
