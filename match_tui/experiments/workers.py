"""How this machine's cores are used: by worker processes, and never by threads of BLAS."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from match_tui.core.errors import UserError

MAX_JOBS = 1024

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
        from joblib import cpu_count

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
    modules that they have imported, unless `pool` differs from that call's.
    """
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, delayed, parallel_config

    # After Ctrl-C or an error, joblib would advise the user to ask for fewer tasks.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=_serve, initargs=(os.getpid(), pool)
    ):
        parallel = Parallel(
            max(jobs, 2),  # joblib would run a single job in this process
            pre_dispatch=1 if jobs == 1 else 2 * jobs,
            batch_size=1,
            return_as="generator" if ordered else "generator_unordered",
        )
    try:
        with _ignoring_ctrl_c():
            results = parallel(delayed(function)(*task) for task in tasks)
        yield from results
    except BrokenExecutor:
        raise WorkerDied("a worker died, from a crash or for lack of memory") from None


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Workers that start in this block ignore Ctrl-C from the first, even while they import."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            restore.callback(signal.signal, signal.SIGINT, handler)
        yield


def _serve(parent: int, pool: object) -> None:
    """Make a worker ignore Ctrl-C, and end when its parent does, even after `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
