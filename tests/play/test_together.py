"""Several people in one game: the host in this process's connection, the others on its socket."""

import os
import re
import socket
import stat
import time
from contextlib import ExitStack
from unittest.mock import Mock

import msgspec
import pytest

from match_tui.core.errors import UserError
from match_tui.core.override import Override
from match_tui.play import hosting, requests, wire
from match_tui.play.episode import Episode
from match_tui.play.game import Game
from match_tui.scenarios import load_settings
from match_tui.traces import Trace
from match_tui.ui import launch
from match_tui.ui.controller import Controller
from match_tui.ui.state import UiState
from match_tui.version import VERSION
from tests.play.support import PATIENCE, Person, start
from tests.terminal import RIGHT, Terminal

UP, DOWN, RIGHT_MOVE, LEFT, STAY = range(5)  # in the kitchen


class Guest(Person):
    def __init__(self, path, seat=None, **options):
        self.attach(Controller(wire.SocketConnection(path, seat, **options), UiState()))


@pytest.fixture
def host():
    """`host(...)` is the person in seat 1, with the socket as `path`. Seat 2 is for a guest."""
    with ExitStack() as stack:

        def host(scenario="gridworld", blind=False, tick=None, record=False, **options):
            settings = load_settings(scenario, {"method": "thompson", **options})
            person = Person(Game(settings, record=record), human=(0, 1), blind=blind, tick=tick)
            person.path = stack.enter_context(hosting.Host(person.owner)).path
            return person.catch_up()

        yield host


def raw(path, *messages):
    """A connection that reads nothing until the test does."""
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(PATIENCE)
    link.connect(str(path))
    for message in messages:
        wire.write(link, message)
    return link


def messages(link):
    with link.makefile("rb") as stream:
        while length := int.from_bytes(stream.read(4)):
            yield stream.read(length)


def actions(person, seat):
    return [step.agents[seat].action for step in person.game.traces[0][1:]]


def test_a_step_waits_for_everyone_and_says_for_whom(host):
    first = host("kitchen")
    assert f"match-tui join {first.path.name}" in first.text
    second = Guest(first.path).sees("Waiting for 1 and you.")
    first.press("left", "up").sees("Waiting for 2.")
    assert first.step.step == 0 and "next: face up" in first.text
    second.press("down").at(1)
    assert (actions(first, 0), actions(first, 1)) == ([UP], [DOWN])


def test_a_shared_grid_is_as_large_as_a_lone_players_and_offers_no_what_if(host):
    def rows_of_pits(person):
        return sum("░" in line for line in person.text.splitlines())

    alone, shared = start(human=0), host()
    assert rows_of_pits(shared) == rows_of_pits(alone) > 8
    assert "i what if" in alone.press("w").text.splitlines()[1]
    assert "what if" not in shared.press("w").sees("Why").text


def test_a_move_for_a_past_step_is_dropped(host):
    first = host("kitchen")
    second = Guest(first.path).press("down")
    first.press("up").press("up")
    assert second.at(1).ask(requests.Submit(0, Override(LEFT, 1))).snapshot.late
    assert len(first.game.traces[0]) == 2 and second.snapshot.move.follow is None


def test_a_command_reaches_a_person_who_then_moves_again(host):
    first = host("kitchen")
    second = Guest(first.path).press("down")
    first.press("shift+left", "up")
    assert first.step.step == 0
    second.sees("1 says").sees("choose your move again").press("o").at(1)
    assert [(c.speaker, c.action, c.fate) for c in second.step.commands] == [(0, LEFT, "followed")]


def test_an_agent_learns_about_each_person_separately(host):
    first = host(skills="1,1,1", max_steps=40)
    second = Guest(first.path).press()
    for step in range(1, 9):
        first.press("c", "3", "right", "left")
        second.press("left").at(step)
        first.at(step)
    rewards = [step.agents[2].incoming.rewards for step in first.steps[1:]]
    credited = {seat for each in rewards for seat, value in enumerate(each) if value is not None}
    assert 0 in credited and 1 not in credited


def test_the_clock_starts_when_all_have_moved_and_no_viewer_stops_it(host):
    first = host("kitchen", tick=200, max_steps=30).press("left")
    second = Guest(first.path).press("?", "escape")
    assert len(first.game.traces[0]) == 1
    first.press("?", "p")
    second.send("down", "a").at(30)
    assert actions(first, 0) == [LEFT] + [STAY] * 29 and actions(first, 1)[0] == DOWN


def test_a_stalled_viewer_holds_nobody_up_and_catches_up_later(host):
    first = host("kitchen", tick=10_000, max_steps=300)
    with raw(first.path, wire.Join(VERSION, watch=True)) as stalled:
        second = Guest(first.path).press("down")
        first.send("up").until(lambda: first.step.done)
        steps, snapshots = [], 0
        for message in map(msgspec.msgpack.decode, messages(stalled)):
            steps += [msgspec.msgpack.decode(each)["step"] for each in message.get("encoded", [])]
            snapshots += message["type"] == "Snapshot"
            if len(steps) > 300:
                break
    assert steps == list(range(301)) and snapshots < 250 and second.at(300)


def test_someone_who_drops_rejoins_with_all_that_they_missed(host):
    first = host("kitchen")
    second = Guest(first.path).press("down")
    first.press("up")
    second.at(1).press("left").controller.connection.close()
    first.sees("Dropped: 2").press("up")
    back = Guest(first.path).at(2)
    assert back.frame.human == 1 and back.steps == first.steps
    Guest(first.path, 1).at(2)
    with pytest.raises(UserError, match="gone to another screen"):
        back.until(lambda: False)


def test_the_host_hands_a_seat_to_its_policy_and_the_one_trace_replays(host, tmp_path):
    first = host("kitchen", record=tmp_path / "game")
    second = Guest(first.path).press("shift+up", "down")
    first.sees("2 says").press("o", "left", "H", "enter", "left")
    with pytest.raises(UserError, match="gone to its policy"):
        second.until(lambda: False)
    back = Guest(first.path, 1).at(3).press("up")
    first.press(".")
    assert [step.turn.humans for step in back.at(4).steps[1:]] == [(0, 1), (0,), (0,), (0, 1)]
    with Trace.open(tmp_path / "game") as trace:
        assert [agent.action for agent in trace[1].agents] == [UP, DOWN]
        again = Person(Game(first.game.settings, record=False), trace, at=4)
        assert again.press("p").ui.notice.startswith("The rerun matches")
        assert again.press("left").step.turn.humans == (0,)


@pytest.mark.parametrize("blind", [False, True])
def test_a_guest_can_hand_over_only_the_seats_that_are_empty(blind):
    settings = load_settings("gridworld", {"method": "none"})
    options = launch.ScreenOptions((1, 2, 3), blind=blind, no_record=True)
    with launch.host_game(settings, None, options) as host:
        first, second = (Guest(host.path, seat, visitor=True).press("down") for seat in (0, 1))
        assert "H fills the seat" in first.catch_up().text and first.step.step == 0
        first.press("H", "enter").at(1)
        assert second.at(1).snapshot.company.missing == () and "H" not in second.frame.keys
        third = Guest(host.path, 2).press("down")
        assert third.frame.moved and first.press("down").step.step == 1
        assert second.press("down").at(2)


def test_a_spectator_steps_back_and_asks_why_without_moving_anyone(host):
    first = host()
    second, spectator = Guest(first.path), Guest(first.path, watch=True).press()
    for step in (1, 2, 3):
        first.at(step - 1).press("down")
        second.at(step - 1).press("down").at(step)
        if step == 2:
            spectator.at(2).press(",", "3", "w")
    spectator.until(lambda: len(spectator.steps) == 4)
    assert spectator.step.step == 1 and "How it judged the step" in spectator.text
    spectator.press("escape", "i", "t", "n", "m", "end", ".", "left", "end")
    assert (spectator.step.step, len(first.game.traces), len(first.game.traces[0])) == (3, 1, 4)


def test_the_next_episode_waits_for_everyone(host):
    first = host(max_steps=1, blind=True)
    second = Guest(first.path).press("down")
    first.sees("YOUR MOVE").press("down").press("d", "n")
    assert second.sees("Debrief").snapshot.blind and not first.snapshot.blind
    assert "a person" in second.text and first.step.episode == 0
    second.press("n")
    assert first.until(lambda: first.step.episode == 1).snapshot.blind


def sent_to_a_guest(first):
    """Every byte that seat 2 is sent in three steps."""
    sent = b""
    with raw(first.path, wire.Join(VERSION), requests.Refresh()) as link:
        received = messages(link)
        for step in range(4):
            for message in received:
                sent += message
                if msgspec.msgpack.decode(message).get("answer"):
                    break
            if step < 3:
                first.at(step).press("down")
                wire.write(link, requests.Submit(step, Override(1, 1)))
    return sent


def test_the_bytes_of_a_blind_game_hold_no_secret(host):
    options = {"seed": 987654, "skills": "0.13,0.37,0.61,0.89", "broadcast": True}
    secrets = [b"thompson", b"skill", b"advantage", b"draws", b"overrides", b"\xa3own"]
    secrets += [(987654).to_bytes(4), b"gridworld"]
    sighted, blind = (sent_to_a_guest(host(blind=blind, **options)) for blind in (False, True))
    assert [secret for secret in secrets if secret not in sighted] == []
    assert [secret for secret in secrets if secret in blind] == []
    talk = re.findall(rb"speaker(.)\xa8listener(.)", blind, re.DOTALL)
    assert talk and all(b"\x01" in pair for pair in talk)


def test_a_blind_game_admits_no_spectator_and_hides_who_is_a_person(host):
    first = host(blind=True)
    with pytest.raises(UserError, match="no spectators"):
        Guest(first.path, watch=True).press()
    second = Guest(first.path).press()
    assert second.snapshot.company.awaited == ()
    assert second.press("down").snapshot.company.awaited == (None,)
    assert (second.step.turn.humans, second.snapshot.branch.controls.humans) == ((1,), (1,))


def test_a_seat_is_sent_no_shape_that_is_hidden_from_it(host):
    first = host("reference")
    second = Guest(first.path).press("h", "left")
    first.press("left")
    hidden = {shape.hidden_from for step in second.at(1).steps for shape in step.scene.shapes}
    assert hidden == {None, 0, 2}
    assert second.step.agents == first.step.agents and isinstance(second.step.agents[0].own, tuple)


@pytest.mark.parametrize(
    ("seat", "reason"), [(0, "the host's"), (2, "isn't for a person"), (None, "no seat is free")]
)
def test_a_seat_that_cant_be_had_is_refused(host, seat, reason):
    first = host()
    second = Guest(first.path).press()
    with pytest.raises(UserError, match=reason):
        Guest(first.path, seat).press()
    assert second.catch_up().frame.human == 1


@pytest.mark.parametrize("blind", [False, True])
def test_a_bad_move_is_refused_and_the_game_goes_on(host, blind):
    first = host(blind=blind)
    second = Guest(first.path).press()
    moves = [Override(99, 1), Override("x", 1), Override(1, 7), Override(1, -1)]
    moves += [Override(commands={n: a}) for n, a in ((9, 1), (-1, 1), (1, 1), (0, (1, {})))]
    moves += [Override(commands={0: 1, 2: 1})]
    bad = [requests.Submit(0, move) for move in moves]
    for request in (*bad, requests.GiveOrder(0, "x"), requests.NewEpisode(True)):
        assert second.ask(request).snapshot.refusal, request
    first.press("down")
    assert second.press("down").at(1)


def test_what_is_no_request_ends_only_that_connection(host):
    first = host()
    too_long = (wire.LONGEST_REQUEST + 1).to_bytes(4)
    hosts_own = msgspec.msgpack.encode(requests.HandOver(0))
    for data in (too_long, b"\0\0\0\3abc", len(hosts_own).to_bytes(4) + hosts_own):
        with raw(first.path, wire.Join(VERSION)) as link:
            link.sendall(data)
            list(messages(link))  # returns when the host hangs up
        first.sees("Dropped: 2")
    assert first.catch_up().snapshot.branch.controls.humans == (0, 1)


def test_requests_past_the_rate_wait(host):
    first = host()
    with raw(first.path, wire.Join(VERSION)) as link:
        began, answers = time.monotonic(), 0
        for _ in range(21):
            wire.write(link, requests.Refresh())
        for message in messages(link):
            if (answers := answers + ("answer" in msgspec.msgpack.decode(message))) == 21:
                break
    assert answers == 21 and time.monotonic() - began >= 20 / hosting.REQUESTS_A_SECOND


def test_only_this_account_can_enter_the_sockets_folder(host, monkeypatch, tmp_path):
    folder = host().path.parent
    folder.chmod(0o777)
    assert stat.S_IMODE(wire.socket_folder().stat().st_mode) == 0o700
    assert folder.stat().st_uid == os.getuid()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("long" * 30)))
    with pytest.raises(UserError, match="short path"):
        host()


def test_a_visitor_is_told_of_no_file_and_no_error(tmp_path, monkeypatch):
    world = tmp_path / "private.py"
    world.write_text(
        "from gymnasium.envs.toy_text import FrozenLakeEnv\nclass Lake(FrozenLakeEnv): ..."
    )
    settings = load_settings(f"{world}:Lake", {"method": "none"})
    with launch.host_game(settings, None, launch.ScreenOptions((1,), no_record=True)) as host:
        assert "private" in repr(Guest(host.path).press().snapshot)
        visitor = Guest(host.path, 0, visitor=True).press()
        assert "private" not in repr(visitor.snapshot) and not visitor.snapshot.company.join
        monkeypatch.setattr(Episode, "advance", Mock(side_effect=OSError(str(world))))
        with pytest.raises(UserError, match=r"^the game has ended$") as ending:
            visitor.press("enter", "enter")
        assert not isinstance(ending.value, requests.Ended)
    assert "private" in str(host.owner.failure)


def test_join_names_the_games_that_it_could_mean(host, cli):
    assert "no game is running" in cli("join").err
    hosts = host(), host()
    assert all(each.path.name in cli("join").err for each in hosts)
    assert "no game is named 'x'" in cli("join", "x").err


def test_two_terminals_play_one_game():
    arguments = "gridworld", "--human", 1, "--human", 2, "--method", "none"
    with Terminal(*arguments) as first:
        first.wait_for("match-tui join")
        with Terminal("join") as second:
            second.wait_for("YOUR MOVE")
            first.press(RIGHT)
            second.press(RIGHT)
            first.wait_for("step 1")
            second.wait_for("step 1")
            first.press("q")
            assert first.wait_for_exit() == 0
            assert second.wait_for_exit() == 0
    assert b"has ended the game" in second.output and not list(wire.socket_folder().iterdir())


@pytest.mark.parametrize(
    ("options", "keys", "footer"),
    [
        ({}, "", "space . w t i ? q"),
        ({"max_steps": 1}, ".", "n , w t i ? q"),
        ({"human": 0}, "", "w t i ? q"),
        ({"human": 0, "tick": 0.01}, ["down"], "p , w t i ? q"),
        ({"human": 0, "blind": True}, ["down"], "l z ? q"),
        ({"human": (0, 1)}, "", "w ? q"),
    ],
)
def test_the_footer_offers_only_keys_that_work_now(options, keys, footer):
    def person():
        return start(**options).press(*keys)

    shown = person().text.splitlines()[-1]
    assert [offer.split()[0] for offer in shown.split("  ")] == footer.split()
    for key in footer.split()[:-1]:
        pressed = person()
        before = pressed.text
        assert pressed.press(key).text != before, key
        assert not pressed.ui.notice or "policy has it again" in pressed.ui.notice, key
