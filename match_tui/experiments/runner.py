"""Plays many trials of several settings, on one core or more."""

from collections.abc import Callable, Sequence
from itertools import starmap

from match_tui.core.errors import UserError
from match_tui.experiments.results import Result, Tally
from match_tui.experiments.shards import run_shard, split
from match_tui.experiments.workers import in_workers
from match_tui.scenarios.base import MAX_SHOTS, Scenario, Settings
from match_tui.scenarios.team import make_minds

MAX_EPISODES = 1_000_000_000


def check_trials(episodes: int, shots: int) -> None:
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes}")
    if not 1 <= shots <= MAX_SHOTS:
        raise UserError(f"shots must be from 1 to {MAX_SHOTS:,}, not {shots}")


def run_trials(
    runs: Sequence[Settings],
    episodes: int,
    shots: int = 1,
    jobs: int = 1,
    progress: Callable[[int], None] = lambda trials: None,
    scenario: Scenario | None = None,
) -> list[Result]:
    """A result for each of `runs`, which build their own scenarios unless one is given.

    `progress` is told of each batch of finished trials.
    """
    check_trials(episodes, shots)
    scenarios = [scenario or settings.build() for settings in runs]
    for settings, built in zip(runs, scenarios, strict=True):
        make_minds(built, settings)  # so that a bad method is refused before any work

    tasks = (
        (shard, built)
        for settings, built in zip(runs, scenarios, strict=True)
        for shard in split(settings, built.shard_size, episodes, shots)
    )
    one_shard = len(runs) == 1 and episodes <= scenarios[0].shard_size
    here = jobs == 1 or one_shard
    finished = starmap(run_shard, tasks) if here else in_workers(run_shard, tasks, jobs)
    results = []
    for settings in runs:
        tally = Tally()
        while tally.count < episodes:
            shard = next(finished)
            tally.add(shard)
            progress(shard.scores.shape[-1])
            del shard  # before the next one is made
        results.append(tally.result(settings.method))
    next(finished, None)  # joblib warns of a generator that wasn't run to its end
    return results
