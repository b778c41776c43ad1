"""Bursts of keys, clicks and resizes in a real pty, as a laggy link delivers them.

`BURST_EVENTS=200000 pytest tests/ssh/test_bursts.py` is the long run.
"""

import os
import random
from itertools import count
from pathlib import Path

import pytest

from tests.terminal import CTRL_L, DOWN, ENTER, ESCAPE, LEFT, RIGHT, UP, Terminal

EVENTS = int(os.environ.get("BURST_EVENTS", 1500))
EVENTS_A_GAME = 2000
PRACTICE = "--practice-steps", 200  # the keys may switch to adaptive
SCREENS = {
    "watching": ("gridworld", "--max-steps", 40, "--speed", "inf", *PRACTICE),
    "playing": ("reference", "--human", 1, "--broadcast", "--no-record", *PRACTICE),
    "outside": (
        "watch",
        "Taxi-v4",
        "--human",
        1,
        "--max-steps",
        20,
        "--method",
        "thompson",
        *PRACTICE,
    ),
    "replay": ("replay", Path(__file__).parents[2] / "examples" / "game.jsonl", "--no-record"),
    "browse": ("browse", "out"),
    "sweep's episode": ("browse", "out"),
}
# An outside environment's episodes open only with consent, and no key here gives that.
SWEPT = {"browse": "FrozenLake-v1", "sweep's episode": "gridworld"}
SWEEP = (
    'scenario = "{}"\nepisodes = 5\nshots = 2\nmax_steps = 15\n'
    '[grid]\nmethod = ["none", "thompson"]\nreward_scale = [1, 2, 3]'
)
KEYS = [
    *" .,wti?+-dlznNmCaochg[]brRvxps0123459:/é漢\t\x7f\x10\x0c",
    *[UP, DOWN, LEFT, RIGHT, ENTER, ESCAPE] * 4,
    *(ESCAPE + rest for rest in ("[H", "[F", "[5~", "[6~", "[Z", "OP", "[1;5C", "[99~", "[I")),
    "\x1b[200~pasted\nq\x1b[201~",
]


def burst(terminal, rng):
    """Sends one, and returns how many events it held."""
    events = []
    for _ in range(size := rng.choice([1, 3, 10, 40])):
        if rng.random() < 0.85:
            events.append(rng.choice(KEYS))
        elif rng.random() < 0.9:  # a click, the wheel or a move
            button = rng.choice([0, 0, 0, 2, 35, 64, 65])
            at = f"\x1b[<{button};{rng.randint(1, 90)};{rng.choice([*range(1, 20), 23, 39])}"
            events.append(f"{at}M{at}m")
        else:
            terminal.resize(*rng.choice([(80, 24), (140, 40), (60, 20), (30, 8), (1, 1), (0, 0)]))
    terminal.press("".join(events))
    terminal.read(rng.choice([0, 0.003, 0.03]))
    return size


def repeat(terminal, keys, until):
    def done():
        terminal.press(keys)
        return until in terminal.read_until_quiet(0.1) or terminal.process.poll() is not None

    terminal.wait_until(done)


def survives(arguments, rng, events, cwd):
    """How many events one run took. None count if they chose to quit, for some were then lost."""
    with Terminal(*arguments, cwd=cwd) as terminal:
        terminal.wait_for("quit")
        sent = 0
        while sent < events and terminal.process.poll() is None:
            sent += burst(terminal, rng)
        terminal.resize(80, 24)
        if arguments[0] != "browse":  # a dialog opens only once every key before it has been taken
            terminal.press(ESCAPE * 2 + "gTHE-END")
            repeat(terminal, CTRL_L, until=b"THE-END")
        quit_early = terminal.process.poll() is not None
        repeat(terminal, ESCAPE + "q", until=b"the program has ended")
        assert terminal.wait_for_exit() == 0, terminal.output[-3000:].decode(errors="replace")
        assert terminal.restored
    return 0 if quit_early else sent


@pytest.mark.parametrize("screen", SCREENS)
def test_no_burst_crashes_or_freezes_a_screen(screen, cli, tmp_path):
    if screen in SWEPT:
        (tmp_path / "sweep.toml").write_text(SWEEP.format(SWEPT[screen]))
        cli("sweep", tmp_path / "sweep.toml", "--out", tmp_path / "out", "--jobs", 1)
    left, seeds = EVENTS // len(SCREENS), count()
    while left > 0:
        rng = random.Random(f"{screen} {next(seeds)}")
        left -= survives(SCREENS[screen], rng, min(left, EVENTS_A_GAME), tmp_path)
