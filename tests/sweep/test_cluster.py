import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pandas as pd

from match_tui.experiments.sweep import engines
from match_tui.experiments.sweep.folder import ShardId, SweepFolder
from tests.sweep.support import dask, tables, wait_until, waiting_workers
from tests.terminal import PATIENCE

SMALL = 'scenario = "generic"\nepisodes = 1\n[grid]\nseed = [0]'


def address_in(file):
    with suppress(OSError, ValueError):
        return json.loads(file.read_text())["address"]


def test_dask_gives_the_same_numbers_though_a_worker_is_killed(sweep, toy, tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "CONNECT_SECONDS", PATIENCE)
    text = (
        f'scenario = "{toy}:Toy"\nepisodes = 5\nshots = 2\n[grid]\n'
        'args.fault = ["none", "wait"]\nmethod = ["none", "thompson"]\nseed = [0, 1]'
    )
    assert sweep(text, out="local").status == 0
    gate, contact = tmp_path / "gate", tmp_path / "scheduler.json"
    gate.touch()
    with ExitStack() as stack:
        stack.enter_context(dask("scheduler", "--port", 0, "--scheduler-file", contact))
        address = wait_until(lambda: address_in(contact))
        worker = "worker", address, "--no-nanny", "--nthreads", 1, "--local-directory", tmp_path
        workers = [stack.enter_context(dask(*worker)) for _ in range(2)]

        def kill_one_in_the_middle_of_a_shard():
            try:
                busy = wait_until(lambda: waiting_workers(tmp_path))[0]
                [victim] = [each for each in workers if each.pid == busy]
                victim.kill()
                return victim.wait()
            finally:
                gate.unlink()

        killed = stack.enter_context(ThreadPoolExecutor()).submit(kill_one_in_the_middle_of_a_shard)
        assert sweep(text, "--cluster", address).status == 0
        assert killed.result() == -9
    assert tables(tmp_path / "out") == tables(tmp_path / "local")


def test_a_cell_that_only_waited_on_dying_workers_is_not_blamed(sweep, tmp_path, monkeypatch):
    def engine(tasks, **options):
        tasks = list(tasks)
        shards = [name for name, _ in tasks if isinstance(name, ShardId)]
        deadly = any(
            s.key == SweepFolder(tmp_path / "out").read_plan().cells[0].key for s in shards
        )
        yield from ((shard, None if deadly else task()) for shard, task in tasks)

    monkeypatch.setattr(engines, "on_cluster", engine)
    sweep(SMALL.replace("[0]", '[0, 1, 2]\nmethod = ["ucb", "none"]'), "--cluster", "unused")
    cells = pd.read_csv(tmp_path / "out/cells.csv")
    assert cells.status.tolist() == ["failed", "finished"]
    assert "worker died" in cells.error[0]


def test_an_absent_scheduler_is_named(sweep, monkeypatch):
    monkeypatch.setattr("match_tui.experiments.sweep.engines.CONNECT_SECONDS", 0.1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        finished = sweep(SMALL, "--cluster", address)
    assert finished.status == 2
    assert f"can't reach a Dask scheduler at '{address}'" in finished.err


def test_without_the_extra_it_says_how_to_install_it(sweep, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install 'dask[distributed]'" in sweep(SMALL, "--cluster", "nowhere").err
