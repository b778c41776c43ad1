"""How this machine's cores are used: by worker processes, and never by threads of BLAS."""

import atexit
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, as_completed
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from typing import Any

from threadpoolctl import ThreadpoolController

from match_tui.core.errors import UserError

MAX_JOBS = 1024
IDLE_SECONDS = 300  # after which a worker ends
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMBA")}
ONE_THREAD["VECLIB_MAXIMUM_THREADS"] = "1"

_executors: dict[tuple[int, object], Any] = {}  # the latest call's, by its `jobs` and `pool`
atexit.register(_executors.clear)  # later in Python's shutdown, loky would print an error
_thread_pools = cache(ThreadpoolController)  # finding the loaded libraries takes milliseconds


class WorkerDied(UserError):
    pass


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Our matrices are small. On a busy machine, threads make a step several times slower."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


def count_workers(jobs: int) -> int:
    if jobs == -1:
        from loky import cpu_count

        return int(cpu_count())
    if jobs not in range(1, MAX_JOBS + 1):
        raise UserError(f"jobs must be from 1 to {MAX_JOBS:,}, or -1 for all cores, not {jobs!r}")
    return int(jobs)


def in_workers[T](
    function: Callable[..., T],
    tasks: Iterable[tuple[Any, ...]],
    jobs: int,
    ordered: bool = True,
    pool: object = None,
) -> Iterator[T]:
    """`function(*task)` for each task, `jobs` at a time, and never in this process.

    Tasks are taken as workers become free. The previous call's workers are reused, with the
    modules that they have imported, unless `jobs` or `pool` differs from that call's.
    """
    executor, tasks, queue = _executor(jobs, pool), iter(tasks), list[Future[T]]()
    room = jobs * (8 if ordered else 2)  # in order, quick tasks must wait behind a slow one
    try:
        while True:
            queue += (executor.submit(function, *task) for task in islice(tasks, room - len(queue)))
            if not queue:
                return
            queue.remove(finished := queue[0] if ordered else next(as_completed(queue)))
            yield finished.result()
    except BaseException as error:
        _executors.pop((jobs, pool), executor).shutdown(kill_workers=True)
        if isinstance(error, BrokenExecutor):
            raise WorkerDied("a worker died, from a crash or for lack of memory") from None
        raise


def _executor(jobs: int, pool: object) -> Any:
    """Unlike `multiprocessing`, loky starts workers without running the user's script again."""
    from loky import ProcessPoolExecutor

    if (jobs, pool) not in _executors:
        while _executors:
            _executors.popitem()[1].shutdown()
        _executors[jobs, pool] = ProcessPoolExecutor(
            jobs, timeout=IDLE_SECONDS, initializer=_serve, initargs=(os.getpid(),), env=ONE_THREAD
        )
        with _ignoring_ctrl_c():
            _executors[jobs, pool].submit(int)  # the first task starts the workers
    return _executors[jobs, pool]


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Workers that start in this block ignore Ctrl-C from the first, even while they import."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            restore.callback(signal.signal, signal.SIGINT, handler)
        yield


def _serve(parent: int) -> None:
    """Make a worker ignore Ctrl-C, and end when its parent does, even after `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
