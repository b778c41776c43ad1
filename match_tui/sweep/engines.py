"""Where shards are played: by joblib on this machine, or on a Dask cluster.

An engine yields each task's outcome, in any order. It draws tasks as workers come free.
"""

import logging
from collections.abc import Callable, Generator, Iterator
from concurrent.futures.process import BrokenProcessPool
from itertools import islice
from typing import Any

from match_tui.core.errors import UserError
from match_tui.experiments.workers import in_workers
from match_tui.sweep.failure import Failure
from match_tui.sweep.study import Slot
from match_tui.sweep.task import Outcome, Task, play

Outcomes = Generator[Outcome, None, None]
Engine = Callable[[Iterator[Task]], Outcomes]

CONNECT_SECONDS = 10
QUEUED = 2000  # shards on the scheduler: enough for workers that join later
DIED = Failure("its worker died each time, from a crash or for lack of memory")


def on_this_machine(tasks: Iterator[Task], jobs: int | None = None) -> Outcomes:
    """A dead worker takes joblib's pool with it, so the shards in hand are tried again singly."""
    from joblib import cpu_count

    jobs = jobs or cpu_count()
    in_hand: dict[Slot, Task] = {}

    def hand_out() -> Iterator[tuple[Task]]:
        for task in tasks:
            in_hand[task.slot] = task
            yield (task,)

    while True:
        try:
            for slot, result in in_workers(play, hand_out(), jobs, ordered=False):
                del in_hand[slot]
                yield slot, result
            return
        except BrokenProcessPool:
            fatal = set()
            for slot in list(in_hand):
                task = in_hand.pop(slot)
                try:
                    if slot.key not in fatal:
                        yield from in_workers(play, [(task,)], jobs)
                except BrokenProcessPool:
                    fatal.add(slot.key)
                    yield slot, DIED


def on_cluster(tasks: Iterator[Task], address: str, tell: Callable[[str], None]) -> Outcomes:
    dask = _import_dask()
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # its errors reach us anyway
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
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
    """The scheduler itself gives a dead worker's shard to another, up to three times."""
    running = dask.as_completed(loop=client.loop)
    slots: dict[str, Slot] = {}

    def top_up() -> None:
        for task in islice(tasks, QUEUED - len(slots)):
            future = client.submit(play, task, pure=False)
            slots[future.key] = task.slot
            running.add(future)

    top_up()
    for future in running:
        slot = slots.pop(future.key)
        try:
            outcome = future.result()
        except dask.KilledWorker:
            outcome = slot, DIED
        yield outcome
        top_up()


def _import_dask() -> Any:
    try:
        import distributed
    except ModuleNotFoundError:
        raise UserError("--cluster needs Dask: pip install 'match-tui[cluster]'") from None
    return distributed
