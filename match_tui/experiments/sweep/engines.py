"""Gets a sweep's tasks done, on this machine or on a Dask cluster, though workers may die."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from importlib import import_module
from itertools import count, islice, starmap
from threading import Lock
from typing import Any

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.folder import Failure, ShardId
from match_tui.experiments.workers import WorkerDied, in_workers

# An engine draws tasks as workers come free, and yields their results in any order. The result is
# None for a task that was lost with its worker, and the engine may stop after that.
Tasks = Iterator[tuple[ShardId, Callable[[], Any]]]
Results = Generator[tuple[ShardId, Any]]
Engine = Callable[[Tasks], Results]

CONNECT_SECONDS = 10
QUEUED = 2000  # tasks on the scheduler: enough for workers that join later
DIED = Failure("its worker died each time, from a crash or for lack of memory")

_ONE_THREAD = Lock()  # environments, and the global seeds that they use, aren't safe in threads


def perform[T](
    engine: Engine,
    shards: Iterable[ShardId],
    task: Callable[[ShardId], Callable[[], T]],
    deliver: Callable[[ShardId, T | Failure], None],
) -> None:
    """Do the task of each shard, and deliver its result. A cell stops at its first failure."""
    left, failed = dict.fromkeys(shards), set[str]()

    def finish(shard: ShardId, result: T | Failure) -> None:
        del left[shard]
        if shard.key not in failed:
            deliver(shard, result)
        if isinstance(result, Failure):
            failed.add(shard.key)

    def attempt(batch: list[ShardId]) -> list[ShardId]:
        """Returns the shards that were lost with a worker. The rest of their cells wait."""
        lost, suspects = [], set()
        tasks = ((s, task(s)) for s in batch if s.key not in failed and s.key not in suspects)
        with closing(engine(tasks)) as results:
            for shard, result in results:
                if result is None:
                    lost.append(shard)
                    suspects.add(shard.key)
                else:
                    finish(shard, result)
        return lost

    while batch := [shard for shard in left if shard.key not in failed]:
        # A shard is to blame only if it kills its worker while nothing else runs.
        for shard in attempt(batch):
            if shard.key not in failed and attempt([shard]):
                finish(shard, DIED)


def in_this_process(tasks: Tasks) -> Results:
    yield from starmap(_do, tasks)


def on_this_machine(tasks: Tasks, jobs: int) -> Results:
    """A dead worker takes joblib's pool with it, and so all the tasks in hand."""
    in_hand: dict[ShardId, None] = {}

    def hand_out(shard: ShardId, task: Callable[[], Any]) -> tuple[ShardId, Callable[[], Any]]:
        in_hand[shard] = None
        return shard, task

    try:
        for shard, result in in_workers(_do, starmap(hand_out, tasks), jobs, ordered=False):
            del in_hand[shard]
            yield shard, result
    except WorkerDied:
        yield from ((shard, None) for shard in list(in_hand))


def on_cluster(tasks: Tasks, address: str, tell: Callable[[str], None]) -> Results:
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


def _gather(dask: Any, client: Any, tasks: Tasks) -> Results:
    """Dask gives up on a task whose worker has died four times, even if it only waited there."""
    running = dask.as_completed(loop=client.loop)
    in_hand: dict[Any, ShardId] = {}
    priorities = count(0, -1)  # in any other order, a worker would build and practise a run again
    while True:
        for shard, task in islice(tasks, QUEUED - len(in_hand)):
            future = client.submit(_do, shard, task, pure=False, priority=next(priorities))
            in_hand[future] = shard
            running.add(future)
        if not in_hand:
            return
        shard = in_hand.pop(future := next(running))
        try:
            yield future.result()
        except dask.KilledWorker:
            yield shard, None


def _do[T](shard: ShardId, task: Callable[[], T]) -> tuple[ShardId, T | Failure]:
    with _ONE_THREAD:
        return shard, Failure.catching(task)
