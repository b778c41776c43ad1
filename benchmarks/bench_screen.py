"""The screen in a pty, beside a bare Textual app."""

import os
import time
from collections.abc import Iterator
from compileall import compile_dir
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks.keys import BARE, ENDLESS, SIXTEEN, p95, pause_by_key, shown_at, step_by_key
from benchmarks.measure import Row, rate
from match_tui.play.episode import Episode
from match_tui.scenarios import load_settings
from tests.terminal import MATCH_TUI, Terminal

SMALL, LARGE = (80, 24), (200, 60)
STARTS, STEPS = 7, 100
GAMES = [
    ("gridworld", ("gridworld",), SMALL),
    ("cartpole", ("cartpole",), SMALL),
    ("reference", ("reference",), SMALL),
    ("generic", ("generic",), SMALL),
    ("16 agents", ("gridworld", *SIXTEEN), SMALL),
    ("kitchen", ("kitchen",), SMALL),
    ("a blind cook", ("kitchen", "--human", "1", "--blind"), SMALL),
    ("gridworld", ("gridworld",), LARGE),
    ("reference", ("reference",), LARGE),
    ("16 agents", ("gridworld", *SIXTEEN), LARGE),
]

Command = tuple[str, ...]
Size = tuple[int, int]


def rows() -> Iterator[Row]:
    # As an installer does. Else, with PYTHONDONTWRITEBYTECODE, only our code is compiled each time.
    for folder in ("match_tui", "envs", "policies"):
        compile_dir(Path(__file__).parents[1] / folder, quiet=1)
    with TemporaryDirectory() as folder, patch.dict(os.environ, XDG_DATA_HOME=folder):
        for number, (name, arguments, size) in enumerate(GAMES):
            what, command = "{} at {}×{}".format(name, *size), (*MATCH_TUI, *arguments, "--paused")
            yield from one_game(what, command, size, has_goals=number == 0)
        yield idle("paused", "--paused")
        yield idle("waiting for the human", "--human", "1")
        yield idle("before the first tick", "--human", "1", "--blind", "--tick", "6")
        yield from full_speed()
        yield growth()


def one_game(what: str, command: Command, size: Size, has_goals: bool) -> Iterator[Row]:
    starts = [(first_frame(command, size), first_frame(BARE, size)) for _ in range(STARTS)]
    ours, bare = map(median, zip(*starts, strict=True))
    yield Row(f"First frame: {what}", ours, "ms", "bare app", bare, "at most 1.6" * has_goals)

    if has_goals:  # Textual is imported after our first frame, so a key may have to wait for it
        starts = [(first_step(command), first_step(BARE)) for _ in range(STARTS)]
        ours, bare = map(median, zip(*starts, strict=True))
        yield Row(f"Start to the answer to a first key: {what}", ours, "ms", "bare app", bare)

    small = size == SMALL
    (delays, sizes), (bare_delays, _) = stepped(command, size), stepped(BARE, size)
    yield Row(f"Bytes a step, median: {what}", median(sizes), "B", goal="1,500 B" * small)
    yield Row(f"Bytes a step, 95th percentile: {what}", p95(sizes), "B")
    what = f"Key to paint, 95th percentile: {what}"
    yield Row(what, p95(delays), "ms", "bare app", p95(bare_delays), "16 ms" * small)


def first_frame(command: Command, size: Size) -> float:
    started = time.perf_counter()
    with Terminal(program=command, size=size) as terminal:
        return (shown_at(terminal, "step 0") - started) * 1000


def first_step(command: Command) -> float:
    started = time.perf_counter()
    with Terminal(program=command) as terminal:
        shown_at(terminal, "step 0")
        terminal.press(".")
        return (shown_at(terminal, "step 1") - started) * 1000


def stepped(command: Command, size: Size) -> tuple[list[float], list[int]]:
    samples: list[tuple[float, int]] = []
    seeds = count()
    while len(samples) < STEPS:
        with Terminal("--seed", next(seeds), program=command, size=size) as terminal:
            terminal.wait_for("step 0")
            terminal.read_until_quiet()
            terminal.wait_until(lambda: "working" not in terminal.top_line)
            samples += step_by_key(terminal, STEPS - len(samples), quiet=0.05)
    return [delay for delay, _ in samples], [size for _, size in samples]


def idle(state: str, *options: str) -> Row:
    with Terminal("gridworld", *options) as terminal:
        terminal.wait_for("step 0")
        terminal.read_until_quiet(1)
        return Row(f"Bytes in 5 s, {state}", len(terminal.read(5)), "B", goal="0 B")


def full_speed() -> Iterator[Row]:
    with Terminal(*ENDLESS) as terminal:
        started = shown_at(terminal, "full speed")
        while time.perf_counter() < started + 3:
            terminal.read()
        spent = time.perf_counter() - started
        steps = terminal.step
        delays = pause_by_key(terminal, 40, playing=0.15)
    episode = Episode(load_settings("generic", {"max_steps": 1_000_000}))
    unwatched = rate(lambda: len([episode.advance()]))
    yield Row("Full speed on screen: generic", steps / spent, "steps/s", "no screen", unwatched)
    yield Row("Key to paint at full speed, 95th percentile", p95(delays), "ms")


def growth() -> Row:
    with Terminal(*ENDLESS) as terminal:
        held = []
        for step in (5000, 25_000):
            while terminal.step < step:
                assert terminal.read(5), terminal.text
            pages = Path(f"/proc/{terminal.process.pid}/statm").read_text().split()[1]
            held.append(int(pages) * os.sysconf("SC_PAGESIZE"))
    return Row("Memory gained from step 5,000 to 25,000", (held[1] - held[0]) / 1e6, "MB")
