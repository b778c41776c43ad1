"""Back and forth, marks and breakpoints."""

import pytest
from msgspec.structs import replace

from match_tui.core.errors import UserError
from match_tui.play.breakpoints import parse_breakpoint
from match_tui.play.episode import Episode
from match_tui.play.game import Refused
from match_tui.play.marks import Mark, Marks
from match_tui.records import Command
from tests.play.support import run, start, steps


@pytest.fixture(scope="module")
def played():
    return run(start(experience_strength=5, max_steps=60), +1)


def test_looking_around_does_not_change_the_game():
    session = steps(start(), 6)
    session.look(2)
    steps(session, 8)
    unwatched = Episode(session.game.settings)
    assert session.line.trace[:] == [unwatched.step, *(unwatched.advance() for _ in range(10))]


def test_a_jump_plays_up_to_a_step_that_is_still_to_come_past_any_breakpoint():
    session = start()
    session.toggle_breakpoint("any follows any")
    session.go_to(12)
    assert run(session).step.step == 12
    session.go_to(3)
    assert (session.step.step, session.run, len(session.line.trace)) == (3, None, 13)


def test_history_runs_through_the_episodes():
    session = steps(start(), 3)
    learned = session.step.agents[0].outgoing.estimate
    session.new_episode(keep_bandits=True)
    assert session.step.agents[0].outgoing.estimate == learned != (0.5,) * 4
    steps(session, 2).new_episode(keep_bandits=False)
    assert session.step.agents[0].outgoing.estimate == (0.5,) * 4  # p = 2, over four arms

    session.look(session.index - 1)
    assert (session.step.episode, session.step.step) == (1, 2)
    session.go_to(1, episode=0)
    assert (session.index, session.line.extent(5)) == (1, range(4, 7))
    with pytest.raises(Refused, match="no further"):
        session.go_to(9)
    with pytest.raises(Refused, match="no episode 4"):
        session.go_to(0, episode=3)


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
    trace = played.line.trace
    expected = [n for n in range(1, len(trace) - 1) if holds(trace[n - 1], trace[n])]
    assert expected
    played.breakpoints = [parse_breakpoint(text, 4)]
    played.look(0)
    forwards = list(iter(lambda: run(played, +1).index, len(trace) - 1))
    backwards = list(iter(lambda: run(played, -1).index, 0))
    assert forwards == expected == backwards[::-1]


def test_a_breakpoint_chooses_the_agent_that_it_is_about():
    session = start()
    session.toggle_breakpoint("3 follows any")
    assert run(session, +1).seat == 2
    session.toggle_breakpoint("3 obeys")
    assert session.breakpoints == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [("5 follows 1", "1 to 4"), ("2 follows 2", "itself"), ("advantage > nan", "write one like")],
)
def test_a_bad_breakpoint_says_why(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_breakpoint(text, 4)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3, 1e200])
def test_an_advantage_is_large_beside_those_before_it(played, scale):
    base = replace(played.line.trace[1], commands=(Command(1, 0, 0, "followed"),))
    marks = Marks()
    for value in [9, *[1, -1] * 20, 2, -6, 7]:  # the first is large, but comes too early to tell
        agent = replace(base.agents[0], terms={"advantage": value * scale})
        marks.add(replace(base, agents=(agent, *base.agents[1:])))
    found = {n: marks.best(n, n + 1) for n in range(len(marks)) if marks.best(n, n + 1)}
    assert found == {42: Mark.LOSS, 43: Mark.GAIN}


def test_the_marks_lead_to_every_exit_and_new_hierarchy(played):
    trace, visited = played.line.trace, set()
    played.look(0)
    with pytest.raises(Refused, match="no later mark"):
        while True:
            played.go_to_mark(+1)
            visited.add(played.index)
    state = [(step.hierarchy, [agent.playing for agent in step.agents]) for step in trace]
    assert {n for n in range(1, len(trace)) if state[n] != state[n - 1]} <= visited
    assert len(visited) < len(trace) / 2
