"""`match-tui replay`, in a real pty."""

import os

import pytest

from match_tui.traces import Trace
from match_tui.traces.folder import latest, recordings
from tests.terminal import DOWN, RIGHT, Terminal


def test_with_no_path_the_latest_opens_at_the_step_asked_for(record, steps):
    record(True, steps[:2])
    latest = record(True).path
    with Terminal("replay", "--at", 4, "--episode", 2) as terminal:
        terminal.wait_for("step 4 ")
        assert "episode 2" in terminal.top_line
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert recordings()[1:] == [latest]


def test_the_latest_may_lie_outside_the_data_folder_and_is_never_removed(cli, record, tmp_path):
    with record(True) as trace:
        first = trace.path
    os.utime(first, (0, 0))
    elsewhere = record(tmp_path / "mine.jsonl").path
    assert latest() == elsewhere
    os.utime(first, (0, elsewhere.stat().st_mtime + 1))
    assert latest() == first
    cli("recordings", "remove", "--all")
    assert latest() == elsewhere
    elsewhere.unlink()
    assert latest() is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.jsonl"], "No such file"),
        ([__file__], "line 1: this isn't a match-tui trace"),
        (["game.jsonl", "--at", 6], "no step 6; it ends at step 5 of episode 2"),
        (["game.jsonl", "--episode", 3], "no step 0 in episode 3"),
        (["game.jsonl", "--human", 5], "no seat 5"),
        (["game.jsonl", "--policy", "random"], "no option 'policy'"),
        (["game.jsonl"], "needs a terminal"),
    ],
)
def test_mistakes_exit_2_with_the_cause(cli, path, monkeypatch, arguments, message):
    monkeypatch.chdir(path.parent)
    finished = cli("replay", *arguments)
    assert finished.status == 2
    assert message in finished.err


def test_with_nothing_recorded_it_says_so(cli):
    finished = cli("replay")
    assert finished.status == 2
    assert "there is no recording" in finished.err


def test_a_humans_game_goes_on_after_kill_9():
    with Terminal("gridworld", "--method", "thompson", "--human", 1) as terminal:
        terminal.wait_for("YOUR MOVE")
        terminal.press(RIGHT, RIGHT)
        terminal.wait_for("step 2 ")
    (original,) = recordings()
    before = original.read_bytes()
    with Terminal("replay", original.stem, "--at", 2) as terminal:
        terminal.wait_for("step 2 ")
        terminal.press("p")
        terminal.wait_for("YOUR MOVE")
        terminal.press(DOWN)
        terminal.wait_for("step 3 ")
    assert original.read_bytes() == before
    with Trace.open(recordings()[-1]) as trace:
        assert [step.scene.cells[0] for step in trace] == [(0, 0), (0, 1), (0, 2), (1, 2)]


def test_each_episode_opens_with_the_trust_that_the_human_is_given():
    options = "--method", "prior", "--skills", "1,1", "--human", 1, "--trust-human", 0.9
    with Terminal("gridworld", *options) as terminal:
        terminal.wait_for("YOUR MOVE")
        terminal.press("N")
        terminal.wait_for("episode 2")
    with Trace.open(latest()) as trace:
        assert [step.agents[1].trust[0] for step in trace] == pytest.approx([0.9, 0.9], abs=0.05)


def test_a_rerun_that_diverges_names_the_step(path, edit):
    edit(5, "agents.0.score", 99.0)
    with Terminal("replay", path, "--at", 4) as terminal:
        terminal.wait_for("step 4 ")
        terminal.press("p")
        terminal.wait_for("step 3")
        terminal.press("q")
        terminal.wait_for_exit()
    assert b"step 3" in terminal.output.rpartition(b"\x1b[?1049l")[2]


@pytest.mark.parametrize(
    "settings", [{"add_method": ["trap.py:method"]}, {"scenario": "outside", "env": "trap:env"}]
)
def test_code_that_a_trace_names_never_runs(path, edit, tmp_path, settings):
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    for name, value in settings.items():
        edit(1, f"settings.{name}", value)
    edit(1, "stage.seats.0.name", "[b]\x1b[2J")
    with Terminal("replay", path, cwd=tmp_path, size=(140, 40)) as terminal:
        terminal.wait_for(r"[b]\x1b[2J")
        terminal.press("p")
        terminal.wait_for("trace never loads")
    assert not (tmp_path / "sprung").exists()


def test_an_outside_game_plays_on_once_it_is_named_again():
    with Terminal("watch", "CartPole-v1", "--method", "thompson", "--paused") as terminal:
        terminal.wait_for("step 0 ")
        terminal.press("..")
        terminal.wait_for("step 2 ")
    with Terminal("replay", "--at", 2, "--scenario", "CartPole-v1") as terminal:
        terminal.wait_for("step 2 ")
        terminal.press("p")
        terminal.wait_for("rerun matches")
