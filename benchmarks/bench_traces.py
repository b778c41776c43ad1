"""Long traces, beside the standard library reading the same file."""

import json
import os
import random
import time
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from benchmarks.keys import shown_at
from benchmarks.measure import Row
from match_tui.play.branch import Branch
from match_tui.play.episode import Episode
from match_tui.records import Opening, Step
from match_tui.scenarios import BUILT_IN, load_settings
from match_tui.traces import Header, Trace
from tests.terminal import Terminal

STEPS = 100_000
SIXTEEN = {"skills": ",".join(str(seat / 15) for seat in range(16))}


def play(scenario: str, options: dict[str, str]) -> tuple[Header, list[Step]]:
    settings = load_settings(scenario, {"max_steps": 200, **options})
    episode = Episode(settings)
    steps = [episode.step]
    while not episode.step.done:
        steps.append(episode.advance())
    return Header.of(settings, episode.scenario.stage), steps


def record(path: Path, header: Header, episode: list[Step], steps: int) -> None:
    """One real episode, over and over."""
    with Trace.create(header, path) as trace:
        for index in range(steps):
            number, step = divmod(index, len(episode))
            opening = None if step else Opening(number)
            trace.append(replace(episode[step], episode=number, opening=opening))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def parse_with_json(path: Path) -> None:
    with path.open("rb") as file:
        for line in file:
            json.loads(line)


def rows() -> Iterator[Row]:
    for name, options in [*((name, {}) for name in BUILT_IN), ("gridworld", SIXTEEN)]:
        header, episode = play(name, options)
        with TemporaryDirectory() as folder:
            path = Path(folder, "game.jsonl")
            record(path, header, episode, len(episode))
            what = f"Trace on disk: {name}, {len(header.stage.seats)} seats"
            yield Row(what, path.stat().st_size / len(episode) / 1000, "KB a step")
    yield from long_trace({}, STEPS, beside_json=True)
    yield from long_trace({}, 10 * STEPS)
    yield from long_trace(SIXTEEN, STEPS)


def long_trace(options: dict[str, str], steps: int, beside_json: bool = False) -> Iterator[Row]:
    header, episode = play("gridworld", options)
    what = f"Trace of {steps:,} steps, {len(header.stage.seats)} seats"
    with TemporaryDirectory() as folder:
        path = Path(folder, "game.jsonl")
        writing = seconds(lambda: record(path, header, episode, steps))
        yield Row(f"{what}: record a step", writing / steps * 1e6, "µs")
        with path.open("rb") as file:
            os.fsync(file.fileno())  # or the disk would still be busy with it

        peer = seconds(lambda: parse_with_json(path)) if beside_json else None
        opening = seconds(lambda: Trace.open(path).close())
        yield Row(f"{what}: open", opening, "s", "json.loads", peer, "2 s" * (steps == STEPS))

        tracemalloc.start()
        with Trace.open(path) as trace:
            held = tracemalloc.get_traced_memory()[0]
            tracemalloc.stop()
            yield Row(f"{what}: memory", held / 1e6, "MB")
            places = random.Random(0).sample(range(steps), 1000)
            slowest = max(seconds(lambda at=at: trace[at]) for at in places)
            yield Row(f"{what}: slowest of 1,000 seeks", slowest * 1000, "ms", goal="50 ms")
            marking = seconds(lambda: Branch("recording", trace).mark(steps))
            yield Row(f"{what}: all marks, in the background", marking, "s")

        started = time.perf_counter()
        with Terminal("replay", path, "--at", len(episode) // 2) as terminal:
            shown = shown_at(terminal, f"step {len(episode) // 2} ") - started
        yield Row(f"{what}: `replay` to its first frame", shown, "s", goal="2 s" * (steps == STEPS))
