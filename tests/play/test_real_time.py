"""Ticks, following, and commands by one key. The tests move the clock by hand."""

import time
from types import SimpleNamespace

import pytest

from match_tui.play import owner, session
from match_tui.ui import controller
from tests.play.support import start

UP, DOWN, RIGHT, LEFT, STAY, INTERACT = range(6)


@pytest.fixture
def tick(monkeypatch):
    """`tick(person)` lets a second pass, in which a game at 1 step a second makes a step."""
    clock = SimpleNamespace(now=0.0, time=time.time)
    clock.monotonic = lambda: clock.now
    for module in (controller, owner, session):
        monkeypatch.setattr(module, "time", clock)

    def tick(person, times=1):
        for _ in range(times):
            clock.now += 1
            person.press().catch_up().catch_up().press()
        return person

    return tick


def moves(person):
    return [step.agents[0].action for step in person.game.traces[0][1:]]


def test_the_clock_starts_with_a_move_and_no_key_means_stay(tick):
    person = tick(start("kitchen", 0, tick=1), 3)
    assert person.step.step == 0 and "a move starts the clock" in person.text
    assert moves(tick(person.press("left"), 2)) == [LEFT, STAY, STAY]


def test_where_there_is_no_staying_the_seats_policy_moves(tick):
    person = start(human=0, tick=1, skills="1,1").press("left")
    suggestion = person.snapshot.prompt.suggestion
    assert moves(tick(person)) == [3, suggestion]


def test_keys_never_pile_up(tick):
    person = start("kitchen", 0, tick=1).press(".").press(*["up"] * 50, "down")
    assert "next: face down" in person.text
    assert moves(tick(person, 3)) == [STAY, DOWN, STAY, STAY]


def test_a_wrong_key_does_not_stop_the_clock_and_p_does(tick):
    person = start("kitchen", 0, tick=1, method="none").press(".", "2")
    assert "no command" in person.ui.notice and tick(person).step.step == 2
    assert tick(person.press("p"), 3).step.step == 2


def test_the_owner_is_told_when_a_moves_key_came(tick, monkeypatch):
    entries, play_step = [], session.Session.play_step
    monkeypatch.setattr(
        session.Session,
        "play_step",
        lambda self: entries.append(self.next.entries) or play_step(self),
    )
    person = start("kitchen", 0, tick=1)
    person.controller.draw()
    tick(tick(person, 2).press("left"))
    by_key, by_tick = entries
    assert (by_key[0].moved.reaction, by_tick) == (2, {})
    assert by_key[0].moved.time == pytest.approx(time.time(), abs=60)


@pytest.mark.parametrize("real_time", [None, 1])
def test_following_obeys_a_teammate_until_the_human_moves(tick, real_time):
    person = start(human=0, tick=real_time, broadcast=True, skills="0,0,0")
    person.ui.speed = 1
    assert "following 3" in tick(person.press("3", "f"), 3).text
    tick(person.press("up"), 2)
    followed = [step.agents[0].followed for step in person.steps[1:]]
    assert followed == [2] * 4 + [0] * 2 if real_time else [2] * 5 + [0]


@pytest.mark.parametrize(
    ("key", "action"), [("shift+left", LEFT), ("W", UP), ("E", INTERACT), (">", STAY)]
)
def test_one_key_commands(key, action):
    person = start("kitchen", 0).press(key, ".")
    assert person.step.turn.overrides[0].commands == {1: action}


def test_a_held_key_is_drawn_once(tick):
    person = start("kitchen", 0, tick=1).press(".", "up")
    drawn = person.controller.draw()
    assert person.press("up", "up").controller.draw() is drawn
    assert person.press("down").controller.draw() is not drawn


def test_keys_play_no_step_while_the_screen_cant_be_seen():
    person = start("kitchen", 0, tick=0.001).press("up")
    person.controller.held = True
    person.until(lambda: person.controller.idle and not person.snapshot.ticking)
    assert person.send("down", "left", "down").catch_up().step.step == 1
    person.controller.held = False
    assert moves(person.press()) == [UP, DOWN]


def test_the_header_counts_the_time_down(tick):
    person = start("kitchen", 0, tick=1, max_steps=100).press(".")
    assert "1:39 left" in person.text and "1:36 left" in tick(person, 3).text


def test_a_key_that_just_misses_a_tick_counts_for_the_next(tick):
    person = start("kitchen", 0, tick=1).press(".")
    actions = person.controller.actions
    person.owner.do(lambda session: session.play_step())
    person.controller._start(actions.do("move_key", "down"))  # before it has seen that step
    assert moves(tick(person.press())) == [STAY, STAY, DOWN]


@pytest.mark.parametrize(("limit", "shown"), [(90, True), (None, False)])
def test_the_time_left_shows_only_if_the_episode_has_a_stated_limit(limit, shown):
    header = start("CliffWalking-v1", human=0, tick=1, max_steps=limit).text.splitlines()[0]
    assert ("1:30 left" in header, "left" in header) == (shown, shown)
