"""The human's turn."""

import math

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.moves import arrow_moves, by_trust, label, parse_action
from match_tui.play.game import Game
from match_tui.records import AgentStep, Bandit, Command, Move, Seat
from match_tui.scenarios import load_settings
from match_tui.scenarios.outside import Outside
from match_tui.traces import Trace
from tests.outside import mocks
from tests.play.support import Person, start


def sent(person, speaker):
    return {c.listener: c.action for c in person.step.commands if c.speaker == speaker}


def test_the_game_waits_for_the_human_and_one_arrow_is_a_whole_turn():
    person = start(human=2)
    assert "your move" in person.press(".").ui.notice
    me = person.press("left").step.agents[2]
    assert (person.step.step, me.action, me.followed, sent(person, 2)) == (1, 3, 2, {})


def test_obeying_does_what_the_teammate_said():
    person = start(human=0, broadcast=True)
    said = {command.speaker: command.action for command in person.snapshot.prompt.inbox}
    me = person.press("3").step.agents[0]
    assert (me.followed, me.action) == (2, said[2])
    assert person.press("1").ui.notice == "Agent 1 sent you no command."


@pytest.mark.parametrize("blind", [False, True])
def test_making_the_advised_move_obeys_and_any_other_move_does_not(blind):
    for key, fate in (("right", "followed"), ("left", "ignored")):
        person = start(human=0, blind=blind, skills="0,1", method="oracle")
        assert "2 says →" in person.text
        assert [c.fate for c in person.press(key).step.commands if c.listener == 0] == [fate]


def test_only_keys_of_legal_moves_are_offered():
    text = start("generic", human=0).text
    assert "↓ own way" in text and "→ advice" not in text


def test_of_two_speakers_at_100_percent_the_more_trusted_comes_first():
    bandit = Bandit(chance=(0, 0.2, 0.8, 0), estimate=(0, 1, 2, 3), spread=(1,) * 4)
    listener = AgentStep(True, 0, bandit, bandit, trust=(0, 1, 1, 1))
    inbox = Command(1, 0, 0, "pending"), Command(2, 0, 0, "pending"), Command(3, 0, 0, "illegal")
    assert [command.speaker for command in by_trust(listener, inbox)] == [2, 1, 3]


def test_o_obeys_the_speaker_whom_the_oracle_ranks_first():
    person = start(human=0, broadcast=True, method="oracle", skills="0,0.7,1")
    assert person.step.agents[0].trust[1:] == (1, 1)
    assert person.press("o").step.agents[0].followed == 2


@pytest.mark.parametrize(("broadcast", "expected"), [(False, {2: 2}), (True, {1: 1, 2: 2})])
def test_a_command_goes_out_with_the_next_move_and_only_then(broadcast, expected):
    person = start(human=0, broadcast=broadcast).press("c", "2", "right", "c", "3", "down")
    assert person.step.step == 0
    assert sent(person.press("up"), 0) == expected
    assert sent(person.press("up"), 0) == {}


def test_after_the_exit_the_human_commands_or_lets_the_rest_play_out():
    person = start(human=3, method="none", max_steps=60)
    while person.step.agents[3].playing:
        person.press("enter")
    assert sent(person.press("2", "down"), 3) == {1: 2}
    assert person.press("r").step.done


def test_a_seat_is_taken_and_handed_back_within_one_branch():
    person = start().press(*"..2t", "up", *"t.")
    assert [step.turn.humans for step in person.steps[1:]] == [(), (), (1,), ()]
    assert person.snapshot.names == ("original",)


def test_an_advisers_arrow_is_its_command():
    person = start("cartpole", human=1, method="obey")
    assert [person.press(key).step.agents[0].action for key in ("left", "right")] == [0, 1]


def test_a_delayed_command_waits_a_step_and_a_typed_action_is_taken():
    person = start("reference", human=0, method="obey")
    person.press("c", "2", "down", *"a0.5, -.25", "enter")
    assert person.step.agents[0].action == (0.5, -0.25)
    assert [c.fate for c in person.step.commands if c.speaker == 0] == ["pending"]
    (answered,) = (c for c in person.press("up").step.commands if c.speaker == 0)
    assert answered.action == (0, -1) and answered.fate != "pending"


def test_an_illegal_move_is_refused_and_costs_no_turn():
    person = start("Taxi-v4", human=0).press(("act", 0, 5))  # a drop-off, with no passenger
    assert "illegal" in person.ui.notice and person.step.step == 0


def test_seats_that_name_no_keys_get_the_arrows():
    many = Seat("", tuple(Move(str(n), n) for n in range(9)))
    actions = {key: move.action for key, move in arrow_moves(many).items()}
    assert actions == {"left": 0, "right": 1, "up": 2, "down": 3}
    box = Seat("", bounds=((0, -math.inf, 2), (1, math.inf, 4)))
    assert arrow_moves(box)["left"] == Move("a[0]=0", (0, 0, 3))
    assert arrow_moves(box)["up"] == Move("a[1]=1", (0.5, 1, 3))
    assert [*arrow_moves(Seat("", bounds=((-2,), (2,))))] == ["left", "right"]


def test_a_bound_key_goes_before_the_apps_own_while_the_seat_is_held():
    settings = load_settings("gridworld", {"method": "obey", "max_steps": 5})
    scenario = settings.build()
    names = {"w": "go north", "q": "go east", "space": "go south", "c": "go west"}
    moves = tuple(Move(name, n, key) for n, (key, name) in enumerate(names.items()))
    seats = tuple(replace(seat, moves=moves) for seat in scenario.stage.seats)
    scenario.__dict__["stage"] = replace(scenario.stage, seats=seats)
    person = Person(Game(settings, scenario, record=False), human=0)
    assert "w go north  q go east  space go south  c go west" in person.text
    assert "shift+key tells 2" in person.text and "q quit" not in person.text

    person.press("q", "space", "w", "ctrl+p", *"command a", "enter", "3", "c", "c")
    assert [step.agents[0].action for step in person.steps[1:]] == [1, 2, 0, 3]
    assert sent(person, 0) == {2: 3}
    assert "1 has no move on ←" in person.press("left").ui.notice
    assert person.press("t", "w").ui.page == "why"


class Talk(gymnasium.Env):
    observation_space = spaces.Discrete(1)
    action_space = spaces.Text(12, charset="[]bred2J \x1b\n")

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, len(action), False, False, {}


def test_text_actions_are_typed_shown_as_text_and_replayed(tmp_path):
    settings = Outside(env=Talk, method="obey")
    person = Person(Game(settings, record=tmp_path / "talk"), human=0)
    assert "illegal" in person.press(*"axyz", "enter").ui.notice
    assert "illegal" in person.press(*"caxyz", "enter").ui.notice
    person.press(*"a[red]", "enter", ("act", 0, "\x1b[2J\n"), "o")
    assert 'did "[red]"' in person.press(*",,w").text
    assert r'did "\x1b[2J\n"' in person.press(".").text

    with Trace.open(tmp_path / "talk") as trace:
        assert [step.agents[0].action for step in trace[1:3]] == ["[red]", "\x1b[2J\n"]
        again = Person(Game(settings, record=False), trace, at=3).press("p")
        assert again.ui.notice.startswith("The rerun matches")


@pytest.mark.parametrize("text", ["1", "1 2 3", "a b", "nan 0", "0 1.5"])
def test_a_bad_typed_action_says_what_is_wanted(text):
    with pytest.raises(UserError, match="2 numbers from -1 to 1"):
        parse_action(Seat("", bounds=((-1, -1), (1, 1))), text)


def test_a_push_on_a_plane_reads_as_an_arrow():
    assert label(start("reference").frame.stage.seats[0], (-0.6, 0.8)) == "←↑1.00"
    assert label(Seat("", bounds=((-1, -1), (1, 1))), (-0.6, 0.8)) == "(-0.60, 0.80)"


def test_a_typed_move_is_held_to_the_mask_of_a_large_space():
    def make():
        env = mocks.Masked(np.arange(300) != 5)
        env.action_space = spaces.Discrete(300)
        return env

    person = Person(Game(Outside(env=make, method="thompson"), record=False), human=0)
    assert "illegal" in person.press(*"a5", "enter").ui.notice
    assert person.press(*"a6", "enter").step.agents[0].action == 6
