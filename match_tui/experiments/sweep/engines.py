"""Where shards are played: by joblib on this machine, or on a Dask cluster.

An engine yields each task's outcome, in any order. It draws tasks as workers come free.
"""

import logging
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from itertools import islice
from typing import Any

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.failure import Failure
from match_tui.experiments.sweep.plan import ShardId
from match_tui.experiments.sweep.task import Outcome, Task, play
from match_tui.experiments.workers import WorkerDied, in_workers

Outcomes = Generator[Outcome, None, None]
Engine = Callable[[Iterator[Task]], Outcomes]
Attempts = Iterator[tuple[Task, Outcome | None]]  # None where the workers died

CONNECT_SECONDS = 10
QUEUED = 2000  # shards on the scheduler: enough for workers that join later
DIED = Failure("its worker died each time, from a crash or for lack of memory")


def on_this_machine(tasks: Iterator[Task], jobs: int) -> Outcomes:
    """A dead worker takes joblib's pool with it, so the shards in hand are tried again singly."""
    in_hand: dict[ShardId, Task] = {}

    def hand_out() -> Iterator[tuple[Task]]:
        for task in tasks:
            in_hand[task.id] = task
            yield (task,)

    while True:
        with suppress(WorkerDied):
            for shard, result in in_workers(play, hand_out(), jobs, ordered=False):
                del in_hand[shard]
                yield shard, result
            return
        fatal = set()
        for task in map(in_hand.pop, list(in_hand)):
            try:
                if task.id.key not in fatal:
                    yield from in_workers(play, [(task,)], jobs)
            except WorkerDied:
                fatal.add(task.id.key)
                yield task.id, DIED


def on_cluster(tasks: Iterator[Task], address: str, tell: Callable[[str], None]) -> Outcomes:
    try:
        dask = import_module("distributed")
    except ModuleNotFoundError:
        raise UserError("--cluster needs Dask: pip install 'dask[distributed]'") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its errors reach us anyway
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"can't reach a Dask scheduler at {address!r}: {error}") from None
    try:
        with client:
            if not client.nthreads():
                tell(f"Waiting for a worker to join {address}")
            yield from _with_retries(partial(_gather, dask, client), tasks)
    except Exception as error:
        cause = Failure.of(error).cause
        raise UserError(f"the cluster failed; finished shards are kept. {cause}") from None


def _with_retries(gather: Callable[[Iterator[Task]], Attempts], tasks: Iterator[Task]) -> Outcomes:
    """Dask gives up on a shard whose worker has died four times, even if it only waited there.

    So such a cell is put aside, and tried again with the cluster to itself.
    """
    aside: dict[str, list[Task]] = {}

    def hand_out() -> Iterator[Task]:
        for task in tasks:
            if task.id.key in aside:
                aside[task.id.key].append(task)
            else:
                yield task

    for task, outcome in gather(hand_out()):
        if outcome:
            yield outcome
        else:
            aside.setdefault(task.id.key, []).append(task)
    for suspects in aside.values():
        for task, outcome in gather(iter(suspects)):
            yield outcome or (task.id, DIED)
            if not outcome:
                break


def _gather(dask: Any, client: Any, tasks: Iterator[Task]) -> Attempts:
    running = dask.as_completed(loop=client.loop)
    in_hand: dict[Any, Task] = {}

    def top_up() -> None:
        for task in islice(tasks, QUEUED - len(in_hand)):
            future = client.submit(play, task, pure=False)
            in_hand[future] = task
            running.add(future)

    try:
        top_up()
        for future in running:
            try:
                outcome = future.result()
            except dask.KilledWorker:
                outcome = None
            yield in_hand.pop(future), outcome
            top_up()
    finally:
        for future in in_hand:
            future.release()
