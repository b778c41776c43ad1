"""The human's turn."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gymnasium.spaces import Discrete

from match_tui.core.errors import UserError
from match_tui.play import seat, whatif
from match_tui.play.game import Game, Refused
from match_tui.play.moves import arrow_moves, label, parse_action
from match_tui.play.session import Session
from match_tui.records import Move, Seat
from match_tui.scenarios.outside import Outside
from tests.outside import mocks
from tests.play.support import run, start, steps


def sent(session, speaker):
    return {c.listener: c.action for c in session.step.commands if c.speaker == speaker}


def test_the_game_waits_for_the_human_and_one_arrow_is_a_whole_turn():
    session = start(human=2)
    with pytest.raises(Refused, match="your move"):
        session.forward()
    seat.arrow(session, "left")
    me = session.step.agents[2]
    assert (session.step.step, me.action, me.followed, sent(session, 2)) == (1, 3, 2, {})


def test_obeying_does_what_the_teammate_said():
    session = start(human=0, broadcast=True)
    said = {command.speaker: command.action for command in session.ask().inbox}
    seat.obey(session, 2)
    assert (session.step.agents[0].followed, session.step.agents[0].action) == (2, said[2])
    with pytest.raises(Refused, match="1 sent you no command"):
        seat.obey(session, 0)


@pytest.mark.parametrize(("broadcast", "expected"), [(False, {2: 2}), (True, {1: 1, 2: 2})])
def test_a_command_goes_out_with_the_next_move_and_only_then(broadcast, expected):
    session = start(human=0, broadcast=broadcast)
    seat.command_by_arrow(session, 1, "right")
    seat.command_by_arrow(session, 2, "down")
    assert session.step.step == 0
    seat.arrow(session, "up")
    assert sent(session, 0) == expected
    seat.arrow(session, "up")
    assert sent(session, 0) == {}


def test_after_the_exit_the_human_commands_or_lets_the_rest_play_out():
    session = start(human=3, method="none", max_steps=60)
    while session.step.agents[3].playing:
        seat.trust_policy(session)
    session.seat = 1
    seat.arrow(session, "down")
    assert sent(session, 3) == {1: 2}
    assert run(session, +1).step.done


def test_a_seat_is_taken_and_handed_back_within_one_line_of_play():
    session = steps(start(), 2)
    whatif.take_seat(session, 1)
    seat.arrow(session, "up")
    whatif.take_seat(session, None)
    trace = steps(session, 1).line.trace
    assert [step.turn.humans for step in trace[1:]] == [(), (), (1,), ()]
    assert len(session.lines) == 1


def test_an_advisers_arrow_is_its_command():
    session = start("cartpole", human=1, method="obey")
    for key, action in (("left", 0), ("right", 1)):
        seat.arrow(session, key)
        assert session.step.agents[0].action == action


def test_a_delayed_command_waits_a_step_and_a_typed_action_is_taken():
    session = start("reference", human=0, method="obey")
    seat.command(session, 1, (0.0, -1.0))
    seat.move(session, parse_action(session.stage.seats[0], "0.5, -.25"))
    assert session.step.agents[0].action == (0.5, -0.25)
    assert [c.fate for c in session.step.commands if c.speaker == 0] == ["pending"]
    seat.arrow(session, "up")
    (answered,) = (c for c in session.step.commands if c.speaker == 0)
    assert answered.action == (0, -1) and answered.fate != "pending"


def test_an_illegal_move_is_refused_and_costs_no_turn():
    session = start("Taxi-v4", human=0)
    with pytest.raises(Refused, match="illegal"):
        seat.move(session, 5)  # a drop-off, with no passenger
    assert session.step.step == 0


def test_seats_that_name_no_arrows_get_some():
    many = Seat("", tuple(Move(str(n), n) for n in range(9)))
    assert {key: move.action for key, move in arrow_moves(many).items()} == {
        "left": 0,
        "right": 1,
        "up": 2,
        "down": 3,
    }
    box = Seat("", bounds=((0, -math.inf, 2), (1, math.inf, 4)))
    assert arrow_moves(box)["left"].action == (0, 0, 3)
    assert arrow_moves(box)["up"].action == (0.5, 1, 3)
    assert [*arrow_moves(Seat("", bounds=((-2,), (2,))))] == ["left", "right"]


@pytest.mark.parametrize("text", ["1", "1 2 3", "a b", "nan 0", "0 1.5"])
def test_a_bad_typed_action_says_what_is_wanted(text):
    with pytest.raises(UserError, match="2 numbers from -1 to 1"):
        parse_action(Seat("", bounds=((-1, -1), (1, 1))), text)


def test_a_push_on_a_plane_reads_as_an_arrow():
    assert label(start("reference").stage.seats[0], (-0.6, 0.8)) == "←↑1.00"
    assert label(Seat("", bounds=((-1, -1), (1, 1))), (-0.6, 0.8)) == "(-0.60, 0.80)"


def test_a_typed_move_is_held_to_the_mask_of_a_large_space():
    def make():
        env = mocks.Masked(np.arange(300) != 5)
        env.action_space = Discrete(300)
        return env

    session = Session.live(Game(Outside(env=make), record=False))
    session.line.controls = replace(session.line.controls, human=0)
    with pytest.raises(Refused, match="5 is illegal"):
        seat.move(session, (5.0,))
    seat.move(session, (6.0,))
    assert session.step.agents[0].action == 6
