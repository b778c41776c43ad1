"""Branches, comparisons, and playing on from a trace."""

import pytest

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play import seat, whatif
from match_tui.play.game import Game, Refused
from match_tui.play.session import Session
from match_tui.scenarios import load_settings
from match_tui.traces import Trace
from tests.outside import mocks
from tests.play.support import run, start, steps


@pytest.mark.parametrize("scenario", ["gridworld", "reference", "cartpole", "generic", "Taxi-v4"])
def test_a_branch_with_no_change_repeats_the_original_exactly(scenario):
    session = start(scenario, max_steps=12, method="adaptive")
    steps(session, 3).new_episode(keep_bandits=True)
    whatif.take_seat(steps(session, 2), 0)
    seat.trust_policy(session)
    whatif.take_seat(session, None)
    whatif.toggle_mute(steps(session, 2), 1)
    whatif.change_method(steps(session, 2), "ucb")
    original = run(session, +1).line

    session.go_to(2)
    whatif.repeat(session)
    run(session, +1)
    assert session.line is not original
    assert session.line.trace[:] == original.trace[4:]
    assert session.divergences == []


def test_an_overruled_choice_changes_that_step_and_keeps_the_original():
    session = start()
    session.toggle_breakpoint("any ignores any")
    steps(session, 4)
    original, step = run(session, +1).line, session.step
    kept = original.trace[:]
    command = next(command for command in step.commands if command.fate == "ignored")

    whatif.overrule(session, command.listener, Override(follow=command.speaker), "obeys")
    listener = session.step.agents[command.listener]
    assert session.step.step == step.step
    assert (listener.followed, listener.action) == (command.speaker, command.action)
    assert session.line.trace[:-1] == kept[:-1]
    assert original.trace[:] == kept


def test_a_muted_agent_says_nothing_from_there_on_while_the_original_plays_on_beside_it():
    session = steps(start(max_steps=20), 8)
    session.look(5)
    whatif.toggle_mute(session, 3)
    other, index = run(session, +1).beside

    def spoke(trace):
        return [step.step for step in trace if any(c.speaker == 3 for c in step.commands)]

    assert max(spoke(session.line.trace)) <= 5 < max(spoke(other.trace))
    assert other.trace[index].done
    assert other.trace[:] == run(start(max_steps=20), +1).line.trace[:]


def test_a_comparison_is_the_same_seed_under_the_other_method():
    session = steps(start(seed=3, max_steps=10), 4)
    whatif.compare(session, "oracle")
    alone = run(start(seed=3, max_steps=10, method="oracle"), +1)
    assert run(session, +1).line.trace[1:] == alone.line.trace[1:]
    assert session.beside[0].trace[-1].method == "thompson"


def test_an_unknown_method_changes_nothing():
    session = steps(start(), 1)
    for change in (whatif.compare, whatif.change_method):
        with pytest.raises(Refused, match="unknown method 'best'"):
            change(session, "best")
    assert (len(session.lines), steps(session, 1).step.method) == (1, "thompson")


def test_a_move_in_the_past_starts_a_branch_in_a_file_of_its_own(tmp_path):
    session = start(human=0, record=tmp_path / "game.jsonl")
    for key in ("right", "right", "right"):
        seat.arrow(session, key)
    session.look(1)
    seat.arrow(session, "down")
    recorded = [Trace.open(trace.path) for trace in session.game.traces]
    moves = [[step.agents[0].action for step in trace[1:]] for trace in recorded]
    assert moves == [[1, 1, 1], [1, 2]]
    assert {trace.path.parent for trace in recorded} == {tmp_path}


def reopened(session, index, settings=None):
    game = Game(settings or session.game.settings, record=False)
    return Session.replay(game, Trace.open(session.line.trace.path), index)


def test_a_humans_game_plays_on_from_any_step(tmp_path):
    first = start(human=1, record=tmp_path / "game.jsonl")
    for key in ("right", "down", "down", "right"):
        seat.arrow(first, key)
    for index in (0, 2, 4):
        session = reopened(first, index)
        whatif.play_on(session)
        assert (session.human, session.step) == (1, first.line.trace[index])
        seat.arrow(session, "up")
        assert session.step.agents[1].action == 0


def test_a_rerun_that_diverges_is_reported_with_its_step(tmp_path):
    first = steps(start(record=tmp_path / "game.jsonl"), 6)
    lines = first.line.trace.path.read_bytes().splitlines(keepends=True)
    lines[1 + 4] = lines[1 + 4].replace(b'"score":-', b'"score":-1', 1)
    first.line.trace.path.write_bytes(b"".join(lines))

    with pytest.raises(Refused, match="diverges from the record at step 4 of episode 1"):
        whatif.play_on(reopened(first, 6))
    session = reopened(first, 2)
    whatif.play_on(session)
    assert run(session, +1).step.step == 4
    assert "at step 4" in session.notice


def test_an_environment_that_does_not_repeat_itself_is_caught():
    session = steps(start("tests.outside.mocks:Unseedable"), 2)
    assert mocks.Unseedable().length > 2
    with pytest.raises(Refused, match="at step 0"):
        whatif.repeat(session)


def test_a_trace_is_viewed_without_its_settings_and_says_what_playing_on_needs(tmp_path):
    def missing():
        raise UserError("name the environment again")

    session = reopened(steps(start(record=tmp_path / "game.jsonl"), 3), 0, missing)
    assert steps(session, 3).step.step == 3
    with pytest.raises(Refused, match="p plays on"):
        session.forward()
    with pytest.raises(Refused, match="name the environment again"):
        whatif.play_on(session)
    session.work_out_alone()
    assert (session.alone.scores, session.alone_settled) == ((), True)

    other = reopened(session, 1, load_settings("reference", {}))
    with pytest.raises(Refused, match="4 seats, and this game 3"):
        whatif.play_on(other)
