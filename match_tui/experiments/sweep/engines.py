"""Where shards are played: by joblib on this machine, or on a Dask cluster.

An engine draws tasks as workers come free, and yields their outcomes in any order. The result is
None for a shard that was lost with a worker, and an engine may stop after that.
"""

import logging
from collections.abc import Callable, Generator, Iterator
from importlib import import_module
from itertools import count, islice
from typing import Any

from match_tui.core.errors import UserError
from match_tui.experiments.probe import KEEPS_STATE, warn_of_one_job
from match_tui.experiments.shards import ShardResult
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.plan import ShardId
from match_tui.experiments.sweep.task import Task, play
from match_tui.experiments.workers import WorkerDied, in_workers

Outcomes = Generator[tuple[ShardId, ShardResult | Failure | None], None, None]
Engine = Callable[[Iterator[Task]], Outcomes]

CONNECT_SECONDS = 10
QUEUED = 2000  # shards on the scheduler: enough for workers that join later


def on_this_machine(tasks: Iterator[Task], jobs: int) -> Outcomes:
    """A dead worker takes joblib's pool with it, and so all the shards in hand.

    Workers decline code that doesn't repeat. It is played here afterwards, in order.
    """
    in_hand: dict[ShardId, Task] = {}

    def hand_out(task: Task) -> tuple[Task, bool]:
        in_hand[task.id] = task
        return task, True

    try:
        for shard, result in in_workers(play, map(hand_out, tasks), jobs, ordered=False):
            if result:
                del in_hand[shard]
                yield shard, result
    except WorkerDied:
        yield from ((shard, None) for shard in list(in_hand))
        return
    if in_hand:
        warn_of_one_job(KEEPS_STATE)
    yield from map(play, in_hand.values())


def on_cluster(tasks: Iterator[Task], address: str, tell: Callable[[str], None]) -> Outcomes:
    try:
        dask = import_module("distributed")
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we report its errors
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except ModuleNotFoundError:
        raise UserError("--cluster needs Dask: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise UserError(f"can't reach a Dask scheduler at {address!r}: {error}") from None
    try:
        with client:
            if not client.nthreads():
                tell(f"Waiting for a worker to join {address}")
            yield from _gather(dask, client, tasks)
    except Exception as error:
        cause = Failure.of(error).cause
        raise UserError(f"the cluster failed; finished shards are kept. {cause}") from None


def _gather(dask: Any, client: Any, tasks: Iterator[Task]) -> Outcomes:
    """Dask gives up on a shard whose worker has died four times, even if it only waited there."""
    running = dask.as_completed(loop=client.loop)
    in_hand: dict[Any, ShardId] = {}
    priorities = count(0, -1)  # in any other order, a worker would build and practise a run again
    while True:
        for task in islice(tasks, QUEUED - len(in_hand)):
            future = client.submit(play, task, pure=False, priority=next(priorities))
            in_hand[future] = task.id
            running.add(future)
        if not in_hand:
            return
        shard = in_hand.pop(future := next(running))
        try:
            yield future.result()
        except dask.KilledWorker:
            yield shard, None
