"""The length of practice is measured once, and then holds on a machine of any speed."""

import json
import sys
from itertools import count

import pytest

from match_tui import Team
from match_tui.experiments.sweep.episodes import CellSettings, replay
from match_tui.play.episode import Episode
from match_tui.scenarios import practice
from match_tui.scenarios.outside import Outside
from match_tui.traces import Trace
from match_tui.traces.rerun import settings_to_play_on
from match_tui.ui.study.course import Course
from match_tui.ui.study.launch import prepare_study
from tests.sweep.support import report_of, tables

# Ten seconds, at twice the time of its steps, are enough for 80 steps and for 320.
SLOW, FAST = (1 / 16, 80), (1 / 64, 300)


@pytest.fixture
def machine(monkeypatch):
    """Sets the time that a step seems to take, and returns the steps of practice that fit."""

    def become(speed):
        monkeypatch.setattr(practice, "perf_counter", count(0, speed[0]).__next__)
        return speed[1]

    return become


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    path = tmp_path / f"{tmp_path.name}.py"
    path.write_text("def act(seen):\n    return int(seen[2] > 0)\n")
    return path


def options(own):
    return f'scenario = "CartPole-v1"\nmax_steps = 20\npolicy = ["{own.name}:act", "random"]\n'


def grid(own, seeds):
    return options(own) + f'episodes = 3\n[grid]\nmethod = ["adaptive"]\nseed = {seeds}'


def test_a_sweep_keeps_it_when_it_grows_and_its_episodes_open(sweep, own, machine, tmp_path):
    steps = machine(SLOW)
    assert sweep(grid(own, [0])).status == sweep(grid(own, [0, 1]), out="whole").status == 0
    machine(FAST)
    assert sweep(grid(own, [0, 1])).status == 0
    assert tables(tmp_path / "out") == tables(tmp_path / "whole")
    report, trusting = report_of(tmp_path / "out"), CellSettings(tmp_path / "sweep.toml")
    cell, best = report.cell(1), report.summary.finished[1].spread.episodes["best"]
    assert trusting.trusts(cell)
    assert replay(report.plan, cell, trusting.of(cell), best)[0].practice_steps == steps

    own.write_text(own.read_text() + "# edited\n")
    assert f"{own.name} has changed" in sweep(grid(own, [0, 1])).err


def test_a_method_that_joins_a_sweep_practises_as_long_as_its_rival(sweep, own, machine, tmp_path):
    steps = machine(SLOW)
    sweep(grid(own, [0]))
    machine(FAST)
    assert sweep(grid(own, [0]).replace('"adaptive"', '"adaptive/none", "adaptive"')).status == 0
    cells = report_of(tmp_path / "out").plan.cells
    assert [cell.settings["practice_steps"] for cell in cells] == [steps, steps]


def test_a_cell_keeps_it_through_a_run_in_which_it_fails(
    sweep, own, machine, tmp_path, monkeypatch
):
    text = (
        'scenario = "CartPole-v1"\nmax_steps = 20\nepisodes = 3\n[grid]\n'
        f'policy = [["{own.name}:act", "random"], ["random", "random"]]'
    )
    steps, build = machine(SLOW), Outside.build
    sweep(text)
    machine(FAST)
    with monkeypatch.context() as patch:
        patch.setattr(Outside, "build", lambda it: 1 / 0 if it.files() else build(it))
        assert "Cell 1" in sweep(text).err
    assert sweep(text).status == 0
    assert report_of(tmp_path / "out").cell(1).settings["practice_steps"] == steps


def test_a_study_keeps_the_first_participants(own, machine, tmp_path, cli):
    (path := tmp_path / "study.toml").write_text(options(own) + "human = 2\n[conditions.a]")
    steps, out = machine(SLOW), tmp_path / "out"
    first = prepare_study(path, out)
    assert cli("study", "run", path, "--out", tmp_path / "trial", "--simulate", 1).status == 0
    faster = machine(FAST)
    rival = prepare_study(path, out)  # before anybody has enrolled
    assert rival.study.games["a"].settings.practice_steps == faster
    for name in "abc":
        prepared = {"a": first, "b": rival}.get(name) or prepare_study(path, out)
        with Course(*prepared, name) as course:
            course.resume()
        assert prepared.study.games["a"].settings.practice_steps == steps
    assert cli("study", "run", path, "--out", tmp_path / "trial", "--simulate", 2).status == 0
    header = (tmp_path / "trial/participants/simulated-2/round-1.jsonl").read_text().split("\n")[0]
    assert json.loads(header)["settings"]["practice_steps"] == steps

    path.write_text("practice_steps = 60\n" + path.read_text())
    assert "changed" in cli("study", "run", path, "--out", out, "--participant", "d").err


def test_a_trace_stores_it_and_plays_on_with_it(own, machine, tmp_path):
    steps, policies = machine(SLOW), [f"{own}:act", "random"]
    Team("CartPole-v1", policies, max_steps=20, record=tmp_path / "game.jsonl").play()
    machine(FAST)
    with Trace.open(tmp_path / "game.jsonl") as trace:
        settings = settings_to_play_on(trace.header, "CartPole-v1", {"policy": policies})
        assert settings.practice_steps == steps
        episode = Episode(settings, opening=trace[0].opening)
        assert len(trace) > 5
        for index in range(1, len(trace)):
            assert trace.holds(index, episode.advance(trace[index].turn))
