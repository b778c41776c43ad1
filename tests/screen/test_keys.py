"""The app, by its keys."""

import random
import threading

import pytest
from textual import events

from match_tui.play.episode import Episode
from match_tui.scenarios import practice
from match_tui.ui import controller
from match_tui.ui.keys import KEYS
from tests.play.support import start


@pytest.mark.parametrize("options", [{"method": "adaptive"}, {"experience_strength": 50}])
def test_good_advice_wins_trust_and_bad_advice_loses_it(options, tmp_path):
    corridor = tmp_path / "corridor.txt"
    corridor.write_text("." * 30 + "S" + "." * 30 + "E")

    def trust_after(advice):
        person = start(human=0, map=corridor, skills="0.5,0.5", trust_human=0.5, **options)
        person.press(*["c", advice, "left"] * 30)
        assert "step 30" in person.text and " your " in person.text
        return person.step.agents[1].trust[0]

    assert trust_after("left") < 0.5 < trust_after("right")


def test_play_pause_step_back_why_and_help():
    person = start("generic", max_steps=1_000_000)
    assert "step 2" in person.press(*"...,").text
    assert "Why  2" in person.press(*"2w").text
    for key in ("?", "f1"):
        text = person.press(key).text
        assert "lets a team learn" in text and "step 2" in text and "Play or pause" in text
        person.press("escape")
    person.press(*"++++", "space").until(lambda: person.step.step > 10)
    assert "paused" in person.press("space").text
    assert person.press("q").ui.ended


def test_the_dialogs_jump_set_a_breakpoint_and_start_a_what_if():
    person = start(max_steps=30)
    assert "step 9" in person.press(*"g9", "enter").text
    person.press(*"bany follows 4", "enter", "R")
    assert "Stopped at a breakpoint: any follows 4" in person.text
    name = f"B {person.ui.seat + 1} follows nobody at {person.step.step}"
    assert name in person.press(*"winobody", "enter").text
    person.press("b", "enter", "r").sees("A ended at 30")
    assert "Outcomes" in person.text
    assert "Episode over" in person.press(*"xv").text
    assert person.frame.branch.name == "original"


def test_the_palette_changes_the_method():
    person = start().press("ctrl+p", *"change the")
    assert "key: m" in person.text and "key: n" not in person.text
    assert "Change the method to" in person.press("enter").text
    assert "method changed to ucb" in person.press(*"ucbx", "backspace", "enter", ".").text


def test_the_list_of_marks_opens_at_the_next_one():
    person = start(experience_strength=5).press(*"g40", "enter", *"g20", "enter")
    marked = [index for index, mark in enumerate(person.frame.branch.marks) if mark]
    assert marked[1] < 20
    assert person.press("g", "enter").ui.index == min(index for index in marked if index >= 20)


def test_the_end_shows_each_score_beside_the_score_alone():
    person = start(skills="0.7,1", method="oracle").press("r").sees(" 5.33 ")  # exact, for skill 1
    assert " 0.93 " in person.text
    assert "episode 2" in person.press("n").text


def test_a_gain_that_is_only_rounding_shows_as_0(tmp_path):
    (tmp_path / "map").write_text("S" + "." * 255 + "\n" + "." * 255 + "E")
    person = start(map=tmp_path / "map", skills="0,0.1", method="none", max_steps=200).press("r")
    person.until(lambda: person.snapshot.alone.scores)
    assert person.frame.scores[0] != person.snapshot.alone.scores[0]
    assert "e-1" not in person.text and "-4.33      0" in person.text


def test_any_move_can_be_picked_or_typed():
    person = start("Taxi-v4", human=0)
    move = person.snapshot.prompt.legal[-1]
    assert person.press(*f"aaction {move}", "enter").step.agents[0].action == move
    person = start("Pendulum-v1", human=0).press(*"a-1.5", "enter")
    assert person.step.agents[0].action == (-1.5,)


def click_on(person, text):
    lines = person.text.splitlines()
    y = next(y for y, line in enumerate(lines) if text in line)
    return "click", lines[y].index(text) + 2, y


def test_a_click_chooses_an_agent_a_step_a_key_or_an_item():
    person = start().press(*"." * 16)
    person.press(("click", 50, 14), ("click", 1, 22))
    assert (person.ui.seat, person.step.step) == (2, 0)
    assert person.press(click_on(person, ". step")).step.step == 1
    assert person.press("m", ("click", 0, 0)).ui.menu is None
    assert "The method is ucb" in person.press("m").press(click_on(person, "  ucb")).text


def test_the_app_takes_keys_clicks_and_pastes():
    person = start()

    async def script(pilot):
        pilot.app.post_message(events.MouseDown(None, 50, 14, 0, 0, 1, False, False, False))
        await pilot.press("g")
        pilot.app.post_message(events.Paste("3\n"))
        await pilot.press("enter")
        while person.step.step < 3:
            await pilot.pause()
        await pilot.press("q")

    person.in_app(script)
    assert (person.ui.seat, person.step.step, person.ui.ended) == (2, 3, True)


@pytest.mark.parametrize(("scenario", "human"), [("gridworld", None), ("reference", 0)])
def test_a_burst_does_what_the_same_keys_do_one_by_one(scenario, human, monkeypatch):
    monkeypatch.setattr(controller, "SLOW", 60)  # whatever the machine's load
    rng = random.Random(1)
    timed = ("space", "q", "ctrl+q", "n", "N", "p", "f", "ctrl+p")  # start the clock, or quit
    keys = [key for key in KEYS if key not in timed] + ["enter", "escape", "down", "."] * 4
    keys += [("click", rng.randrange(80), rng.randrange(22)) for _ in range(8)]
    keys = rng.choices(keys, k=400)
    one_by_one, burst = (start(scenario, human, max_steps=12) for _ in range(2))
    for key in keys:
        one_by_one.press(key)
    burst.press(*keys)
    assert len(burst.snapshot.names) > 2
    assert (burst.text, burst.steps) == (one_by_one.text, one_by_one.steps)
    assert burst.snapshot.names == one_by_one.snapshot.names


def test_a_snapshot_stays_as_it_was_taken():
    person = start().press(".")
    taken = person.snapshot
    person.press(*"..t")
    assert (len(taken.branch.steps[:]), taken.branch.human) == (2, None)
    with pytest.raises(AttributeError, match="immutable"):
        taken.branch.name = "mine"


@pytest.fixture
def hold(monkeypatch):
    """`hold("advance")` makes that method of an episode wait until `release` is set."""
    release = threading.Event()

    def hold(name):
        usual = getattr(Episode, name)
        monkeypatch.setattr(Episode, name, lambda *given: release.wait() and usual(*given))
        return release

    yield hold
    release.set()


def test_the_keys_answer_during_a_slow_step_of_a_run(hold):
    person = start().press(*"...")
    release = hold("advance")
    person.send("space").sees("▶ working…").send(",", "w").sees("Why")
    release.set()
    assert "step 2  of 4" in person.press("escape").text


def test_keys_that_need_the_game_wait_their_turn_and_the_others_do_not(hold):
    person = start()
    release = hold("prompt")
    person.send("t").sees("working…").send("?").sees("Help").send("escape", "down", "up")
    release.set()
    assert [step.agents[0].action for step in person.press().steps[1:]] == [2, 0]


def test_the_header_says_how_far_practice_has_come(monkeypatch):
    release, usual = threading.Event(), practice.practise
    monkeypatch.setattr(practice, "practise", lambda *given: release.wait() and usual(*given))
    person = start("CartPole-v1", method="adaptive", practice_steps=100)
    try:
        person.send(".").sees("working… Seat 1 practises: 0%")
    finally:
        release.set()
    assert "working" not in person.at(1).text


def test_q_ends_a_game_that_hangs_but_is_text_in_a_dialog(hold):
    person = start()
    hold("advance")
    assert not person.send(*"..g").sees("working…").send("q").ui.ended
    person.controller.events.clear()
    assert person.send(*"..q").ui.ended


def test_escape_cancels_a_rerun(hold):
    person = start().press(*"...")
    release = hold("advance")
    person.send(*"imute", "enter").sees("rerunning: 0%").send("escape")
    person.until(lambda: not person.controller.events)
    release.set()
    assert person.press().ui.notice == "The rerun was cancelled."
    assert person.snapshot.names == ("original",)
