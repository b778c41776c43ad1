"""What all benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    """`goal` is the ratio to reach, or the bound on `ours` where there is no peer."""

    what: str
    ours: float
    unit: str
    peer: str = ""
    theirs: float | None = None
    goal: str = ""


@dataclass(frozen=True)
class Usage:
    """One run of a command, start-up included."""

    output: str
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def match_tui(*arguments: str) -> Usage:
    command = [sys.executable, "-m", "match_tui", *arguments]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    wall = time.perf_counter() - start
    return Usage(output, usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss / 1024)


def rate(work: Callable[[], int], seconds: float = 1.0) -> float:
    """Units a CPU second, where each call of `work` returns the units that it did."""
    work()  # warm up
    done, start = 0, time.process_time()
    while (spent := time.process_time() - start) < seconds:
        done += work()
    return done / spent
