import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from match_tui.experiments.sweep.folder import SweepFolder
from match_tui.experiments.sweep.report import SweepReport
from match_tui.experiments.sweep.summary import load_summary
from tests.terminal import PATIENCE

TABLES = ("cells.csv", "differences.csv", "curves.csv", "runs.csv", "episodes.csv")
# For a `Terminal`. Figures and the list of installed packages take most of a small sweep's time.
QUICKLY = """
import importlib.metadata, sys
sys.modules["matplotlib"], importlib.metadata.packages_distributions = None, dict
"""


def report_of(path):
    plan = SweepFolder(path).read_plan()
    return SweepReport(plan, load_summary(SweepFolder(path), plan))


def tables(folder):
    return {name: (folder / name).read_text() for name in TABLES}


def shard_times(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("shards/*/[0-9]*.npz")}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def waiting_workers(folder):
    return [int(path.name.removeprefix("waiting-")) for path in folder.glob("waiting-*")]


@contextmanager
def dask(*arguments):
    """A process in a group of its own, all of which ends with the block."""
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    command = [sys.executable, "-m", "dask", *map(str, arguments), *loopback]
    with subprocess.Popen(command, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, 9)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_size)
    return {path.relative_to(folder): path.read_bytes() for path in files}
