"""Branches, comparisons, and playing on from a trace."""

import pytest

from match_tui import gym_env
from match_tui.core.errors import UserError
from match_tui.play.game import Game
from match_tui.records import Opening
from match_tui.scenarios import load_settings, practice
from match_tui.traces import Trace
from tests.play.support import Person, start

NO_CHANGE = "i", *"no change", "enter"


def both_end(person):
    return person.press("r").until(lambda: person.snapshot.other.steps[-1].done)


@pytest.mark.parametrize("scenario", ["gridworld", "reference", "cartpole", "generic", "Taxi-v4"])
def test_a_branch_with_no_change_repeats_the_original_exactly(scenario):
    person = start(scenario, max_steps=12, method="adaptive", practice_steps=200)
    person.press(*"...n..t", "enter", *"t..", ("mute", 1, True), *"..mucb", "enter", "r")
    original = person.steps
    person.press(*"g2", "enter", *NO_CHANGE, "r")
    assert (person.frame.branch.name, person.steps) == ("no change", original)
    assert {step.method for step in original} == {"adaptive", "ucb"}
    assert person.game.divergences == []


def test_an_overruled_choice_changes_that_step_and_keeps_the_original():
    person = start().press(*"....bany ignores any", "enter", "r")
    kept, seat = person.steps, person.ui.seat
    command = next(c for c in person.step.commands if (c.listener, c.fate) == (seat, "ignored"))
    listener = person.press("i", "enter").step.agents[seat]
    assert (listener.followed, listener.action) == (command.speaker, command.action)
    assert person.steps[:-1] == kept[:-1]
    assert person.snapshot.other.steps[:] == kept


def test_a_muted_agent_says_nothing_from_there_on_while_the_original_plays_on_beside_it():
    person = both_end(start(max_steps=20).press(*"........,,,4imute", "enter"))
    original = person.snapshot.other.steps[:]

    def spoke(steps):
        return [step.step for step in steps if any(c.speaker == 3 for c in step.commands)]

    assert max(spoke(person.steps)) <= 5 < max(spoke(original))
    assert original == start(max_steps=20).press("r").steps


def test_a_comparison_is_the_same_seed_under_the_other_method():
    person = both_end(start(seed=3, max_steps=10).press(*"....Coracle", "enter"))
    assert person.steps[1:] == start(seed=3, max_steps=10, method="oracle").press("r").steps[1:]
    assert person.snapshot.other.steps[-1].method == "thompson"


def test_a_comparison_in_a_later_shot_of_a_sweep_has_new_bandits():
    game = Game(load_settings("gridworld", {"method": "thompson", "max_steps": 9}), record=False)
    person = Person(game, opening=Opening(2, batch=5, column=3, rerun_shots=True))
    assert person.step.agents[0].outgoing.estimate != (0.5,) * 4
    person.press(*"Cthompson", "enter")
    assert person.step.agents[0].outgoing.estimate == (0.5,) * 4  # p = 2, over four arms
    assert "with new bandits" in person.text


@pytest.mark.parametrize("key", "mC")
def test_an_unknown_method_changes_nothing(key):
    person = start().press(*"..,", key, *"best", "enter")
    assert "Unknown method 'best'" in person.ui.notice
    assert (len(person.snapshot.names), person.press(*"..").step.method) == (1, "thompson")


def test_a_move_in_the_past_starts_a_branch_in_a_file_of_its_own(tmp_path):
    person = start(human=0, record=tmp_path / "game.jsonl")
    person.press("right", "right", "right", ",", ",", "down")
    recorded = [Trace.open(trace.path) for trace in person.game.traces]
    moves = [[step.agents[0].action for step in trace[1:]] for trace in recorded]
    assert moves == [[1, 1, 1], [1, 2]]
    assert {trace.path.parent for trace in recorded} == {tmp_path}


def reopened(person, index, settings=None):
    game = Game(settings or person.game.settings, record=False)
    return Person(game, Trace.open(person.game.traces[0].path), index)


def test_a_humans_game_plays_on_from_any_step(tmp_path):
    first = start(human=1, record=tmp_path / "game.jsonl").press("right", "down", "down", "right")
    for index in (0, 2, 4):
        person = reopened(first, index).press("p")
        assert (person.frame.human, person.step) == (1, first.steps[index])
        assert person.press("up").step.agents[1].action == 0


def test_the_header_of_a_replay_has_the_seed_that_reset_was_given(tmp_path):
    env = gym_env("gridworld", method="none", seed=11, record=tmp_path / "game.jsonl")
    env.reset(seed=4242)
    env.step(0)
    env.close()
    with Trace.open(tmp_path / "game.jsonl") as trace:
        assert "seed 4242" in Person(Game(lambda: None, record=False), trace, 1).text


def test_a_rerun_that_diverges_is_reported_with_its_step(tmp_path):
    first = start(record=(path := tmp_path / "game.jsonl")).press(*"......")
    lines = path.read_bytes().splitlines(keepends=True)
    lines[1 + 4] = lines[1 + 4].replace(b'"score":-', b'"score":-1', 1)
    path.write_bytes(b"".join(lines))
    for index, keys in ((6, "p"), (2, "pr")):
        person = reopened(first, index).press(*keys)
        assert "diverges from the record at step 4 of episode 1" in person.ui.notice
        assert person.step.step == 4 and "B rerun" in person.text


def test_an_environment_that_does_not_repeat_itself_is_caught():
    person = start("tests.outside.mocks:Unseedable").press(*"..", *NO_CHANGE)
    assert "at step 0" in person.ui.notice


def test_a_trace_is_viewed_without_its_settings_and_says_what_playing_on_needs(tmp_path):
    def missing():
        raise UserError("name the environment again")

    first = start(record=tmp_path / "game.jsonl", max_steps=3).press("r", "n", "space", ".")
    person = reopened(first, 0, missing).press(*"...")
    assert person.until(lambda: person.snapshot.alone.settled).snapshot.alone.scores == ()
    assert "p plays on" in person.press(*"....").ui.notice
    for key in "pmC":
        assert person.press(key).ui.notice == "Name the environment again."
    other = reopened(first, 1, load_settings("reference", {}))
    assert "4 seats, and this game 3" in other.press("p").ui.notice


@pytest.mark.parametrize(
    "change", [("m", *"adaptive", "enter"), ("C", *"adaptive", "enter")], ids=["m", "C"]
)
def test_practice_after_a_change_of_method_is_short_and_repeats_on_a_faster_machine(
    monkeypatch, change
):
    # 2.5 seconds pay for 125 such steps and their overhead, of which the first digit is kept.
    monkeypatch.setattr(practice, "_seconds_a_step", lambda *_: 0.01)
    person = start("CartPole-v1", max_steps=6).press(".", *change, "r", "n", "space", "r")
    recorded = person.steps
    assert {(s.opening or s.turn).practice_steps for s in recorded} == {None, 100}

    monkeypatch.setattr(practice, "_seconds_a_step", lambda *_: 0.001)
    for index in (6, len(recorded) - 1):
        game = Game(
            load_settings("CartPole-v1", {"method": "thompson", "max_steps": 6}), None, False
        )
        rerun = Person(game, person.game.traces[-1], index).press(("fork", "again"))
        assert (rerun.step, game.divergences) == (recorded[index], [])
        assert rerun.frame.branch.name == "again"
