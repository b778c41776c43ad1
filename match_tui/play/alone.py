"""What each agent would expect to score with no commands."""

import time
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from match_tui.records import Numbers
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.team import start_loop

EPISODES = 1000
GROWTH = 4  # of the batch, from round to round
LONGEST_STEP = 0.2  # seconds that the caller should have to wait for one step of a batch


class Alone(NamedTuple):
    scores: Numbers = ()  # one for each seat that isn't an adviser
    episodes: int = 0  # that they are the mean of; 0 if they are exact


def scores_alone(settings: Settings, scenario: Scenario) -> Numbers:
    """Exact if the world can solve it, else simulated."""
    *_, best = work_out_alone(settings, scenario)
    return best.scores


def work_out_alone(settings: Settings, scenario: Scenario) -> Iterator[Alone]:
    """The best figures so far, after each simulated step, so that the caller can do other things.

    The batches grow, so a slow world soon has a rough figure, and stops at that.
    """
    if scenario.alone is not None:
        yield Alone(tuple(settings.reward_scale * score for score in scenario.alone()))
        return
    best, total, players = Alone(), np.zeros(scenario.world.players), scenario.world.players
    for shard in count():
        size = min(GROWTH**shard, scenario.shard_size, EPISODES - best.episodes)
        loop, spent = start_loop(scenario, replace(settings, method="none"), size, shard), 0.0
        while not loop.done:
            start = time.perf_counter()
            loop.resolve(loop.propose())
            loop.prune()
            spent += time.perf_counter() - start
            yield best
        total += loop.scores[:players].sum(axis=1)
        episodes = best.episodes + size
        yield (best := Alone(tuple((total / episodes).tolist()), episodes))
        full = size == scenario.shard_size or episodes == EPISODES
        if full or GROWTH * spent > LONGEST_STEP * loop.time:
            return
