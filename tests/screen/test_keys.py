"""The app, by its keys."""

import threading

import pytest

from tests.play.support import start, steps
from tests.screen.support import use


@pytest.mark.parametrize("options", [{"method": "adaptive"}, {"experience_strength": 50}])
def test_good_advice_wins_trust_and_bad_advice_loses_it(options, tmp_path):
    corridor = tmp_path / "corridor.txt"
    corridor.write_text("." * 30 + "S" + "." * 30 + "E")

    def trust_after(advice):
        session = start(human=0, map=corridor, skills="0.5,0.5", trust_human=0.5, **options)

        async def script(person):
            await person.press(*["c", advice, "left"] * 30)
            await person.sees("step 30")
            await person.sees(" your ")  # whether the last command was obeyed

        use(session, script)
        return session.step.agents[1].trust[0]

    assert trust_after("left") < 0.5 < trust_after("right")


def test_play_pause_step_back_why_and_help():
    session = start("generic", max_steps=1_000_000)

    async def script(person):
        await person.press(".", ".", ".", ",")
        await person.sees("step 2")
        await person.press("2", "w")
        await person.sees("Why  2")
        for key in ("question_mark", "f1"):
            await person.press(key)
            await person.sees("an exit")  # the help's last words
            assert "step 2" in person.text and "all commands" in person.text
            await person.press("escape")
        await person.press("escape", *"++++", "space")
        await person.until(lambda: session.step.step > 10)
        await person.press("space")
        await person.sees("paused")
        await person.pilot.press("q")
        assert person.app.return_code == 0

    use(session, script)


def test_the_dialogs_jump_set_a_breakpoint_and_start_a_what_if():
    session = start(max_steps=30)

    async def script(person):
        await person.press("g", "9", "enter")
        await person.sees("step 9")
        await person.press("b", *"any follows 4", "enter", "R")
        await person.sees("Stopped at a breakpoint: any follows 4")
        listener, step = session.seat, session.step.step
        await person.press("w", "i", *"nobody", "enter")
        await person.sees(f"B {listener + 1} follows nobody at {step}")
        await person.press("b", "enter", "r")
        await person.sees("Outcomes")
        await person.sees("A ended at 30")
        await person.press("x", "v")
        await person.sees("Episode over")
        assert session.line is session.lines[0]

    use(session, script)


def test_the_palette_changes_the_method():
    session = start()

    async def script(person):
        await person.pilot.press("ctrl+p", *"change the")
        await person.sees("key: m")
        await person.until(lambda: "key: n" not in person.text)
        await person.pilot.press("enter")
        await person.sees("Change the method to")
        await person.press(*"ucb", "enter", ".")
        await person.sees("method changed to ucb")

    use(session, script)


@pytest.mark.parametrize("size", [(80, 24), (1, 1)])
def test_paging_works_in_a_list_that_has_no_room(size):
    session = start()

    async def script(person):
        await person.pilot.press("ctrl+p", "n", "pagedown", "pagedown", "pageup", "escape")
        await person.until(lambda: len(person.app.screen_stack) == 1)
        await person.press("m", "pagedown", "pagedown", "ctrl+p", "pageup", "up", "down", "enter")
        await person.until(lambda: session.line.controls.method == "adaptive")

    use(session, script, size)


def test_a_what_if_starts_at_the_step_that_its_dialog_names():
    session = steps(start(), 3)

    async def script(person):
        await person.press("i")
        await person.sees("at step 3")
        person.app.player.submit(session.forward)  # as a slow step that was under way
        await person.press(*"mute", "enter")
        await person.sees("B 1 muted from 3")

    use(session, script)


def test_the_list_of_marks_opens_at_the_next_one():
    session = steps(start(method="adaptive"), 40)
    session.look(20)
    mark = session.line.marks.next(19, +1)

    async def script(person):
        await person.press("g", "enter")
        await person.sees(f"step {mark} ")

    assert session.line.marks.next(20, -1) and mark > 20
    use(session, script)


def test_a_double_click_takes_a_choice_once_and_a_stale_click_none():
    session = start()

    async def script(person):
        await person.press("m")
        await person.sees("oracle")
        options = person.app.screen.options
        stale = options.OptionSelected(options, options.options[5], 5)
        await person.press(*"ucb")
        await person.until(lambda: options.option_count == 1)
        options.post_message(stale)
        options.action_select()
        options.action_select()
        await person.sees("The method is ucb")
        await person.press("ctrl+p")
        await person.sees("Search for commands")
        palette = person.app.screen
        palette.dismiss()
        palette.dismiss()
        await person.press(".")
        await person.sees("step 1")

    use(session, script)


def test_the_end_shows_each_score_beside_the_score_alone():
    session = start(skills="0.7,1", method="oracle")

    async def script(person):
        await person.press("r")
        await person.sees(" 5.33 ")  # solved exactly, for skill 1
        assert " 0.93 " in person.text
        await person.press("n")
        await person.sees("episode 2")

    use(session, script)


def test_any_move_can_be_picked_or_typed():
    async def pick(person):
        await person.press("a", *str(move), "enter")

    session = start("Taxi-v4", human=0)
    move = session.ask().legal[-1]
    use(session, pick)
    assert session.step.agents[0].action == move

    session, move = start("Pendulum-v1", human=0), -1.5
    use(session, pick)
    assert session.step.agents[0].action == (-1.5,)


def test_a_click_chooses_an_agent_or_a_step():
    session = steps(start(), 16)

    async def script(person):
        await person.pilot.click(offset=(50, 14))
        await person.pilot.click(offset=(1, 22))
        assert (session.seat, session.step.step) == (2, 0)

    use(session, script)


def test_the_keys_answer_during_a_slow_step():
    session = steps(start(), 3)
    began, release, advance = threading.Event(), threading.Event(), session.line.episode.advance
    session.line.episode.advance = lambda turn: (began.set(), release.wait(), advance(turn))[-1]

    async def script(person):
        await person.press("space")
        await person.until(began.is_set)
        await person.press(",", "w")
        await person.sees("Why")
        release.set()
        await person.until(lambda: len(session.line.trace) == 5)
        await person.press("escape")
        await person.sees("step 2  of 4")

        began.clear()
        release.clear()
        await person.pilot.press("end", ".")
        await person.sees("working")
        await person.pilot.press("q")

    use(session, script)
    release.set()
    assert len(session.line.trace) == 5
