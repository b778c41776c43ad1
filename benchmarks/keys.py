"""Times what a person at a terminal would see."""

import math
import random
import re
import sys
import time
from pathlib import Path

import numpy as np

from tests.terminal import Terminal

BARE = (sys.executable, str(Path(__file__).with_name("bare_app.py")))
ENDLESS = ("generic", "--max-steps", "1000000", "--speed", "inf")
KEY_REPEAT = 30  # a second
SIXTEEN = ("--skills", ",".join(f"{seat / 15:.2f}" for seat in range(16)))


def p95(values: list[float]) -> float:
    return float(np.percentile(values, 95))


def shown_at(terminal: Terminal, pattern: str) -> float:
    """When the output that put `pattern` on the top line came. Emulating it isn't counted."""
    while True:
        # A frame may come in pieces.
        came = time.perf_counter()
        while terminal.read(0.002):
            came = time.perf_counter()
        if re.search(pattern, terminal.top_line):
            return came
        assert terminal.process.poll() is None, terminal.text


def step_by_key(terminal: Terminal, steps: int, quiet: float) -> list[tuple[float, int]]:
    """The milliseconds from `.` to its frame, and all bytes, for each step until the game ends."""
    samples = []
    for step in range(1, steps + 1):
        before, pressed = len(terminal.output), time.perf_counter()
        terminal.press(".")
        delay = shown_at(terminal, rf"step {step}\b") - pressed
        terminal.read_until_quiet(quiet)
        samples.append((delay * 1000, len(terminal.output) - before))
        if "OVER" in terminal.top_line:
            break
    return samples


def hold_key(terminal: Terminal, key: str, seconds: float) -> tuple[dict[int, float], float]:
    """When each step came while a key repeated, and for 2 s more; and when the last key went."""
    came, pressed = {terminal.step: -math.inf}, -math.inf
    released = time.perf_counter() + seconds
    while (now := time.perf_counter()) < released + 2:
        if pressed + 1 / KEY_REPEAT <= now < released:
            terminal.press(key)
            pressed = now
        if terminal.read(0.002):
            now = time.perf_counter()
            came.setdefault(terminal.step, now)
    return {step: at for step, at in came.items() if at > -math.inf}, pressed


def pause_by_key(terminal: Terminal, times: int, playing: float) -> list[float]:
    """The milliseconds from Space to a paused screen, after `playing` seconds at full speed."""
    delays, chance = [], random.Random(0)
    for _ in range(times):
        shown_at(terminal, "full speed")
        until = time.perf_counter() + playing * chance.uniform(0.8, 1.2)
        while time.perf_counter() < until:
            terminal.read(0.002)
        assert "full speed" in terminal.top_line
        pressed = time.perf_counter()
        terminal.press(" ")
        delays.append((shown_at(terminal, "paused") - pressed) * 1000)
        terminal.press(" ")
    return delays
