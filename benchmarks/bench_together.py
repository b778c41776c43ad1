"""Real-time cooking in ptys, alone and as two people, and joining a game that has run for long.

The cooks play blind. CPU time is that of the whole processes, so it counts the game, the sockets,
the drawing and Textual.
"""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.keys import KEY_REPEAT, p95, shown_at
from benchmarks.measure import Row
from tests.terminal import DOWN, LEFT, RIGHT, UP, Terminal

TICK, STEPS, LONG_GAME = 6, 42, 2000
KITCHEN = "kitchen", "--tick", TICK, "--blind", "--human", 1


def rows() -> Iterator[Row]:
    with (
        TemporaryDirectory() as folder,
        patch.dict(os.environ, XDG_DATA_HOME=folder, XDG_STATE_HOME=folder),
    ):
        for keys, how in ((0, "no key"), (1, "a key a step"), (5, "a key held down")):
            yield from cooking(f"one cook, {how}", keys, KITCHEN)
        yield from cooking("two cooks, a key a step", 1, (*KITCHEN, "--human", 2), ("join",))
        yield from joining()


def cooking(what: str, keys: int, *commands: tuple[object, ...]) -> Iterator[Row]:
    with ExitStack() as stack:
        people = []
        for command in commands:
            people.append(stack.enter_context(Terminal(*command)))
            people[-1].wait_for("YOUR MOVE")
            people[-1].read_until_quiet(1)
        for person in people:
            person.press(UP)
        spent, delays = -sum(person.cpu_seconds for person in people), []
        for step, key in zip(range(1, STEPS + 1), cycle((DOWN, LEFT, UP, RIGHT))):
            for person in people:
                while person.step < step:
                    assert person.read(5), person.text
            for person in people if keys else ():
                pressed = time.perf_counter()
                person.press(key)
                person.read(5)
                delays.append((time.perf_counter() - pressed) * 1000)
                for _ in range(keys - 1):
                    time.sleep(1 / KEY_REPEAT)
                    person.press(key)
        spent += sum(person.cpu_seconds for person in people)
    each = spent / STEPS / len(people) * 1000
    yield Row(f"CPU for each person and step: {what}", each, "ms", goal="about 6 ms")
    if keys == 1:
        yield Row(f"Key to paint, 95th percentile: {what}", p95(delays), "ms")


def joining() -> Iterator[Row]:
    arguments = "generic", "--method", "thompson", "--max-steps", LONG_GAME, "--tick", 10_000
    with Terminal(*arguments, "--human", 1, "--human", 2) as host:
        host.wait_for("match-tui join")
        yield Row("Joining a new game", time_to_join(0), "ms")
        with Terminal("join") as guest:
            guest.wait_for("YOUR")
            guest.press("\r")
            host.press("\r")
            host.wait_until(lambda: host.step == LONG_GAME)
        host.read_until_quiet(1)
        yield Row(f"Joining after {LONG_GAME:,} steps", time_to_join(LONG_GAME), "ms")


def time_to_join(step: int) -> float:
    """From the start of the process to the first frame of the game."""
    times = []
    for _ in range(5):
        started = time.perf_counter()
        with Terminal("join", "--watch") as spectator:
            times.append((shown_at(spectator, f"step {step}") - started) * 1000)
    return median(times)
