import os
import re
import signal
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

from match_tui.core.errors import UserError
from match_tui.experiments.shards import RELEASES, pack, run_packed
from match_tui.experiments.sweep.folder import Failure, SweepFolder
from match_tui.scenarios import load_settings
from match_tui.scenarios.fingerprint import Fingerprint
from tests.sweep.support import QUICKLY, contents, shard_times, tables, wait_until, waiting_workers
from tests.terminal import CTRL_C, Terminal

SMALL = 'scenario = "gridworld"\nepisodes = 5\nmax_steps = 5\nmap = "map.txt"\n[grid]\n'
METHODS = 'method = ["none", "ucb"]\nseed = [0, 1]\n'


@pytest.fixture(autouse=True)
def small_map(tmp_path):
    (tmp_path / "map.txt").write_text("S.oE")


def toy_sweep(toy, *faults):
    header = f'scenario = "{toy}:Toy"\nepisodes = 4\nmethod = "thompson"\n'
    return header + f"[grid]\nargs.fault = {list(faults)}\nseed = [0, 1]"


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("end", ["ctrl-c", "kill", "dead worker"])
def test_an_interrupted_sweep_ends_with_the_same_numbers(sweep, toy, tmp_path, end):
    text, out = toy_sweep(toy, "none", "wait"), tmp_path / "out"
    sweep(text, out="whole")
    (tmp_path / "gate").touch()
    command = "sweep", tmp_path / "sweep.toml", "--out", out, "--jobs", 1
    with Terminal(*command, setup=QUICKLY) as terminal:
        [worker] = terminal.wait_until(lambda: waiting_workers(tmp_path))
        terminal.wait_until(lambda: len(shard_times(out)) == 2)
        saved = shard_times(out)
        assert "another sweep is writing" in sweep(text).err
        if end == "ctrl-c":
            terminal.press(CTRL_C)
            assert terminal.wait_for_exit() == 130
            assert b"Traceback" not in terminal.output
        else:
            os.kill(terminal.process.pid if end == "kill" else worker, signal.SIGKILL)
        wait_until(lambda: has_ended(worker))
        (tmp_path / "gate").unlink()
        if end == "dead worker":
            assert terminal.wait_for_exit() == 0
        else:
            assert "2 finished shards of 4" in sweep(text).err
    assert saved.items() < shard_times(out).items()
    assert tables(out) == tables(tmp_path / "whole")


def ignores_ctrl_c(pid):
    mask = re.search(r"SigIgn:\s*(\w+)", Path(f"/proc/{pid}/status").read_text())[1]
    return int(mask, 16) >> (signal.SIGINT - 1) & 1


def test_ctrl_c_is_quiet_while_workers_are_still_starting():
    command = "run", "gridworld", "--method", "ucb", "--episodes", 10**8, "--jobs", 2
    with Terminal(*command) as terminal:

        def importing():
            children = psutil.Process(terminal.process.pid).children()
            workers = [child for child in children if "LokyProcess" in str(child.cmdline())]
            return len(workers) == 2 and all(sum(w.cpu_times()[:2]) > 0.03 for w in workers)

        terminal.wait_until(importing)
        terminal.wait_until(lambda: not ignores_ctrl_c(terminal.process.pid))  # it has started them
        terminal.press(CTRL_C)
        terminal.wait_for_exit()
        assert b"Traceback" not in terminal.output


def test_failing_cells_are_reported_and_the_rest_finish(sweep, cli, toy, tmp_path):
    finished = sweep(toy_sweep(toy, "raise", "crash", "none"), "--jobs=2")
    cells = pd.read_csv(tmp_path / "out/cells.csv")
    assert finished.status == 1
    assert cells.status.tolist() == ["failed", "failed", "finished"]
    assert "the toy broke" in cells.error[0]
    assert "worker died" in cells.error[1]
    assert "Cell 1 failed" in cli("browse", tmp_path / "out").out
    assert any("in step" in path.read_text() for path in tmp_path.glob("out/errors/*"))


def test_a_policy_that_raises_while_practice_is_timed_fails_only_its_cell(sweep, toy, tmp_path):
    (tmp_path / f"{toy}_bad.py").write_text("def act(seen):\n    raise KeyError('mine')")
    text = 'scenario = "CartPole-v1"\nepisodes = 1\nmax_steps = 2\n[grid]\n'
    sweep(text + f'policy = ["{toy}_bad:act", "random"]\nmethod = ["adaptive"]')
    assert pd.read_csv(tmp_path / "out/cells.csv").status.tolist() == ["failed", "finished"]


def test_one_job_is_one_process(sweep, toy, tmp_path):
    (tmp_path / f"{toy}_pid.py").write_text(
        "import os\nopen(f'{__file__}-{os.getpid()}', 'w').close()\nact = lambda seen: 0"
    )
    text = f'policy = "{toy}_pid:act"\n' + toy_sweep(toy, "none").replace("0, 1", "0, 1, 2, 3")
    assert sweep(text, "--jobs=1").status == 0
    importers = {path.name.rpartition("-")[2] for path in tmp_path.glob("*_pid.py-*")}
    assert len(importers - {str(os.getpid())}) == 1


def test_a_mended_cell_joins_the_finished_ones(sweep, tmp_path):
    text = SMALL.replace('map = "map.txt"\n', "") + 'map = ["map.txt", "other.txt"]'
    (tmp_path / "other.txt").write_text("S#E")
    assert sweep(text).status == 1
    saved = shard_times(tmp_path / "out")
    (tmp_path / "other.txt").write_text("S.E")
    assert sweep(text).status == 0
    assert saved.items() < shard_times(tmp_path / "out").items()
    assert not list(tmp_path.glob("out/errors/*"))


def test_a_cell_that_failed_midway_starts_afresh_once_it_is_changed(sweep, tmp_path):
    text, folder = SMALL + "seed = [0, 1]", SweepFolder(tmp_path / "out")
    sweep(text)
    [cell] = folder.read_plan().cells
    folder.write_failure(cell.key, Failure("broke in a later shard"))
    assert sweep(text.replace("max_steps = 5", "max_steps = 6")).status == 0
    assert not folder.shard_files(cell.key)


def test_a_grid_may_grow_and_damaged_shards_are_played_again(sweep, tmp_path):
    sweep(SMALL + METHODS)
    empty, cut, flipped, whole = saved = shard_times(tmp_path / "out")
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-30])
    data = bytearray(flipped.read_bytes())
    data[250] ^= 1
    flipped.write_bytes(data)
    grown = SMALL + 'method = ["random", "none", "ucb"]\nseed = [0, 1, 2]'
    assert "1 finished shards of 9" in sweep(grown).err
    sweep(grown, out="fresh")
    assert tables(tmp_path / "out") == tables(tmp_path / "fresh")
    assert shard_times(tmp_path / "out")[whole] == saved[whole]


def test_a_finished_sweep_writes_only_what_is_missing(sweep, tmp_path, monkeypatch):
    first, out = sweep(SMALL + METHODS), tmp_path / "out"
    before, written = tables(out), (out / "episodes.csv").stat().st_mtime_ns
    monkeypatch.delattr("match_tui.experiments.sweep.summary.summarise")
    assert sweep(SMALL + METHODS).out == first.out
    assert (out / "episodes.csv").stat().st_mtime_ns == written
    (out / "cells.csv").unlink()
    assert sweep(SMALL + METHODS).status == 0
    assert tables(out) == before


def test_a_cell_that_succeeds_at_the_second_try_enters_the_report(sweep, toy, tmp_path):
    (tmp_path / "gate").touch()
    assert sweep(toy_sweep(toy, "none", "flaky")).status == 1
    (tmp_path / "gate").unlink()
    assert sweep(toy_sweep(toy, "none", "flaky")).status == 0
    assert pd.read_csv(tmp_path / "out/cells.csv").status.tolist() == ["finished"] * 2


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("sweep.toml", "episodes = 5", "episodes = 6", "episodes was 5 and is now 6"),
        ("sweep.toml", "max_steps = 5", "max_steps = 6", "max_steps was 5 and is now 6"),
        ("sweep.toml", "[0, 1]", "[0, 2]", "seed 1"),
        ("sweep.toml", '"ucb"', '"random"', "lacks its cell 2 (method ucb)"),
        ("map.txt", "o", ".", "map was"),
        ("out/sweep.json", '"numpy": "', '"numpy": "0.', "numpy is"),
    ],
)
def test_changed_settings_are_refused_and_nothing_is_lost(sweep, tmp_path, file, old, new, cause):
    sweep(SMALL + METHODS)
    before = tables(tmp_path / "out"), shard_times(tmp_path / "out")
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    finished = sweep((tmp_path / "sweep.toml").read_text())
    assert finished.status == 2
    assert cause in finished.err
    assert (tables(tmp_path / "out"), shard_times(tmp_path / "out")) == before


READER = """from pathlib import Path
def act(observation):
    return int(Path(__file__).with_name("weights.json").read_text())
"""


@pytest.fixture
def reader(toy, tmp_path):
    """A policy in a module that imports another, which reads its action from a file."""
    (tmp_path / f"{toy}_named.py").write_text(f"from {toy}_imported import act\n")
    (tmp_path / f"{toy}_imported.py").write_text(READER)
    (tmp_path / "weights.json").write_text("1")
    return f"{toy}_named:act"


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("*_named.py", READER, "named.py has changed"),
        ("weights.json", "0", "in cell 1, seat 1's policy behaves differently"),
    ],
)
def test_a_changed_policy_is_never_pooled(sweep, toy, reader, tmp_path, file, text, cause):
    grid = f'policy = "{reader}"\n' + toy_sweep(toy, "none")
    assert sweep(grid).status == 0
    before = contents(tmp_path / "out")
    next(tmp_path.glob(file)).write_text(text)
    finished = sweep(grid.replace("[0, 1]", "[0, 1, 2]"))
    assert finished.status == 2 and cause in finished.err
    assert contents(tmp_path / "out") == before


def test_another_launcher_goes_on_and_notices_an_imported_module(sweep, toy, reader, tmp_path):
    grid = f'policy = "{reader}"\n' + toy_sweep(toy, "none")
    sweep(grid)
    with Terminal("sweep", "sweep.toml", "--out=out", cwd=tmp_path, setup=QUICKLY) as terminal:
        assert terminal.wait_for_exit() == 0  # its main module isn't pytest's
    (tmp_path / f"{toy}_imported.py").write_text("act = lambda observation: 0")
    del sys.modules[f"{toy}_imported"], sys.modules[f"{toy}_named"]  # as in a new process
    refused = sweep(grid)
    assert refused.status == 2 and "imported.py has changed" in refused.err


def test_a_worker_refuses_other_code_than_the_sweep_began_with(toy, reader, tmp_path):
    settings = load_settings(f"{toy}:Toy", {"policy": reader, "method": "none"}, tmp_path)

    def packed():
        return pack(settings, Fingerprint.of(settings, settings.build()))

    first = packed()
    (tmp_path / "weights.json").write_text("0")
    with pytest.raises(UserError, match=r"a worker differs.*policy behaves differently"):
        run_packed(first, 0, 1, 1)
    assert run_packed(packed(), 0, 1, 1).steps == 3
    (tmp_path / f"{toy}_named.py").write_text(READER)
    with pytest.raises(UserError, match="restart the workers"):
        run_packed(packed(), 0, 1, 1)


def test_a_worker_refuses_another_release(monkeypatch):
    run = pack(load_settings("generic", {}), Fingerprint())
    monkeypatch.setitem(RELEASES, "match-tui", "9.9")
    with pytest.raises(UserError, match=r"a worker has .*9\.9"):
        run_packed(run, 0, 1, 1)


def test_a_folder_of_other_files_is_left_alone(sweep, tmp_path):
    (tmp_path / "report.md").write_text("mine")
    assert "report.md' would be replaced" in sweep(SMALL + METHODS, out=".").err
    assert "can't write" in sweep(SMALL + METHODS, out="report.md").err
    assert (tmp_path / "report.md").read_text() == "mine"


def test_figures_and_notes_of_a_users_outlive_every_run(sweep, tmp_path):
    out = tmp_path / "out"
    mine = [
        out / "figures/sweep-lr.png",
        out / "errors/notes.txt",
        out / ".1.report.md",
        out / ".lock",
    ]
    for path in mine:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    assert sweep(SMALL + "seed = [0]").status == 0
    figure, page = (out / "figures/sweep-mean.png").read_bytes(), (out / "report.md").read_text()
    (out / "report.md").write_text(page + "My notes")
    before = contents(out)
    assert sweep(SMALL + "seed = [0]").status == 0
    assert (
        "report.md' would be replaced, but it has been changed"
        in sweep(SMALL + "seed = [0, 1]").err
    )
    assert contents(out) == before

    (out / "report.md").rename(out / "notes.md")
    assert sweep(SMALL + "seed = [0, 1]").status == 0
    assert (out / "figures/sweep-mean.png").read_bytes() != figure
    assert [path.read_text() for path in mine] == ["mine"] * 4
