"""What each agent would expect to score with no commands."""

import time
from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from msgspec.structs import replace

from match_tui.core.arrays import Floats
from match_tui.core.loop import Loop
from match_tui.play.snapshot import Alone
from match_tui.records import Numbers
from match_tui.scenarios.base import Scenario, Settings
from match_tui.scenarios.team import start_loop

EPISODES = 1000
GROWTH = 4  # of the batch, from round to round
LONGEST_STEP = 0.2  # seconds that the caller should have to wait for one step of a batch


def scores_alone(settings: Settings, scenario: Scenario) -> Numbers:
    """Each player's expected score: exact if the world can solve it, and otherwise simulated."""
    *_, best = work_out_alone(settings, scenario)
    return best.scores


def work_out_alone(settings: Settings, scenario: Scenario) -> Iterator[Alone]:
    """Yield the best estimate so far after each simulated step."""
    if scenario.alone is not None:
        yield Alone(tuple(settings.reward_scale * score for score in scenario.alone()))
        return
    best = Alone()
    for scores in simulate(settings, scenario):
        if scores is not None:
            means = scores[: scenario.world.players].mean(axis=1)
            best = Alone(tuple(means.tolist()), scores.shape[1])
        yield best


def simulate(
    settings: Settings,
    scenario: Scenario,
    prepare: Callable[[Loop, int], None] = lambda loop, first: None,
    least: int = 1,
) -> Iterator[Floats | None]:
    """Play episodes with no commands. `prepare` may change each loop, given its first episode.

    Yields None after each step, so that the caller can do other things, and all scores so far,
    [seats, episodes], after each batch. The batches grow, so a slow world soon has a rough figure,
    and stops at that once it has `least` episodes.
    """
    scores: Floats = np.empty((scenario.world.seats, 0))
    for shard in count():
        size = min(least * GROWTH**shard, scenario.shard_size, EPISODES - scores.shape[1])
        loop, spent = start_loop(scenario, replace(settings, method="none"), size, shard), 0.0
        prepare(loop, scores.shape[1])
        while not loop.done:
            start = time.perf_counter()
            loop.resolve(loop.propose())
            loop.prune()
            spent += time.perf_counter() - start
            yield None
        yield (scores := np.hstack([scores, loop.scores]))
        full = size == scenario.shard_size or scores.shape[1] == EPISODES
        if scores.shape[1] >= least and (full or GROWTH * spent > LONGEST_STEP * loop.time):
            return
