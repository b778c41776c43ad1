"""Many episodes side by side, and the tricks that make that cheap."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from match_tui.core.arrays import Bools, Floats, Ints, put, take
from match_tui.core.mind import Beliefs
from match_tui.core.world import Mail

# Dropping finished episodes copies every array, so wait until this share of them has gathered.
PRUNE_SHARE = 1 / 24


@dataclass(slots=True)
class Batch:
    """All that changes, for the episodes that are still in the loop."""

    episodes: Ints  # which ones they are
    state: Any
    playing: Bools  # [seats, episodes]
    score: Floats  # [seats, episodes]
    beliefs: list[Beliefs]
    memories: list[Any]
    in_transit: Mail | None = None

    def pruned(self, out_of_time: bool, scores: Floats, beliefs: list[Beliefs]) -> Batch:
        """Without its finished episodes, whose results go into `scores` and `beliefs`."""
        running: Any = self.playing.any(axis=0) & (not out_of_time)
        if np.count_nonzero(running) > (1 - PRUNE_SHARE) * len(running):
            return self
        results: list[Any] = [self.episodes, self.score, self.beliefs]
        episodes, *finished = take(results, np.flatnonzero(~running))
        put([scores, beliefs], episodes, finished)
        return take(self, np.flatnonzero(running)) if running.any() else self


def keep_freed_memory() -> None:
    """After freeing one large block, glibc stops returning each step's arrays to the kernel."""
    np.empty(30_000_000, np.uint8)
