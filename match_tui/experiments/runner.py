"""Plays many trials of several settings, on one core or more."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import starmap

import numpy as np

from match_tui.core.errors import UserError
from match_tui.experiments.results import Results, ScoreTotals
from match_tui.experiments.shards import (
    KEEPS_STATE,
    Shard,
    ShardResult,
    pack,
    probe_packed,
    run_packed,
    run_shard,
    shard_sizes,
    warn_of_one_job,
)
from match_tui.experiments.workers import WorkerDied, count_workers, in_workers
from match_tui.scenarios import is_built_in
from match_tui.scenarios.base import MAX_SHOTS, Scenario, Settings
from match_tui.scenarios.fingerprint import differing_part, probe
from match_tui.scenarios.team import make_minds

MAX_EPISODES = 1_000_000_000

Run = tuple[Settings, Scenario]


def check_trials(episodes: int, shots: int) -> None:
    for name, count, most in ("episodes", episodes, MAX_EPISODES), ("shots", shots, MAX_SHOTS):
        if not (isinstance(count, int | np.integer) and 1 <= count <= most):
            raise UserError(f"{name} must be from 1 to {most:,}, and an integer, not {count!r}")


def run_trials(
    runs: Sequence[Settings],
    episodes: int,
    shots: int = 1,
    jobs: int = 1,
    progress: Callable[[int], None] = lambda trials: None,
    scenario: Scenario | None = None,
    keep_scores: bool = True,
) -> Results:
    """A result for each of `runs`. Each builds its own scenario, unless `scenario` is given.

    `progress` is called with the number of trials in each finished shard.
    """
    check_trials(episodes, shots)
    built = [(settings, scenario or settings.build()) for settings in runs]
    for settings, its_scenario in built:
        make_minds(its_scenario, settings)  # so that a bad method is refused before any work
    foreign = scenario is not None and (bool(scenario.methods) or not is_built_in(runs[0]))
    finished = _play(built, episodes, shots, count_workers(jobs), foreign)
    results = Results()
    for settings in runs:
        totals = ScoreTotals(keep=episodes * keep_scores)
        while (before := totals.count) < episodes:
            totals.add(next(finished))
            progress(totals.count - before)
        results.append(totals.result(settings.method))
    next(finished, None)  # workers are kept only if their generator is run to its end
    return results


def _play(
    runs: Sequence[Run], episodes: int, shots: int, jobs: int, foreign: bool
) -> Iterator[ShardResult]:
    """Each run's shards, in order. A user's code gets new workers, since it may have changed."""
    shards = (
        (number, index, trials, shots)
        for number, (_, scenario) in enumerate(runs)
        for index, trials in enumerate(shard_sizes(scenario.shard_size, episodes))
    )
    pool = os.urandom(8) if foreign else None
    several = len(runs) > 1 or episodes > runs[0][1].shard_size
    if jobs > 1 and several and (packed := _pack(runs, jobs, pool)):
        return in_workers(run_packed, ((packed[n], *rest) for n, *rest in shards), jobs, pool=pool)
    return (run_shard(Shard(runs[n][0], *rest), runs[n][1]) for n, *rest in shards)


def _pack(runs: Sequence[Run], jobs: int, pool: bytes | None) -> list[bytes]:
    """The runs as workers take them, or nothing if workers would change a result."""
    try:
        packed = [pack(*run) for run in runs]
        probes = list(in_workers(probe_packed, zip(packed), jobs, pool=pool)) if pool else []
        if not all(probes):
            cause = KEEPS_STATE
        elif any(map(differing_part, probes, starmap(probe, runs))):
            cause = "it plays differently in a worker, so it may have changed since its import"
        else:
            return packed
    except WorkerDied:
        raise
    except Exception as error:  # an error of the code's own comes again, with one job
        cause = str(error).partition("\n")[0]
    warn_of_one_job(cause)
    return []
