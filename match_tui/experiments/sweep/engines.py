"""Gets a sweep's tasks done, on this machine or on a Dask cluster, though workers may die."""

import logging
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping
from contextlib import closing
from importlib import import_module
from itertools import count, islice, starmap
from threading import Lock
from typing import Any

from match_tui.core.errors import UserError
from match_tui.experiments.sweep.folder import Failure
from match_tui.experiments.workers import WorkerDied, in_workers

# An engine draws named tasks as workers come free, and yields each name with its result, in any
# order. The result is None for a task that was lost with its worker, and the engine may then stop.
Tasks = Iterator[tuple[Hashable, Callable[[], Any]]]
Results = Generator[tuple[Any, Any]]
Engine = Callable[[Tasks], Results]

CONNECT_SECONDS = 10
QUEUED = 2000  # tasks on the scheduler: enough for workers that join later
DIED = Failure("its worker died each time, from a crash or for lack of memory")

_ONE_THREAD = Lock()  # environments, and the global seeds that they use, aren't safe in threads


def perform[Name](
    engine: Engine,
    cells: Mapping[Name, str],
    task: Callable[[Name], Callable[[], Any]],
    deliver: Callable[[Name, Any], None],
) -> None:
    """Do each named task, and deliver its result or its `Failure`.

    `cells` has the key of each task's cell. A cell stops at its first failure.
    """
    left, failed = dict(cells), set[str]()

    def finish(name: Name, result: object) -> None:
        if left.pop(name) not in failed:
            deliver(name, result)
        if isinstance(result, Failure):
            failed.add(cells[name])

    def attempt(batch: list[Name]) -> list[Name]:
        """Returns the tasks that were lost with a worker. The rest of their cells wait."""
        lost, suspects = [], set()
        tasks = ((n, task(n)) for n in batch if cells[n] not in failed and cells[n] not in suspects)
        with closing(engine(tasks)) as results:
            for name, result in results:
                if result is None:
                    lost.append(name)
                    suspects.add(cells[name])
                else:
                    finish(name, result)
        return lost

    while batch := [name for name, key in left.items() if key not in failed]:
        # A task is to blame only if it kills its worker while nothing else runs.
        for name in attempt(batch):
            if cells[name] not in failed and attempt([name]):
                finish(name, DIED)


def on_this_machine(tasks: Tasks, jobs: int, pool: object = None) -> Results:
    """A dead worker takes the whole pool with it, and so all the tasks in hand."""
    in_hand: dict[Hashable, None] = {}

    def hand_out(name: Hashable, task: Callable[[], Any]) -> tuple[Hashable, Callable[[], Any]]:
        in_hand[name] = None
        return name, task

    try:
        for name, result in in_workers(_do, starmap(hand_out, tasks), jobs, False, pool):
            del in_hand[name]
            yield name, result
    except WorkerDied:
        yield from ((name, None) for name in in_hand)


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
    """Dask drops a task after four of its workers have died, even if it was only queued there."""
    running = dask.as_completed(loop=client.loop)
    in_hand: dict[Any, Hashable] = {}
    priorities = count(0, -1)  # in any other order, a worker would build and practise a run again
    while True:
        for name, task in islice(tasks, QUEUED - len(in_hand)):
            future = client.submit(_do, name, task, pure=False, priority=next(priorities))
            in_hand[future] = name
            running.add(future)
        if not in_hand:
            return
        name = in_hand.pop(future := next(running))
        try:
            yield future.result()
        except dask.KilledWorker:
            yield name, None


def _do[T](name: Hashable, task: Callable[[], T]) -> tuple[Hashable, T | Failure]:
    with _ONE_THREAD:
        return name, Failure.catching(task)
