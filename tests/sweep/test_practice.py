"""Sweeps in which agents practise, or whose code keeps a state."""

import json
import sys

import msgspec
import pytest
from msgspec.structs import replace

from match_tui.experiments.shards import pack, run_packed
from match_tui.experiments.sweep.episodes import CellSettings, replay
from match_tui.scenarios import load_settings, practice
from match_tui.scenarios.fingerprint import Fingerprint
from tests.sweep.support import report_of


@pytest.fixture
def own(tmp_path, monkeypatch):
    """A module whose `stray` draws from a generator of its own."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / f"{tmp_path.name}.py").write_text(
        "import numpy as np\nfrom match_tui import Batched\nRNG = np.random.default_rng(0)\n"
        "wander = Batched(lambda seen, rng: rng.integers(6, size=len(seen)))\n"
        "stray = Batched(lambda seen: RNG.integers(6, size=len(seen)))\n"
    )
    return tmp_path / f"{tmp_path.name}.py"


def swept_like_run(sweep, cli, own, policy, method):
    """A sweep of two shards, whose numbers `run` must give too with the module imported anew."""
    (folder := own.parent).joinpath("team.toml").write_text(
        'scenario = "kitchen"\nlayout = "cramped"\nmax_steps = 50\nseed = 3\n'
        "practice_steps = 400\n"
        f'policy = ["passer:0.7", "{own.name}:{policy}"]'
    )
    grid = f'scenario = "team.toml"\nepisodes = 260\n[grid]\nmethod = ["{method}"]'
    finished = sweep(grid, "--jobs=2")
    del sys.modules[own.stem]
    ran = cli("run", folder / "team.toml", "--episodes=260", "--method", method, "--json")
    [result], swept = json.loads(ran.out)["results"], report_of(folder / "out").summary.finished[1]
    assert msgspec.json.decode(msgspec.json.encode(swept.result)) == result
    assert result["agent_std"][0] > 5
    return finished


def test_with_practice_a_sweep_equals_run_and_its_episodes_open(sweep, cli, own, tmp_path, caplog):
    assert "practised alone" in swept_like_run(sweep, cli, own, "wander", "adaptive").out
    assert not caplog.text
    report = report_of(tmp_path / "out")
    cell, best = report.cell(1), report.summary.finished[1].spread.episodes["best"]
    assert best.team > 0 and replay(report.plan, cell, CellSettings().of(cell), best)


def test_code_with_a_generator_of_its_own_is_played_in_order(sweep, cli, own, caplog):
    assert "practised" not in swept_like_run(sweep, cli, own, "stray", "none").out
    assert "Using one job" in caplog.text


def test_a_worker_practises_once_for_a_cell_and_seed(own, monkeypatch):
    practised = []
    monkeypatch.setattr(practice, "practise", lambda run, *rest: practised.append(run.seed))
    settings = load_settings("kitchen", {"policy": f"{own}:wander", "max_steps": 2})
    for seed, index in (5, 0), (5, 1), (5, 2), (6, 0), (6, 1):
        assert run_packed(pack(replace(settings, seed=seed), Fingerprint()), index, 1, 1).steps == 2
    assert practised == [5, 5, 6, 6]  # for each of the two cooks
