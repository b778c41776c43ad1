"""Worker processes on this machine, through joblib."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


def in_workers(
    function: Callable[..., T], tasks: Iterable[tuple[Any, ...]], jobs: int, ordered: bool = True
) -> Iterator[T]:
    """`function(*task)` for each task, `jobs` at a time, and never in this process.

    Tasks are drawn as workers come free. A worker's death raises `BrokenProcessPool`.
    """
    from joblib import Parallel, delayed, parallel_config

    # After Ctrl-C or an error, joblib would advise the user to ask for fewer tasks.
    warnings.filterwarnings("ignore", ".*adjusting the input task iterator")
    with parallel_config(
        "loky", inner_max_num_threads=1, initializer=_serve, initargs=(os.getpid(),)
    ):
        parallel = Parallel(
            max(jobs, 2),  # joblib would run a single job in this process
            pre_dispatch=1 if jobs == 1 else 2 * jobs,
            batch_size=1,
            return_as="generator" if ordered else "generator_unordered",
        )
    with _ignoring_ctrl_c():
        results: Iterator[T] = parallel(delayed(function)(*task) for task in tasks)
    return results


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """Workers that start meanwhile inherit this, so it holds while they are still importing."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            restore.callback(signal.signal, signal.SIGINT, handler)
        yield


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and don't outlive it, even after `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
