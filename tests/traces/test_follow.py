"""`match-tui replay --follow`, on a trace that is still being written."""

import os
import subprocess
import sys
import weakref
from functools import partial

import pytest

from match_tui import Team
from match_tui.play.game import Game
from match_tui.traces import Trace
from match_tui.traces.folder import latest
from match_tui.traces.format import encode
from match_tui.traces.rerun import settings_to_play_on
from tests.outside.mocks import Counter
from tests.play.support import Person
from tests.terminal import Terminal

JOB = """
import sys, match_tui
env = match_tui.parallel_env("gridworld", method="thompson", seed=1, record=True)
env.reset()
print(flush=True)
for line in sys.stdin:
    env.step({})
"""


def follower(path, **options):
    trace = Trace.open(path, following=True)
    person = Person(Game(partial(settings_to_play_on, trace.header)), trace, **options)
    weakref.finalize(person, trace.close)
    return person


def test_the_screen_keeps_to_the_newest_step_until_the_viewer_looks_back():
    team = Team(Counter, method="thompson", record=True)
    team.step()
    person = follower(team.trace_path)
    assert person.step.step == 1
    team.play(episodes=2)
    person.until(lambda: person.step == team.last).sees("live").press(",", "w")
    team.play()
    person.until(lambda: len(person.frame.steps) == 12)
    assert (person.step.episode, person.step.step) == (1, 2)
    person.press("escape", "end")
    team.reset()
    person.until(lambda: (person.step.episode, person.step.step) == (3, 0))


def test_a_breakpoint_stops_at_its_step_among_many_that_arrive_at_once():
    team = Team(lambda: Counter(9), method="obey", record=True)
    person = follower(team.trace_path, breakpoints=("1 follows 2",))
    for actions in [{0: 0}] * 4 + [{}] * 4:
        team.step(actions)
    person.sees("Stopped at a breakpoint").until(lambda: len(person.frame.steps) == 9)
    assert person.step.step == 5


def test_a_line_that_is_half_written_waits_for_its_end(record, steps):
    path = record(True, steps[:2]).path
    line = encode(steps[2])
    with path.open("ab", buffering=0) as file:
        file.write(line[:50])
        person = follower(path)
        assert person.step == steps[1] and "cut short" not in person.text
        file.write(line[50:] + encode(steps[3])[:-1])
        person.at(2)
        file.write(b"\n")
        assert person.at(3).steps == steps[:4]


def test_the_default_is_the_newest_trace_that_is_still_being_written(cli, record):
    running, finished = record(True), record(True)
    finished.close()
    os.utime(running.path, (0, 0))  # files that are written in quick succession may share a time
    assert latest(running=True) == running.path != latest()
    running.close()
    assert "no job is recording" in cli("replay", "--follow").err


@pytest.mark.parametrize("option", [["--at", 2], ["--human", 1]])
def test_options_that_make_no_sense_with_it_are_refused(cli, path, option):
    assert "leave out" in cli("replay", "--follow", path, *option).err


def test_the_screen_outlives_a_job_that_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", JOB], **pipes) as job:
        job.stdout.readline()
        with Terminal("replay", "--follow") as terminal:
            terminal.wait_for("step 0 ")
            job.stdin.write(b"\n" * 5)
            terminal.wait_for("step 5 ")
            job.kill()
            terminal.wait_for("THE JOB HAS ENDED")
            terminal.press(",")
            terminal.wait_for("step 4 ")
            terminal.press("q")
            assert terminal.wait_for_exit() == 0
