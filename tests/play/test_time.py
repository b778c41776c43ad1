"""Back and forth, marks and breakpoints."""

import pytest
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.play.breakpoints import parse_breakpoint
from match_tui.play.episode import Episode
from match_tui.play.marks import Mark, Marker
from match_tui.records import Command
from tests.play.support import start


@pytest.fixture
def played():
    return start(experience_strength=5, max_steps=60).press("r")


def test_looking_around_does_not_change_the_game():
    person = start().press(*"......,,,,........")
    unwatched = Episode(person.game.settings)
    assert person.steps == [unwatched.step, *(unwatched.advance() for _ in range(10))]


def test_a_jump_plays_up_to_a_step_that_is_still_to_come_past_any_breakpoint():
    person = start().press(*"bany follows any", "enter", *"g12", "enter")
    assert person.step.step == 12
    person.press(*"g3", "enter")
    assert (person.step.step, person.ui.run, len(person.steps)) == (3, None, 13)


def test_history_runs_through_the_episodes():
    person = start().press(*"...")
    learned = person.step.agents[0].outgoing.estimate
    assert person.press("n").step.agents[0].outgoing.estimate == learned != (0.5,) * 4
    assert person.press(*"..N").step.agents[0].outgoing.estimate == (0.5,) * 4  # p = 2, four arms

    assert (person.press(",").step.episode, person.step.step) == (1, 2)
    person.press(*"g1:1", "enter")
    assert (person.ui.index, person.frame.steps.extent(5)) == (1, range(4, 7))
    assert "no further" in person.press(*"g9", "enter").ui.notice
    assert "no episode 4" in person.press(*"g4:0", "enter").ui.notice


def replied(fate, listener, speaker):
    return lambda before, step: any(
        (c.fate, c.listener, c.speaker) == (fate, listener, speaker) for c in step.commands
    )


def scored(test):
    return lambda before, step: any(
        agent.followed not in (None, seat) and test(agent.terms["advantage"])
        for seat, agent in enumerate(step.agents)
    )


@pytest.mark.parametrize(
    ("text", "holds"),
    [
        ("2 follows any", lambda before, step: step.agents[1].followed not in (None, 1)),
        ("  1  IGNORES 3 ", replied("ignored", 0, 2)),
        ("hierarchy", lambda before, step: before.hierarchy != step.hierarchy),
        ("advantage>.4", scored(lambda value: value > 0.4)),
        ("any advantage < -1", scored(lambda value: value < -1)),
        ("4 finishes", lambda before, step: before.agents[3].playing > step.agents[3].playing),
    ],
)
def test_a_run_stops_wherever_a_breakpoint_holds_in_both_directions(played, text, holds):
    trace = played.steps
    expected = [n for n in range(1, len(trace) - 1) if holds(trace[n - 1], trace[n])]
    assert expected
    played.press("b", *text, "enter", "home")
    forwards = list(iter(lambda: played.press("r").ui.index, len(trace) - 1))
    backwards = list(iter(lambda: played.press("R").ui.index, 0))
    assert forwards == expected == backwards[::-1]


def test_a_breakpoint_chooses_the_agent_that_it_is_about():
    person = start().press(*"b3 follows any", "enter", "r")
    assert person.ui.seat == 2
    assert person.press(*"b3 obeys", "enter").ui.breakpoints == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [("5 follows 1", "1 to 4"), ("2 follows 2", "itself"), ("advantage > nan", "write one like")],
)
def test_a_bad_breakpoint_says_why(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_breakpoint(text, 4)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3, 1e200])
def test_an_advantage_is_large_beside_those_before_it(scale):
    base = replace(start().press(".").step, commands=(Command(1, 0, 0, "followed"),))
    marker = Marker()
    for value in [9, *[1, -1] * 20, 2, -6, 7]:  # the first is large, but comes too early to tell
        agent = replace(base.agents[0], terms={"advantage": value * scale})
        marker.add(replace(base, agents=(agent, *base.agents[1:])))
    found = {n: mark for n, mark in enumerate(marker.marks) if mark}
    assert found == {42: Mark.LOSS, 43: Mark.GAIN}


def test_the_marks_lead_to_every_exit_and_new_hierarchy(played):
    trace, visited = played.press("home").steps, set()
    while "no later mark" not in played.press("]").ui.notice:
        visited.add(played.ui.index)
    state = [(step.hierarchy, [agent.playing for agent in step.agents]) for step in trace]
    assert {n for n in range(1, len(trace)) if state[n] != state[n - 1]} <= visited
    assert len(visited) < len(trace) / 2
