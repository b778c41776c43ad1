"""Participants in browsers, who all open a study's link at once and cook at 6 ticks a second.

Scripted WebSocket clients stand in for the browsers, on the same machine. Each has the 125×27
characters of a laptop's window, and presses a key at a random moment of nearly every step. A frame
belongs to a tick if it changes the header, and to a key if it shows the next move. A tick is late
if it comes more than 1.25 periods after the one before. Memory is read from Linux's /proc.

`python -m benchmarks.bench_web N` tries another number of people.
"""

import asyncio
import random
import re
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.bench_study import LATE, STUDY, TICK
from benchmarks.keys import p95
from benchmarks.measure import Row
from tests.browser import Browser, Server, Tab
from tests.terminal import DOWN, ENTER, LEFT, RIGHT, UP

STEPS, SIZE = 100, (125, 27)


class Cook:
    def __init__(self, number: int) -> None:
        self.number, self.chance = number, random.Random(number)
        self.ticks: list[float] = []
        self.delays: list[float] = []
        self.pressed = 0.0

    async def arrive(self, browser: Browser, server: Server) -> float:
        """Returns the seconds from opening the link to seeing the kitchen, one page later."""
        opened = time.perf_counter()
        self.tab: Tab = await browser.open(server.link_of(self.number), SIZE)
        await self._read_until(b"screen")
        await self.tab.press(ENTER)
        await self._read_until(b"clock")
        return time.perf_counter() - opened

    async def cook(self) -> None:
        await asyncio.sleep(self.chance.random())
        await self.tab.press(UP)
        key = None
        while len(self.ticks) < STEPS:
            frame, now = await self.tab.read(), time.perf_counter()
            assert frame is not None, self.tab.ending
            if ticked := b"\x1b[1;" in re.sub(rb"\x1b\[[\d;]*m", b"", frame):
                self.ticks.append(now)
            # A key that arrives just before a tick is first seen in that tick's frame.
            since = [tick for tick in self.ticks[-2:] if tick > self.pressed]
            if self.pressed and (b"next" in frame or len(since) == 2):
                self.delays.append((now if b"next" in frame else since[0]) - self.pressed)
                self.pressed = 0
            if ticked and not self.pressed and b"next" not in frame and (not key or key.done()):
                key = asyncio.create_task(self._press_later())
        if key:
            key.cancel()

    async def _press_later(self) -> None:
        await asyncio.sleep(self.chance.uniform(0, 1 / TICK))
        self.pressed = time.perf_counter()
        await self.tab.press(self.chance.choice([UP, DOWN, LEFT, RIGHT, " "]))

    async def _read_until(self, word: bytes) -> None:
        while word not in self.tab.output:
            assert await self.tab.read() is not None, self.tab.ending


async def load(server: Server, people: int) -> list[Row]:
    def processes() -> list[psutil.Process]:
        return [root := psutil.Process(server.process.pid), *root.children(recursive=True)]

    def cpu_seconds() -> float:
        return sum(sum(process.cpu_times()[:2]) for process in processes())

    cooks, browsers = [Cook(n) for n in range(people)], [Browser() for _ in range(people)]
    idle = cpu_seconds()
    arrivals = (cook.arrive(each, server) for cook, each in zip(cooks, browsers, strict=True))
    waits = await asyncio.gather(*arrivals)
    started = cpu_seconds()
    await asyncio.gather(*(cook.cook() for cook in cooks))
    cooked, memory = cpu_seconds(), sum(process.memory_full_info().pss for process in processes())
    await asyncio.gather(*(browser.session.close() for browser in browsers))
    gaps = [b - a for cook in cooks for a, b in pairwise(cook.ticks)]
    late = 100 * sum(gap > LATE / TICK for gap in gaps) / len(gaps)
    delay = 1000 * p95([delay for cook in cooks for delay in cook.delays])
    what = f"{people} in browsers: "
    return [
        Row(what + "late ticks", late, "%", goal="0"),
        Row(what + "longest wait for the kitchen", max(waits), "s", goal="< 3"),
        Row(what + "PSS each, the server's included", memory / people / 1e6, "MB", goal="< 45"),
        Row(what + "key to paint, 95th percentile", delay, "ms", goal="< 50"),
        Row(what + "CPU time to start one", 1000 * (started - idle) / people, "ms"),
        Row(what + "CPU time of a tick and a key", 1000 * (cooked - started) / len(gaps), "ms"),
    ]


def rows(crowds: tuple[int, ...] = (40, 60)) -> Iterator[Row]:
    for people in crowds:
        with TemporaryDirectory() as folder:
            (study := Path(folder, "study.toml")).write_text(STUDY)
            options = "--out", Path(folder, "out"), "--max-visitors", people
            with Server("study", "serve", study, *options) as server:
                yield from asyncio.run(load(server, people))
                server.process.terminate()  # it waits for the visitors, who write to the folder
                server.process.wait()


if __name__ == "__main__":
    for row in rows((int(sys.argv[1]),)):
        print(f"{row.what}: {row.ours:.3g} {row.unit}")
